"""Cutting a file's lines into the rows and columns of a grid."""

from __future__ import annotations

import functools
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nanonet.backend import Array
from nanonet.text import listing

from . import cells, dialect
from .contents import decode, is_workbook, read_contents
from .dialect import Expected, Row
from .grid import AsText, Grid, unique_names
from .options import Options

HEAD = 2**18  # bytes, in which the separator must show
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class TableFile:
    """pandas reads the rows. The few that it leaves in doubt are looked at again."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options, self.notes = path, options, list[str]()
        self.separators = "," if is_workbook(path) else options.separator or dialect.SEPARATORS
        self.data = read_contents(path, options, self.notes)
        self.offset, self.first_line = 0, 1  # of the data, once the header is found

    def _lines(self) -> Iterator[str]:
        return io.TextIOWrapper(self._body(), "utf-8", newline="")

    def _body(self) -> io.BytesIO:
        body = io.BytesIO(self.data)
        body.seek(self.offset)
        return body

    def _rows(self) -> Iterator[Row]:
        return dialect.rows_of(self._lines(), self.separator, self.first_line)

    def _rows_at(self, chosen: Array) -> Iterator[Row]:
        """The rows for which `chosen` is true."""
        numbers = np.flatnonzero(chosen)
        if not len(numbers):
            return iter(())
        if len(edges := self._line_edges) == self.row_count + 1:
            # Each row is one line, so only these need cutting into cells.
            spans = zip(edges[numbers].tolist(), edges[numbers + 1].tolist(), strict=True)
            lines = (self.data[start:stop].decode() for start, stop in spans)
            records = dialect.records(lines, self.separator)
            return map(Row, (numbers + self.first_line).tolist(), records)
        return itertools.compress(self._rows(), chosen[: numbers[-1] + 1].tolist())

    @functools.cached_property
    def _line_edges(self) -> Array:
        """Where each line of the data starts, and where the last one ends."""
        signs = np.frombuffer(self.data, np.uint8)[:-1]
        starts = range(self.offset, len(signs), HEAD)
        inner = [np.flatnonzero(signs[i : i + HEAD] == ord("\n")) + i + 1 for i in starts]
        return np.concatenate([[self.offset], *inner, [len(self.data)]])

    def _row(self, number: int) -> Row:
        return next(self._rows_at(np.arange(number + 1) == number))

    def _sample(self, expected: Expected) -> dialect.Sample:
        head = self.data[:HEAD]
        if 1 in expected.widths and expected.is_header(Row(1, [next(self._lines(), "")])):
            return dialect.Sample(self._lines(), "\t")  # one column, whatever signs it holds
        seen = [sign for sign in self.separators if sign.encode() in head.replace(b"\t", b"\t ")]
        samples, errors = [], []
        for separator in seen or self.separators[0]:
            try:
                samples.append(dialect.Sample(self._lines(), separator))
            except ValueError as error:  # then it is not the separator, if another one works
                errors.append(error)
        if not samples:
            raise errors[0]
        return dialect.best(samples, expected)

    def grid(self, expected: Expected, as_text: AsText | None) -> Grid:
        try:
            return self._grid(expected, as_text)
        except UnicodeDecodeError:
            decode(self.data, self.options)  # which names the line
            raise

    def _grid(self, expected: Expected, as_text: AsText | None) -> Grid:
        sample = self._sample(expected)
        header, rows = dialect.find_start(sample, self.options, expected)
        if not rows:
            raise ValueError("there are no rows below the header.")
        self.separator = sample.separator
        self._start_at(rows[0].line)
        if above := [row.line for row in sample.rows if row.line < (header or rows[0]).line]:
            lines = f"line {above[0]}" if len(above) == 1 else f"lines {above[0]} to {above[-1]}"
            self.notes.append(f"Skipped {lines}, above the table.")

        span = _span(sample, header, rows, expected)
        titles = [*(header.cells if header else ()), *[""] * span.stop]
        names = unique_names(titles[span.start : span.stop])
        written = {span[i] for i in as_text(names, bool(header))} if as_text else set()
        numeric = sample.number_columns(rows)
        marks = {self.options.decimal} if self.options.decimal else sample.marks(rows, numeric)
        if not marks and expected.decimal_comma:  # 1.234 would not mean what it did in training
            marks, written = {".", ","}, numeric
        # With no column to spare, pandas 2 cuts a long row short if it starts one of its blocks.
        width = max(span.stop + 1, *(len(row.cells) for row in rows))
        decimal = "," if marks == {","} else "."
        parsed = set() if decimal == self.separator else numeric - written
        texts = {i: _text_dtype(rows, i) for i in span if i not in parsed}
        frame = self._parse(width, span, texts, decimal)
        self.row_count = len(frame)
        is_data = self._check_rows(frame, span, numeric)
        is_data[self._repeats_of(header, frame) if header else []] = False
        kept = np.flatnonzero(is_data)
        if not len(kept):
            raise ValueError("there are no rows below the header.")
        columns = [frame[i] if len(kept) == len(frame) else _only(frame[i], kept) for i in span]

        def line(row: int) -> int:
            return self._row(kept[row]).line

        corner = columns[0].iloc[-1]
        if _TOTAL.fullmatch(cells.tidy(corner)) and (columns[0] == corner).sum() == 1:
            last = line(len(kept) - 1)
            skip = self.options.spell("skip", [last])
            raise ValueError(f"line {last} is a row of totals. Delete it, or pass {skip}.")
        of_file = str(self.path), line, marks, self.notes, self.separator
        return Grid(names, columns, bool(header), self.options, *of_file)

    def _start_at(self, line: int) -> None:
        self.offset = sum(len(text.encode()) for text in itertools.islice(self._lines(), line - 1))
        self.first_line = line
        if self.separator == " ":
            self.data = self.data.replace(b"\t", b" ")

    def _parse(self, width: int, span: range, texts: dict[int, Any], decimal: str) -> Any:
        """`texts` has the dtype of each column that is to stay text. There, a gap is empty text."""
        import pandas as pd

        gaps = [*cells.MISSING, *self.options.missing]
        markers: Any = {i: gaps if i in span else [""] for i in range(width) if i not in texts}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self._body(),
                    sep=self.separator,
                    names=range(width),
                    index_col=False,
                    dtype=texts,
                    na_values=markers,
                    keep_default_na=False,
                    decimal="." if decimal == self.separator else decimal,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError:
            widest = last = 0
            for row in self._rows():
                if any(map(cells.tidy, row.cells[span.stop :])):
                    raise self._wrong_length(row, span.stop) from None
                widest, last = max(widest, len(row.cells)), row.line
        if widest > width:
            return self._parse(widest, span, texts, decimal)
        raise ValueError(f"line {last} opens a quotation mark that is never closed.")

    def _check_rows(self, frame: Any, span: range, numeric: set[int]) -> Array:
        """Which rows hold data. pandas pads a short row, which would hide a cell left out."""
        for i in frame.columns.difference(span):
            for number, cell in frame[i].dropna().items():
                if cells.tidy(cell):
                    raise self._wrong_length(self._row(number), span.stop)
        last = frame[span[-1]]
        ends_in_gap = (last.isna() | (last == "")).to_numpy()
        is_data, odd = np.ones(len(frame), bool), []
        doubtful = zip(np.flatnonzero(ends_in_gap), self._rows_at(ends_in_gap), strict=True)
        for number, row in doubtful:
            texts = list(itertools.islice(filter(str.strip, row.cells), 2))
            if len(texts) == 2 and len(row.cells) >= span.stop:
                continue
            is_note = len(texts) == 1 and len(span) > 2 and " " in texts[0].strip()
            if is_note and len(row.cells) >= span.stop:  # it could be a row with one value
                apart = row.cells.index(texts[0]) in numeric or not is_data[number - 1]
                is_note = apart and not cells.readings(cells.tidy(texts[0]))
            is_data[number] = bool(texts) and not is_note
            if texts and (is_note or len(row.cells) < span.stop):
                odd.append((number, row))
        end = len(is_data) - is_data[::-1].argmax() if is_data.any() else 0
        for number, row in odd:
            if number >= end:
                self.notes.append(f"Skipped line {row.line}, below the table.")
            elif len(row.cells) < span.stop and not self.options.pad:
                raise self._wrong_length(row, span.stop)
            else:
                is_data[number] = True
        if empty := int((~is_data[:end]).sum()):
            self.notes.append(f"Skipped {empty:,} empty row{'s' * (empty > 1)}.")
        return is_data

    def _repeats_of(self, header: Row, frame: Any) -> list[int]:
        """The rows that are the header again, as where files were joined."""
        words = [i for i, cell in enumerate(header.cells) if cell and not cells.readings(cell)]
        if not words or frame[words[-1]].dtype.kind in "iuf":
            return []
        alike = frame[words[-1]].isin([header.cells[words[-1]]]).to_numpy()
        rows = zip(np.flatnonzero(alike), map(dialect.tidied, self._rows_at(alike)), strict=True)
        lines = {int(number): row.line for number, row in rows if row.cells == header.cells}
        if lines:
            self.notes.append(f"Skipped the header again, on line {listing(lines.values(), 5)}.")
        return list(lines)

    def _wrong_length(self, row: Row, width: int) -> ValueError:
        spell = self.options.spell
        if len(row.cells) < width:
            advice = f"If only its last cells are missing, pass {spell('pad', True)}."
        else:
            advice = f"A cell that holds {self.separator!r} needs quotation marks."
        return ValueError(
            f"line {row.line} does not have the table's {width} cells, parted by "
            f"{self.separator!r}, but {len(row.cells)}. {advice} "
            f"To leave it out, pass {spell('skip', [row.line])}."
        )


def _only(column: Any, rows: Array) -> Any:
    column = column.iloc[rows]
    return column.cat.remove_unused_categories() if column.dtype == "category" else column


def _text_dtype(rows: list[Row], column: int) -> str:
    """pandas reads repeated words faster as categories, but would convert 01 or TRUE among them."""
    found = [cell.lower() for row in rows for cell in row.cells[column : column + 1] if cell]
    words = {cell for cell in found if cell[0].isalpha()} - {"true", "false", "inf", "infinity"}
    return "category" if words and len(set(found)) < 0.8 * len(found) else "object"


def _span(sample: dialect.Sample, header: Row | None, rows: list[Row], expected: Expected) -> range:
    """The table's columns, without the empty ones on either side."""
    if not header and sample.width in expected.widths:
        return range(sample.width)
    whole = [row for row in rows if row.reach <= sample.width] + ([header] if header else [])
    used = {i for row in whole or rows for i, cell in enumerate(row.cells) if cell}
    return range(min(used), max(used) + 1)
