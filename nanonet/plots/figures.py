"""Making and saving figures, without importing Matplotlib until one is wanted."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Destination: TypeAlias = str | os.PathLike[str] | None


def panels(
    path: Destination, columns: int, rows: int = 1, size: tuple[float, float] = (4.6, 3.4)
) -> tuple[Figure, Any]:
    """A figure and a flat array of its axes. One that is not saved is left for `pyplot.show()`."""
    from matplotlib import figure, pyplot

    make = pyplot.figure if path is None else figure.Figure
    made = make(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return made, made.subplots(rows, columns, squeeze=False).ravel()


def finish(figure: Figure, path: Destination) -> Figure:
    if path is not None:
        figure.savefig(path, dpi=120)
    return figure
