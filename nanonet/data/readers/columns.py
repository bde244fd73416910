"""What a column holds: numbers, categories, or nothing that a network can use."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, SupportsInt

import numpy as np

from nanonet.backend import Array

from . import cells
from .grid import Grid

MOST_CATEGORIES = 1000
_ID = re.compile(r"(^|[\s_.-])(id|uuid|guid)$|^id[\s_.-]", re.IGNORECASE)
_CAMEL_ID = re.compile(r"[a-z](Id|ID)$")
_MAYBE_ID = re.compile(r"(index|code|number|(\b|_)(key|no|nr)\.?|#)$", re.IGNORECASE)


class Cells:
    """One column of a grid. Each different text in it is worked out once."""

    def __init__(self, grid: Grid, position: int) -> None:
        self.grid, self.position, self.options = grid, position, grid.options
        self.name, self.series = grid.names[position], grid.columns[position]
        self.is_parsed = self.series.dtype.kind in "iuf"

    @functools.cached_property
    def _factors(self) -> tuple[Array, Array]:
        """Each row's place among the different cells, or -1 for a gap; and those cells."""
        if self.series.dtype == "category" and self.grid.line:  # pandas has done it in reading
            return self.series.cat.codes.to_numpy(), np.asarray(self.series.cat.categories)
        try:
            codes, distinct = self.series.factorize()
        except TypeError as error:  # a list or a dict in a cell
            raise ValueError(
                f"{self.grid.source}: {self.name!r} must hold one value a row ({error})."
            ) from None
        return codes, np.asarray(distinct)

    @functools.cached_property
    def _texts(self) -> list[str]:
        texts = map(cells.tidy, self._factors[1])
        return ["" if text in self.options.missing else text for text in texts]

    def _by_row(self, values: Any, gap: Any) -> Array:
        return np.append(np.array(values, type(gap)), gap)[self._factors[0]]

    def fault(self, row: SupportsInt, problem: str) -> ValueError:
        cell = cells.tidy(self.series.iloc[int(row)])
        cell = cell if len(cell) <= 40 else cell[:40] + "..."
        return ValueError(
            f"{self.grid.source}: {self.grid.place(row)} has {cell!r} in {self.name!r}, {problem}"
        )

    @functools.cached_property
    def _numbers(self) -> tuple[Array, Array, Array]:
        """Each row's number or NaN, whether it holds something else, and whether it is unclear."""
        if self.is_parsed:
            values = self.series.to_numpy(float, na_value=np.nan)
            if markers := [
                x for text in self.options.missing for x in cells.readings(text).values()
            ]:
                values = np.where(np.isin(values, markers), np.nan, values)
            return values, np.isinf(values), np.zeros(len(values), bool)
        found = [
            cells.readings(text) if isinstance(cell, str) else _as_given(cell, text)
            for cell, text in zip(self._factors[1], self._texts, strict=True)
        ]
        mark = self.options.decimal
        if mark:
            found = [{mark: each[mark]} if mark in each else {} for each in found]
        marks = cells.marks_shown(found) or self.grid.marks
        if not marks and not any("," in text for text in self._texts):
            marks = {"."}
        mark = min(marks) if len(marks) == 1 else None
        values = [each.get(mark or "", min(each.values(), default=np.nan)) for each in found]
        bad = [not each and not cells.is_gap(t) for each, t in zip(found, self._texts, strict=True)]
        unclear = [not mark and len(set(each.values())) > 1 for each in found]
        return self._by_row(values, np.nan), self._by_row(bad, False), self._by_row(unclear, False)

    def holds_numbers(self) -> bool:
        """True also if a few cells are not numbers: they are slips, and `numbers` names them."""
        if self.is_parsed:
            return True
        some = map(cells.tidy, self._factors[1][: MOST_CATEGORIES + 1])
        if not any(map(cells.readings, some)):
            return False
        values, bad, _ = self._numbers
        good, codes = np.isfinite(values), self._factors[0]
        few_slips = bad.sum() <= max(good.sum() // 9, min(good.sum() - 1, 1))
        one_word = len(np.unique(codes[bad])) <= 3 and len(np.unique(codes[good])) > 10
        return bool(few_slips or one_word)

    def numbers(self, lenient: bool = False, *, may_be_categories: bool = True) -> Array:
        """The values, with NaN for gaps; if `lenient`, also for whatever is not a number."""
        (values, bad, unclear), spell = self._numbers, self.options.spell
        if unclear.any():
            raise self.fault(
                unclear.argmax(),
                "which may be thousands or a fraction. Name the decimal mark, with "
                f"{spell('decimal', '.')} or {spell('decimal', ',')}.",
            )
        if bad.any() and not lenient:
            other = f", or {spell('categories', [self.name])} for categories" * may_be_categories
            raise self.fault(
                bad.argmax(),
                "which is a column of numbers. Correct it, or pass "
                f"{spell('numbers', [self.name])} to count such cells as missing{other}.",
            )
        if not self.is_parsed:
            percent = self._by_row([text.endswith("%") for text in self._texts], False)
            plain = np.isfinite(values) & (values != 0) & ~percent
            if percent.any() and plain.any():
                raise self.fault(plain.argmax(), "among percentages. Give all a % sign, or none.")
        return np.where(bad, np.nan, values) if bad.any() else values

    def categories(self, exact: bool = False, known: Sequence[str] = ()) -> Any:
        """A pandas Categorical. Unless `exact`, letter case is ignored and NA is a gap.

        A spelling in `known` is kept, and others that differ from it only in case become it.
        """
        import pandas as pd

        codes, texts, kept = self._factors[0], self._texts, set(known)
        spelling = {text.casefold(): text for text in known}
        if known:  # a code such as 07 may have been read as a number
            by_value = {_value(text): text for text in known}
            spelling = {
                t.casefold(): by_value[v] for t in texts if (v := _value(t)) in by_value
            } | spelling
        counts = np.bincount(codes[codes >= 0], minlength=len(texts)).tolist()
        for _, text in sorted(zip((-count for count in counts), texts, strict=True)):
            spelling.setdefault(text.casefold(), text)  # the commonest
        if not exact:
            texts = [
                t if t in kept else "" if t in cells.MISSING else spelling[t.casefold()]
                for t in texts
            ]
        names = sorted(set(texts) - {""})
        number = {name: i for i, name in enumerate(names)}
        return pd.Categorical.from_codes(
            self._by_row([number.get(t, -1) for t in texts], -1), pd.Index(names)
        )

    def remarks(self, categories: Any) -> list[str]:
        """What the user might not expect of these `categories`."""
        remarks, names = [], set(categories.categories)
        if merged := sorted(set(self._texts) - names - cells.MISSING):
            keep = self.options.spell("categories", [self.name])
            remarks.append(f"letter case ignored, as in {merged[0]!r} ({keep} keeps it)")
        return remarks + self._mixture()

    def _mixture(self) -> list[str]:
        if "_numbers" not in vars(self):  # then no number was seen
            return []
        values, bad, _ = self._numbers
        if not bad.any() or np.isnan(values).all():
            return []
        row = bad.argmax()
        word = cells.tidy(self.series.iloc[row])[:40]
        return [f"numbers mixed with text, as {word!r} on {self.grid.place(row)}"]

    def is_named_id(self) -> bool:
        return bool(_ID.search(self.name) or _CAMEL_ID.search(self.name))

    def numbers_are_ids(self, values: Array) -> bool:
        if len(values) < 5 or not all(
            (part == np.floor(part)).all() for part in (values[:99], values)
        ):
            return False
        unnamed_first = self.position == 0 and self.name == "column 0"
        long_numbers = unnamed_first and np.median(values[:1000]) >= 100_000
        named = bool(_MAYBE_ID.search(self.name)) or (unnamed_first and self.grid.has_header)
        counts_rows = np.ptp(values) + 1 == len(values) and (self.position == 0 or len(values) > 50)
        if not (long_numbers or named or counts_rows):
            return False
        share = 1 if (np.diff(values) > 0).all() else len(self._factors[1]) / len(values)
        return bool(share == 1 or ((long_numbers or named) and share >= 0.9 and len(values) > 20))

    def useless_text(self) -> str | None:
        """Why this column is no set of categories, if it is not."""
        distinct = self._factors[1]
        some = [cells.tidy(cell) for cell in distinct[:100]]
        if not (some := [text for text in some if text not in cells.MISSING]):
            return "empty"
        dates = sum(bool(cells.DATE.fullmatch(text)) for text in some)
        if 2 * dates > len(some) or self.series.dtype.kind in "mM":
            return "dates or times (to use them, add a column such as the month)"
        count = len(distinct)
        if count <= 2 * MOST_CATEGORIES:  # few enough to count them as `categories` would
            tidy = self.categories()
            count, rows = len(tidy.categories), int(tidy.notna().sum())
        else:
            rows = int(self._by_row(distinct != "", False).sum())
        most = min(rows / 2, MOST_CATEGORIES) if self.is_named_id() else rows / 2
        if count > max(most, 10) or count == rows >= 5:
            return "; ".join([f"an id or free text, {count:,} different values", *self._mixture()])
        return None

    def refuse_units(self) -> None:
        """Amounts like 18.7 mm would pass for free text, or for hundreds of categories."""
        found = [cells.WITH_UNIT.fullmatch(cells.tidy(cell)) for cell in self._factors[1][:100]]
        units = [each["unit"] for each in found if each]
        if len(units) > max(10, len(found) / 2) and len(set(units)) <= 3:
            first = next(i for i, each in enumerate(found) if each)
            spell = self.options.spell
            raise self.fault(
                (self._factors[0] == first).argmax(),
                "which is a column of numbers with a unit. Remove the unit, or pass "
                f"{spell('categories', [self.name])} or {spell('drop', [self.name])}.",
            )

    def limited_categories(self, exact: bool, advice: str) -> Any:
        count = len(self._factors[1])
        if count <= 10 * MOST_CATEGORIES:  # tidying may merge some
            categories = self.categories(exact)
            if (count := len(categories.categories)) <= MOST_CATEGORIES:
                return categories
        raise ValueError(
            f"{self.grid.source}: {self.name!r} has {count:,} categories, and the limit is "
            f"{MOST_CATEGORIES:,}. {advice}"
        )


def _value(text: str) -> float | str:
    return cells.readings(text).get(".", text)


def _as_given(cell: Any, text: str) -> dict[str, float]:
    """The readings of a cell that is not text, in a DataFrame's column of objects."""
    is_number = isinstance(cell, Real | Decimal) and not isinstance(cell, bool | np.timedelta64)
    return dict.fromkeys(".,", float(cell)) if text and is_number and math.isfinite(cell) else {}
