"""What was measured in each epoch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING

from nanonet import plots
from nanonet.plots.figures import Destination

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class History(dict[str, list[float]]):
    """A list for each measure, such as `history["val_loss"]`, with one value an epoch.

    Attributes:
        best_epoch: The epoch whose weights were kept, counted from 1; None if it was the last
            because nothing was monitored.
        stopped_by: "patience", "target_loss" or "callback" if training ended early, else None.
    """

    best_epoch: int | None = None
    stopped_by: str | None = None

    @property
    def epochs(self) -> int:
        """How many epochs have finished."""
        return len(self.get("loss", ()))

    def record(self, values: Mapping[str, float]) -> None:
        """Add an epoch's values."""
        for name, value in values.items():
            self.setdefault(name, []).append(value)

    def plot(self, path: Destination = None, metrics: Sequence[str] | None = None) -> Figure:
        """The learning curves of `metrics`, like `["loss", "f1"]`, saved if `path` is given."""
        return plots.learning_curves(self, path, metrics, self.best_epoch)

    def __missing__(self, name: str) -> list[float]:
        raise KeyError(f"The history has no {name!r}; it has {', '.join(self) or 'nothing yet'}.")

    def __repr__(self) -> str:
        latest = {name: values[-1] for name, values in self.items() if values}
        # A callback may have recorded something other than numbers.
        last = "".join(f", {name} {x:.4g}" for name, x in latest.items() if isinstance(x, Real))
        return f"<History of {self.epochs} epochs{last}>"
