"""A progress bar, for terminals and notebooks only."""

import sys
from collections.abc import Mapping
from typing import Any, Self

from nanonet.text import has_screen

SHOWN = ("loss", "val_loss", "val_accuracy")


class Progress:
    """Shows nothing, and costs nothing, when standard error is a file or a pipe."""

    def __init__(self, wanted: bool, epochs: int, done: int) -> None:
        self._epochs, self._done = epochs, done
        self._bar: Any = None
        if wanted and done < epochs and has_screen():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("epoch {task.fields[epoch]}/{task.total}"),
                progress.BarColumn(bar_width=12),
                progress.TimeRemainingColumn(compact=True),
                progress.TextColumn("{task.description}"),
                console=Console(stderr=True),
                transient=True,
                refresh_per_second=5,
                speed_estimate_period=300,
                redirect_stdout=sys.stdout.isatty(),  # or piped output would move to the terminal
            )
            self._task = self._bar.add_task("", total=epochs, completed=done, epoch=done + 1)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
            self._bar.console.show_cursor()  # or a run that is killed would leave it hidden
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, fraction_of_epoch: float) -> None:
        """Move the bar to this point of the current epoch."""
        if self._bar:
            self._bar.update(self._task, completed=self._done + fraction_of_epoch)

    def finish_epoch(self, values: Mapping[str, float]) -> None:
        """Count the epoch, and show what it measured."""
        self._done += 1
        if self._bar:
            text = "  ".join(f"{name} {values[name]:.3g}" for name in SHOWN if name in values)
            self._bar.update(self._task, description=text, epoch=min(self._done + 1, self._epochs))
