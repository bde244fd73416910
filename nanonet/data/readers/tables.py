"""A table as people keep it, as `(x, y)`."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from nanonet import text
from nanonet.backend import Array
from nanonet.data.splits import Part

from . import cells
from .columns import Cells
from .dialect import Expected
from .grid import Grid
from .options import Column, Options
from .prepared import LAYOUT, Layout, TablePreparation, position, positions
from .sources import read_grid

NUMBERS = "numbers"


class Table(Part):
    """`x`, a DataFrame of the usable columns, and `y`, a Series. It prints as a report.

    `columns` says what was done with each column, and `notes` what else there is to know.
    """

    source: str
    columns: dict[str, str]
    notes: list[str]

    def __repr__(self) -> str:
        rows = []
        for done, group in itertools.groupby(self.columns, self.columns.__getitem__):
            names = [text.printable(name, 40) for name in group]
            shown = [f"{names[0]} ... {names[-1]} ({len(names)})"] if len(names) > 4 else names
            rows += [(f"  {name}", done) for name in shown]
        title = f"{self.source}: {len(self.x):,} rows"
        return "\n".join([title, text.table(["", ""], rows, left=2), *self.notes])


def read_table(
    path: Any,
    target: Column | None = -1,
    *,
    like: Any = None,
    verbose: bool = True,
    **options: Any,
) -> Table:
    """Read a text table, an .xlsx workbook or a DataFrame. The result unpacks as `(x, y)`.

    A model that is fitted on `x` fills its gaps and encodes its categories, as measured on the
    training rows, and afterwards takes raw files and DataFrames. Columns are given by name, or
    by position from 0.

    Args:
        path: A file's path, or a DataFrame.
        target: The column to predict, or None if there is none.
        like: A fitted model. Its columns are read, and its target if the table has that.
        verbose: Whether to say on standard error what was done with each column.
        header: Whether the first row holds names.
        separator: The character between cells. " " stands for any run of spaces and tabs.
        decimal: "." or ",".
        encoding: That of the text, by default "utf-8".
        sheet: The name of a sheet in the workbook.
        skip: The numbers of lines to leave out, from 1.
        pad: Whether a row may end early, its last cells missing.
        missing: More ways of writing a gap, such as -999.
        numbers: Columns to keep as numbers. A cell that is not one counts as missing.
        categories: Columns to keep as categories, each exactly as it is written.
        drop: Columns to leave out.
    """
    if unknown := options.keys() - Options.__dataclass_fields__.keys():
        known = ", ".join(Options.__dataclass_fields__)
        raise TypeError(f"read_table has no option {min(unknown)!r}. It has {known}.")
    if like is None:
        table = read(path, target, Options(**options))
    elif isinstance(preparation := getattr(like, "preparation", None), TablePreparation):
        table = read_like(preparation, path, Options(**options))
    else:
        raise ValueError("like must be a model that was fitted on what read_table gave.")
    if verbose:
        print(table, file=sys.stderr)
    return table


def read(source: Any, target: Column | None, options: Options) -> Table:
    is_name = isinstance(target, str) and not cells.readings(target)
    expected = Expected([str(target)] if is_name else [])
    grid = read_grid(
        source, options, expected, lambda names, _: positions(names, options.categories)
    )
    if len(grid.names) == 1 and target is not None:
        raise ValueError(
            f"{grid.source} has one column only. If its cells are parted by another sign, name "
            f"it, such as {options.spell('separator', ':')}."
        )
    aim = None if target is None else position(grid.names, target)
    kinds = _chosen_kinds(grid)
    inputs, done, y, labels = {}, {}, None, None
    for i, name in enumerate(grid.names):
        column = Cells(grid, i)
        if i == aim:
            y, done[name] = _target(column, kinds.get(i))
            labels = None if y.dtype.kind == "f" else y.categories.tolist()
            continue
        alone = len(grid.names) - (aim is not None) == 1
        values, done[name] = _input(column, kinds.get(i), alone)
        if values is not None:
            inputs[name] = values
    if not inputs:
        reasons = "; ".join(f"{name!r} is {what}" for name, what in list(done.items())[:5])
        raise ValueError(f"{grid.source} has no column to learn from: {reasons}.")
    grid.notes += ["A comma is the decimal mark."] * (grid.marks == {","})
    aimed = None if aim is None else grid.names[aim]
    layout = Layout(grid.names, grid.has_header, aimed, labels, grid.marks == {","}, grid.separator)
    return _table(grid, inputs, y, layout, done)


def read_like(
    preparation: TablePreparation, source: Any, options: Options, needs_target: bool = False
) -> Table:
    """With `needs_target`, rows that lack it are left out. Otherwise every row is kept."""
    grid, layout = preparation.grid(source, options), preparation.layout
    inputs = preparation.values(grid)
    grid.notes += preparation.unseen(inputs)
    done = dict.fromkeys(inputs, "as in training")
    (place,) = preparation.places(grid.names, grid.has_header, [layout.target or ""])
    y = None
    if place is not None:
        column, done[layout.target or ""] = Cells(grid, place), "the target"
        if layout.labels is None:
            lenient = place in positions(grid.names, options.numbers)
            y = column.numbers(lenient, may_be_categories=False)
        else:
            label = {cells.tidy(each): each for each in layout.labels}
            y = column.categories(known=list(label))
            y = y.rename_categories([label.get(name, name) for name in y.categories])
    elif needs_target:
        raise ValueError(f"{grid.source} lacks the target, {layout.target!r}.")
    return _table(grid, inputs, y, layout, done, keeps_all=not needs_target)


def _chosen_kinds(grid: Grid) -> dict[int, str]:
    kinds: dict[int, str] = {}
    for kind in (NUMBERS, "categories", "drop"):
        for i in positions(grid.names, getattr(grid.options, kind)):
            if kinds.setdefault(i, kind) != kind:
                raise ValueError(f"{grid.names[i]!r} is named in both {kinds[i]} and {kind}.")
    return kinds


def _input(column: Cells, kind: str | None, alone: bool) -> tuple[Any, str]:
    """The column's values, or None if it is left out; and what to tell the user."""
    spell, name = column.options.spell, column.name
    if kind == "drop":
        return None, "left out, as asked"
    are_codes = column.is_named_id() or (not column.grid.line and column.series.dtype == "category")
    if kind == NUMBERS or (not kind and not are_codes and column.holds_numbers()):
        values = column.numbers(lenient=kind == NUMBERS)
        gaps = int(np.isnan(values).sum())
        if gaps == len(values):
            return None, "left out: empty"
        if not (kind or alone) and column.numbers_are_ids(values):
            return None, f"left out: an id ({spell('numbers', [name])} keeps it)"
        return values, NUMBERS + f"; {gaps:,} missing, filled with the median" * (gaps > 0)
    if not (kind or are_codes):
        column.refuse_units()
    if not kind and (reason := column.useless_text()):
        keep = f" ({spell('numbers', [name])} keeps it)" * (column.is_parsed and reason != "empty")
        return None, f"left out: {reason}{keep}"
    advice = f"To leave it out, pass {spell('drop', [name])}."
    found = column.limited_categories(bool(kind), advice)
    gaps = int(found.isna().sum())
    told = [
        f"{_listed(found.categories, 'category', 'categories')}, one-hot",
        *column.remarks(found),
    ]
    return found, "; ".join(told + [f"{gaps:,} missing, a category of their own"] * (gaps > 0))


def _target(column: Cells, kind: str | None) -> tuple[Any, str]:
    import pandas as pd

    if kind == "drop":
        raise ValueError(f"{column.name!r} is the target, so it cannot be dropped.")
    if column.series.dtype.kind == "b":
        return pd.Categorical(column.series), "the target: true or false"
    quoted = any(str(cell).strip().startswith("'") for cell in column.series.iloc[:10])
    if kind == NUMBERS or (not kind and not quoted and column.holds_numbers()):
        return column.numbers(lenient=kind == NUMBERS), "the target: numbers"
    found = column.limited_categories(bool(kind), "Is it the right target?")
    told = [f"the target: {_listed(found.categories, 'label', 'labels')}", *column.remarks(found)]
    return found, "; ".join(told)


def _listed(names: Iterable[str], one: str, several: str) -> str:
    shown = [text.printable(name, 40) for name in names]
    noun = one if len(shown) == 1 else several
    return f"{len(shown):,} {noun} ({', '.join(shown[:4])}{', ...' * (len(shown) > 4)})"


def _table(
    grid: Grid,
    inputs: dict[str, Any],
    y: Any,
    layout: Layout,
    done: dict[str, str],
    keeps_all: bool = False,
) -> Table:
    import pandas as pd

    index = None if grid.line else grid.columns[0].index
    x = pd.DataFrame(inputs, index=index, copy=not grid.line)
    if y is not None:
        y = pd.Series(y, x.index, name=layout.target)
        absent = y.isna().to_numpy()
        if absent.any() and not keeps_all:
            grid.notes.append(_without_target(grid, absent, layout))
            x, y = x[~absent], y[~absent]
        if not y.isna().any():
            y = _plain(y)
    x.attrs[LAYOUT] = layout
    table = Table(x, y)
    table.source, table.columns, table.notes = grid.source, done, grid.notes
    return table


def _without_target(grid: Grid, absent: Array, layout: Layout) -> str:
    if absent.all():
        raise ValueError(f"{grid.source}: the target, {layout.target!r}, is empty in every row.")
    count = int(absent.sum())
    rows = "1 row, " if count == 1 else f"{count:,} rows, the first "
    return f"Left out {rows}on {grid.place(absent.argmax())}, for want of {layout.target!r}."


def _plain(y: Any) -> Any:
    """Labels as their own type, and whole numbers as integers."""
    if y.dtype.kind != "f":
        return y.astype(y.cat.categories.dtype)
    return y.astype(np.int64) if ((y % 1 == 0) & (y.abs() < 2**53)).all() else y
