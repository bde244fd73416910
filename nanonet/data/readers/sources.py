"""From whatever holds a table, a path or a DataFrame, to its grid."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from . import cells
from .dialect import Expected
from .grid import AsText, Grid, unique_names
from .options import Options
from .parsing import TableFile


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    return hasattr(source, "iloc") and source.ndim == 2


def read_grid(
    source: Any, options: Options, expected: Expected | None = None, as_text: AsText | None = None
) -> Grid:
    """`as_text(names, has_header)` picks columns to keep as written, even if they are digits."""
    if is_frame(source):
        if source.empty:
            raise ValueError(f"The DataFrame is empty: it has shape {source.shape}.")
        named = list(source.columns) != list(range(source.shape[1]))
        names = unique_names([cells.tidy(name) if named else "" for name in source.columns])
        return Grid(
            names, [column for _, column in source.items()], named, options, "The DataFrame"
        )
    if not is_path(source):
        raise TypeError(f"A table is a path or a DataFrame; got a {type(source).__name__}.")
    try:
        return TableFile(Path(source), options).grid(expected or Expected(), as_text)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
