"""Making and saving figures, without importing Matplotlib until one is wanted."""

from __future__ import annotations

import os
from collections.abc import Sequence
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


def grid(
    path: Destination, count: int, across: int, size: tuple[float, float]
) -> tuple[Figure, Any]:
    """`count` panels, with at most `across` in a row."""
    figure, axes = panels(path, min(count, across), -(-count // across), size)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def title(panel: Any, text: object) -> None:
    panel.set_title(str(text), fontsize="medium", parse_math=False)


def legend(panel: Any, entries: Sequence[tuple[Any, object]]) -> None:
    """Beside the panel. Matplotlib would read $...$ as mathematics, and hide a label like _a."""
    handles = [handle for handle, _ in entries]
    box = panel.legend(
        handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=str(label), parse_math=False)


def finish(figure: Figure, path: Destination) -> Figure:
    if path is not None:
        figure.savefig(path, dpi=120)
    return figure
