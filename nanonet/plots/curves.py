"""Curves of training."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .figures import Destination, finish, panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def learning_curves(
    history: Mapping[str, Sequence[float]],
    path: Destination = None,
    metrics: Sequence[str] | None = None,
    best_epoch: int | None = None,
) -> Figure:
    """A panel for each of `metrics`: by default the loss, and the accuracy or absolute error."""
    if not any(history.values()):
        raise ValueError("There is nothing to plot: no epoch has finished.")
    metrics = [metrics] if isinstance(metrics, str) else metrics
    names = metrics or [name for name in ("loss", "accuracy", "mae") if name in history]
    if unknown := [name for name in names if name not in history and f"val_{name}" not in history]:
        raise ValueError(f"The history has no {unknown[0]!r}; it has {', '.join(history)}.")
    figure, axes = panels(path, len(names))
    for panel, name in zip(axes, names, strict=True):
        for key, label, colour in ((name, "training", "C0"), (f"val_{name}", "validation", "C1")):
            if values := history.get(key):
                marker = "o" if len(values) <= 20 else ""
                panel.plot(
                    range(1, len(values) + 1), values, marker + "-", color=colour, label=label, ms=3
                )
        if best_epoch:
            panel.axvline(best_epoch, color="grey", linestyle=":", label="weights kept")
        panel.set(xlabel="epoch", ylabel=name.replace("_", " "))
        panel.locator_params(axis="x", integer=True)
        panel.grid(alpha=0.3)
    axes[0].legend()
    return finish(figure, path)
