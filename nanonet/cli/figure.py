"""The picture of a training run: its learning curves, and the held-out rows."""

from pathlib import Path
from typing import Any

import numpy as np

from nanonet import History, Model
from nanonet.data.splits import Part
from nanonet.plots.figures import finish, panels, title
from nanonet.reports import MOST_CLASSES_SHOWN, Report
from nanonet.text import printable


def draw(
    curves: History, model: Model, held_out: Part | None, report: Report | None, path: Path
) -> None:
    figure, axes = panels(path, 2 if report else 1, size=(5, 4))
    _losses(axes[0], curves)
    if held_out and report:
        if report.classes is None:
            _amounts(axes[1], np.asarray(held_out.y), model.predict(held_out.x))
        else:
            _confusion(axes[1], report)
        title(axes[1], "The model on the held-out rows")
    finish(figure, path)


def _losses(panel: Any, curves: History) -> None:
    epochs = range(1, curves.epochs + 1)
    panel.plot(epochs, curves["loss"], marker="o" if len(epochs) == 1 else "", label="training")
    if curves.best_epoch:
        panel.plot(epochs, curves["val_loss"], label="validation")
        panel.axvline(curves.best_epoch, color="grey", linestyle=":", label="best epoch")
    title(panel, "The trial that chose the epochs" if curves.best_epoch else "Training")
    panel.set(xlabel="epoch", ylabel="loss")
    panel.locator_params(axis="x", integer=True)
    panel.legend()


def _amounts(panel: Any, truth: Any, predicted: Any) -> None:
    panel.plot(truth, predicted, ".", alpha=0.5)
    panel.axline((truth[0], truth[0]), slope=1, color="grey", linestyle=":")
    panel.set(xlabel="true", ylabel="predicted")
    panel.locator_params(nbins=5)


def _confusion(panel: Any, report: Report) -> None:
    counts = report.confusion
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    panel.set(xlabel="predicted", ylabel="true")
    if len(counts) > MOST_CLASSES_SHOWN:
        return
    names = [printable(name, 16) for name in report.classes]
    style = {"parse_math": False, "fontsize": 10 if len(names) <= 6 else 7}
    slant = {"rotation": 40, "ha": "right"} if len("".join(names)) > 24 else {}
    panel.set_xticks(range(len(names)), names, **style, **slant)
    panel.set_yticks(range(len(names)), names, **style)
    for row, column in zip(*np.nonzero(counts), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        panel.text(column, row, counts[row, column], ha="center", va="center", c=colour, **style)
