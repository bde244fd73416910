"""How a table is laid out, judged from its first rows: the separator, titles and the header."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import cells
from .options import Options

SEPARATORS = "\t;|, "  # of two that fit equally well, the one that is rarer in text comes first
SAMPLE_ROWS, SAMPLE_CELLS = 1000, 5000
FEWEST_SAMPLE_ROWS = 40


class Row(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def reach(self) -> int:
        """Its length without the empty cells at the end."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)


@dataclass(frozen=True)
class Expected:
    """What the caller knows already: names that a header would have, and the likely form."""

    names: Sequence[str] = ()
    widths: Sequence[int] = ()
    decimal_comma: bool = False
    separator: str = ""

    def is_header(self, row: Row) -> bool:
        found = sum(place is not None for place in cells.find(row.cells, self.names))
        return 2 * found > len(self.names)


def records(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").rstrip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def rows_of(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    reader, line = records(lines, separator), first_line
    try:
        for record in reader:
            yield Row(line, record)
            line = first_line + reader.line_num
    except csv.Error:
        raise ValueError(
            f"line {line} has a cell without end. Is a quotation mark left open?"
        ) from None


def tidied(row: Row) -> Row:
    return Row(row.line, [cells.tidy(cell) for cell in row.cells])


class Sample:
    """The first rows that hold anything, cut at one separator."""

    def __init__(self, lines: Iterable[str], separator: str) -> None:
        self.separator, self.rows, seen = separator, list[Row](), 0
        for row in filter(lambda row: row.filled, map(tidied, rows_of(lines, separator))):
            self.rows.append(row)
            seen += len(row.cells) + sum(map(len, row.cells)) // 10
            enough = seen > SAMPLE_CELLS and len(self.rows) >= FEWEST_SAMPLE_ROWS
            if enough or len(self.rows) == SAMPLE_ROWS:
                break
        if not self.rows:
            raise ValueError("there are no rows.")
        texts = {cell for row in self.rows for cell in row.cells}
        self.numbers = {text: found for text in texts if (found := cells.readings(text))}
        # The right separator gives many rows of one length, and leaves the numbers whole.
        votes = Counter[int]()
        for row in self.rows:
            numbers = 0 if self._holds_another_separator(row) else self.count_numbers(row)
            votes[len(row.cells)] += len(row.cells) > 1 and 1 + numbers
        self.width, self.merit = votes.most_common(1)[0]
        self.agreeing = sum(len(row.cells) == self.width > 1 for row in self.rows)

    def _holds_another_separator(self, row: Row) -> bool:
        """Cut at its spaces, "1 May 2024,u,p" has more numbers, but a piece gives it away."""
        pieces = (cell for cell in row.cells if " " not in cell and cell not in self.numbers)
        return self.separator == " " and any(set(piece) & set(SEPARATORS) for piece in pieces)

    def count_numbers(self, row: Row) -> int:
        return sum(cell in self.numbers for cell in row.cells)

    def marks(self, rows: Sequence[Row], columns: set[int]) -> set[str]:
        """The decimal marks that these columns are seen to use."""
        texts = {cell for row in rows for i, cell in enumerate(row.cells) if i in columns}
        return cells.marks_shown(self.numbers.get(text, {}) for text in texts)

    def number_columns(self, rows: Sequence[Row]) -> set[int]:
        """The columns in which most of what these rows hold is numbers."""
        balance = Counter[int]()
        for row in filter(self.count_numbers, rows):
            for i, cell in enumerate(row.cells):
                balance[i] += 1 if cell in self.numbers else -(not cells.is_gap(cell))
        return {i for i, lead in balance.items() if lead > 0}


def best(samples: Sequence[Sample], expected: Expected) -> Sample:
    """Spaces are common in text, so they must part at least as many rows evenly as any other."""
    most = max(each.agreeing for each in samples)
    rivals = [each for each in samples if each.separator != " " or each.agreeing == most]
    return max(rivals, key=lambda each: (each.merit, each.separator == expected.separator))


def find_start(
    sample: Sample, options: Options, expected: Expected
) -> tuple[Row | None, list[Row]]:
    """The header if there is one, and the sample's rows of data. What is above them is a title."""
    rows = sample.rows
    regular = [row for row in rows if len(row.cells) == sample.width] or rows
    reach = max(row.reach for row in regular)
    used = len({i for row in regular for i, cell in enumerate(row.cells) if cell})

    def fits(row: Row) -> bool:
        return row.reach <= sample.width and len(row.cells) >= reach and 2 * row.filled > used

    if options.header is not False and expected.names:
        for i, row in enumerate(rows[:FEWEST_SAMPLE_ROWS]):
            if fits(row) and expected.is_header(row):
                return row, rows[i + 1 :]
    first = next((i for i, row in enumerate(rows) if fits(row)), 0)
    numeric = sample.number_columns(rows[first + 1 :] or rows)
    looks_named = _is_header(sample, rows[first], rows[first + 1 :], numeric)
    if looks_named and options.header is not False:
        return rows[first], rows[first + 1 :]

    def is_data(row: Row) -> bool:
        counted = sum(cell in sample.numbers for i, cell in enumerate(row.cells) if i in numeric)
        gaps = sum(map(cells.is_gap, filter(None, row.cells)))
        as_wide = len(row.cells) == sample.width and sample.separator != " "
        return 2 * (counted + gaps) >= row.filled or (as_wide and counted > 0)

    start = next((i for i in range(first) if is_data(rows[i])), first)
    above = rows[start - 1] if start else None
    if above and above.filled >= max(2, used / 2) and options.header is not False:
        return _misfit_header(sample, above, rows[start:], options), rows[start:]
    if options.header:
        return rows[first], rows[first + 1 :]
    if options.header is None and looks_named is None and not expected.widths and sample.width > 1:
        raise ValueError(
            f"line {rows[first].line} could be a header or a row of data. Say which, with "
            f"{options.spell('header', True)} or {options.spell('header', False)}."
        )
    return None, rows[start:]


def _is_header(sample: Sample, row: Row, below: Sequence[Row], numeric: set[int]) -> bool | None:
    """None if the rows below do not tell."""
    if not below:
        return False if sample.count_numbers(row) else None
    others = [each for each in below if each.cells != row.cells]
    if len(others) >= 0.9 * len(below):  # files that were joined repeat their header
        below = others
    columns = list(itertools.zip_longest(*(each.cells for each in [row, *below]), fillvalue=""))
    texts = [c for i, c in enumerate(columns) if i not in numeric and not cells.is_gap(c[0])]
    if any(column[0] in column[1:] for column in texts):
        return False
    heads = [columns[i][0] for i in sorted(numeric) if not cells.is_gap(columns[i][0])]
    values = [min(sample.numbers[head].values()) for head in heads if head in sample.numbers]
    words = len(heads) - len(values)
    if words:
        return (words >= len(values) and all(value % 1 == 0 for value in values)) or None
    new_category = any(2 * len(set(column[1:])) <= len(below) for column in texts)
    if not values and any(columns[i][0] or i for i in numeric):
        return None if new_category else False  # gaps where the numbers are
    if not values:
        return new_category or (False if numeric else None)
    if len(row.cells) > 2 and row.cells in (
        _count(0, row),
        _count(1, row),
        ["", *_count(0, row)[:-1]],
    ):
        whole = all(cell.isdigit() for each in below for cell in each.cells if cell)
        return None if whole else True
    rising = len(values) > 2 and all(a < b for a, b in itertools.pairwise(values))
    return None if rising and new_category else False  # years or wavelengths may head columns


def _count(start: int, row: Row) -> list[str]:
    return [str(start + i) for i in range(len(row.cells))]


def _misfit_header(sample: Sample, header: Row, data: Sequence[Row], options: Options) -> Row:
    numbered = all(row.cells[0] == str(i) for i, row in enumerate(data, start=1))
    if numbered and len(header.cells) == sample.width - 1:  # R gives its row numbers no name
        return Row(header.line, ["", *header.cells])
    if len(header.cells) == sample.width or (options.pad and header.reach > sample.width):
        return header
    padding = f" If rows end early, pass {options.spell('pad', True)}."
    raise ValueError(
        f"line {header.line} has {len(header.cells)} cells, but the rows below have "
        f"{sample.width}. If it is a title, pass {options.spell('skip', [header.line])}. "
        "A cell that holds the separator needs quotation marks."
        + padding
        * (header.reach > sample.width)
    )
