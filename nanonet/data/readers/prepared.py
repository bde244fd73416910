"""A table's columns as numbers: gaps filled and categories one-hot, from the training rows."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape
from nanonet.data.preparation import Preparation
from nanonet.settings import Configurable
from nanonet.text import listing

from . import cells
from .columns import Cells
from .dialect import Expected
from .grid import Grid
from .options import Column, Options
from .sources import is_frame, is_path, read_grid

LAYOUT = "nanonet.layout"  # the key in a DataFrame's `attrs` that marks it as read_table's


class Layout(Configurable):
    """All the columns that a table had. `labels` are the target's, unless it holds numbers."""

    def __init__(
        self,
        names: list[str],
        has_header: bool,
        target: str | None,
        labels: list[Any] | None,
        decimal_comma: bool = False,
        separator: str = "",
    ) -> None:
        self.names, self.labels = _list_of(str, "names", names), labels
        self.has_header = checks.one_of("has_header", has_header, (True, False))
        self.target = checks.one_of("target", target, [*names, None])
        self.decimal_comma = checks.one_of("decimal_comma", decimal_comma, (True, False))
        self.separator = separator
        if labels is not None:
            _list_of(object, "labels", labels)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pandas copies `attrs` at every operation, and this never changes


class Numbers(Configurable):
    """A column of numbers, whose gaps are given `fill`."""

    def __init__(self, name: str, fill: float) -> None:
        self.name = name
        # np.nan itself leaves the gaps, to be refused. A NaN in a file is damage.
        self.fill = fill if fill is np.nan else checks.number("fill", fill)
        self.outputs = [name]

    @classmethod
    def measure(cls, column: Cells) -> Self:
        values = column.numbers()
        present = values[~np.isnan(values)]
        return cls(column.name, float(np.median(present)) if len(present) else 0.0)

    def read(self, column: Cells, lenient: bool) -> Array:
        if column.series.dtype.kind == "b":
            return column.series.to_numpy(float, na_value=np.nan)
        return column.numbers(lenient, may_be_categories=False)

    def encode(self, values: Array, out: Array) -> None:
        out[:, 0] = np.where(np.isnan(values), self.fill, values)


class Categories(Configurable):
    """An output for each of `values`, among which "" stands for a gap.

    Anything else is encoded as `shares`, the training rows' average: it is evidence for nothing.
    """

    def __init__(self, name: str, values: list[str], shares: list[float]) -> None:
        self.name, self.values = name, _list_of(str, "values", values)
        self.shares = [checks.number("A share", share, 0, 1) for share in shares]
        if not len(shares) == len(values) == len(set(values)):
            raise ValueError(f"{name!r} must have one share for each of its different values")
        self.outputs = [f"{name}={value or '(missing)'}" for value in values]

    @classmethod
    def measure(cls, column: Cells) -> Self:
        found = column.limited_categories(exact=True, advice="Drop it from x.")
        counts = np.bincount(found.codes.astype(int) + 1, minlength=len(found.categories) + 1)
        names, seen = ["", *found.categories], np.flatnonzero(counts)
        return cls(column.name, [names[i] for i in seen], (counts[seen] / len(found)).tolist())

    def read(self, column: Cells, lenient: bool) -> Any:
        return column.categories(known=self.values)

    def unseen(self, found: Any) -> list[str]:
        return sorted(set(found.categories) - set(self.values))

    def encode(self, found: Any, out: Array) -> None:
        number = {value: i for i, value in enumerate(self.values)}
        places = np.array([number.get(name, -1) for name in [*found.categories, ""]])[found.codes]
        out[places < 0] = self.shares
        out[np.flatnonzero(places >= 0), places[places >= 0]] = 1


class _Defaults(Options):
    """`predict` and `evaluate` take no options, so a message says where they go."""

    def spell(self, name: str, value: object) -> str:
        return f"read_table(..., like=model, {super().spell(name, value)})"


class TablePreparation(Preparation):
    """Finds a model's `columns` in a raw table, and encodes them as in training."""

    def __init__(self, columns: list[Numbers | Categories], layout: Layout) -> None:
        self.columns = _list_of(Numbers | Categories, "columns", columns)
        self.layout = checks.instance("layout", layout, Layout, "that of read_table")
        _list_of(str, "The columns' names", [column.name for column in columns])
        self.outputs = [name for column in columns for name in column.outputs]

    def fits(self, shape: Shape, columns: list[str] | None) -> bool:
        return set(columns) <= set(self.outputs) if columns else len(self.outputs) == shape[0]

    def inputs(self, x: Any) -> Any:
        x = _records_as_frame(x)
        if not (is_path(x) or is_frame(x)):
            return x
        values = self.values(grid := self.grid(x, _Defaults()))
        if not is_table(x):  # a held-out part of the training table may well have rare ones
            for note in grid.notes + self.unseen(values):
                warnings.warn(note, stacklevel=2)
        return self.encode(values)

    def encode(self, values: dict[str, Any]) -> Any:
        """A DataFrame of numbers, from what `values` gave."""
        import pandas as pd

        count = len(values[self.columns[0].name])
        numbers, start = np.zeros((count, len(self.outputs)), order="F"), 0
        for column in self.columns:
            column.encode(values[column.name], numbers[:, start : start + len(column.outputs)])
            start += len(column.outputs)
        return pd.DataFrame(numbers, columns=self.outputs, copy=False)

    def labelled(self, source: Any) -> tuple[Any, Any]:
        from .tables import read_like

        table = read_like(self, _records_as_frame(source), _Defaults(), needs_target=True)
        for note in table.notes:
            warnings.warn(note, stacklevel=3)
        return table

    def grid(self, source: Any, options: Options, also_as_text: Sequence[Column] = ()) -> Grid:
        layout = self.layout
        texts = [column.name for column in self.columns if isinstance(column, Categories)]
        texts += [layout.target] if layout.target and layout.labels else []

        def as_text(names: list[str], has_header: bool) -> set[int]:
            places = self.places(names, has_header, texts)
            return {i for i in places if i is not None} | positions(names, also_as_text)

        names = [column.name for column in self.columns] if layout.has_header else []
        expected = Expected(
            names, [len(order) for order in self._orders()], layout.decimal_comma, layout.separator
        )
        return read_grid(source, options, expected, as_text)

    def _orders(self) -> list[list[str]]:
        """What a table without names may hold: every column, all but the target, or the inputs."""
        names, target = self.layout.names, self.layout.target
        return [names, [name for name in names if name != target], [c.name for c in self.columns]]

    def places(self, names: list[str], has_header: bool, wanted: list[str]) -> list[int | None]:
        """Where the `wanted` columns of the training table are, in one that has these `names`."""
        inputs = {column.name for column in self.columns}
        if has_header and (self.layout.has_header or inputs <= set(names)):
            return cells.find(names, wanted)
        order = next((order for order in self._orders() if len(order) == len(names)), [])
        return cells.find(order, wanted)

    def values(self, grid: Grid) -> dict[str, Any]:
        """The model's columns in `grid`, cleaned but not yet encoded."""
        wanted = [column.name for column in self.columns]
        places = self.places(grid.names, grid.has_header, wanted)
        if absent := [name for name, place in zip(wanted, places, strict=True) if place is None]:
            if grid.has_header and self.layout.has_header:
                problem = f"lacks the columns {listing(absent)}; it has {listing(grid.names)}"
            else:
                full, bare = map(len, self._orders()[:2])
                problem = f"has {len(grid.names)} columns, but the model's table had {full}"
                problem += f", or {bare} without the target" * (bare < full)
            raise ValueError(f"{grid.source} {problem}.")
        if grid.has_header and grid.line and not self.layout.has_header:
            grid.notes.append("The first row is taken for a header, though training had none.")
        elif not grid.has_header and len(self.columns) < len(grid.names) < len(self.layout.names):
            grid.notes.append("A column is lacking, and it is taken to be the target.")
        lenient = positions(grid.names, grid.options.numbers)
        return {
            column.name: column.read(Cells(grid, place), place in lenient)
            for column, place in zip(self.columns, places, strict=True)
            if place is not None
        }

    def remarks(self, values: dict[str, Any]) -> list[str]:
        """Where these values make the model guess."""
        numbers = [column.name for column in self.columns if isinstance(column, Numbers)]
        gaps = {name: int(np.isnan(values[name]).sum()) for name in numbers}
        where = listing((name for name in gaps if gaps[name]), 5)
        filled = f"Missing numbers: {sum(gaps.values()):,}, in {where}."
        return self.unseen(values) + [filled] * bool(where)

    def unseen(self, values: dict[str, Any]) -> list[str]:
        return [
            f"{column.name!r} has {listing(new, 5)}, which training did not. Treated as unknown."
            for column in self.columns
            if isinstance(column, Categories) and (new := column.unseen(values[column.name]))
        ]


def _list_of(kind: Any, name: str, items: list[Any]) -> list[Any]:
    """Loading calls the constructors above, with whatever a file holds."""
    if not (isinstance(items, list) and items and all(isinstance(item, kind) for item in items)):
        raise ValueError(f"{name} cannot be {items!r:.80}")
    return items


def _records_as_frame(x: Any) -> Any:
    """A dict of one row or of whole columns, or a list of rows' dicts. Anything else is let be."""
    import pandas as pd

    if isinstance(x, Mapping):
        return pd.DataFrame(x if any(map(pd.api.types.is_list_like, x.values())) else [x])
    return pd.DataFrame(x) if isinstance(x, list) and x and isinstance(x[0], Mapping) else x


def position(names: list[str], column: Column) -> int:
    """The place of a column that the user gave by name, or by position from 0."""
    if isinstance(column, str):
        if (found := cells.find(names, [column])[0]) is not None:
            return found
        text = {"first": "0", "last": "-1"}.get(column, column)
        column = int(text) if text.removeprefix("-").isdecimal() else column
    if isinstance(column, int | np.integer) and -len(names) <= column < len(names):
        return int(column) % len(names)
    raise ValueError(
        f"There is no column {column!r}. Give a position from 0 to {len(names) - 1}, "
        f"or one of {listing(names, 20)}."
    )


def positions(names: list[str], columns: Iterable[Column]) -> set[int]:
    return {position(names, column) for column in columns}


def is_table(x: Any) -> bool:
    return is_frame(x) and LAYOUT in x.attrs


def measure(x: Any) -> TablePreparation:
    """The preparation that these training rows, a part of what `read_table` gave, call for."""
    grid = read_grid(x, Options())
    columns = (Cells(grid, i) for i in range(len(grid.names)))
    measured = [(Numbers if each.is_parsed else Categories).measure(each) for each in columns]
    return TablePreparation(measured, x.attrs[LAYOUT])
