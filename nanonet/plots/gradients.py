"""How much of the error reaches each layer, and where it is lost."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from nanonet.backend import Array, array_module, to_host
from nanonet.layers import Activation, Layer, Run, Visit
from nanonet.layers.base import channels_of
from nanonet.losses import LogitLoss
from nanonet.settings import is_built_in

from .figures import Destination, finish, grid, legend, panels, title
from .subject import Subject, all_layers, value_and_slope

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FLAT = 0.1  # of an activation's steepest slope
MOSTLY = 0.9  # of the samples


class GradientLog(dict[str, list[float]]):
    """For each weight array, the root mean square of ∂C/∂w on the rows `x`, `y`, call by call.

    Pass it to `fit` as a callback. Call `log(model)` beforehand to record the start as epoch 0.
    """

    def __init__(self, x: Any, y: Any) -> None:
        self.x, self.y = x, y
        self.epochs: list[int] = []

    def __call__(self, model: Subject, history: Sized | None = None) -> None:
        gradients = model.gradients(self.x, self.y)[1]
        weights = [name for name, array in gradients.items() if array.ndim > 1] or list(gradients)
        if self.epochs and weights != list(self):
            raise ValueError("This log holds another network's gradients. Make one for each model.")
        for name in weights:
            size = np.sqrt(np.mean(np.square(gradients[name], dtype=float)))
            self.setdefault(name, []).append(float(size))
        self.epochs.append(self.epochs[-1] + 1 if self.epochs else int(history is not None))


def gradient_sizes(
    logs: GradientLog | Mapping[str, GradientLog], path: Destination = None
) -> Figure:
    """A line for each layer, dark for the first. Several named logs share one scale."""
    from matplotlib import colormaps

    named = {"": logs} if isinstance(logs, GradientLog) else logs
    if not named or not all(isinstance(log, GradientLog) and log for log in named.values()):
        raise ValueError("There is nothing to plot. Pass a GradientLog to fit's callbacks first.")
    figure, axes = panels(path, len(named), size=(5.2, 3.6))
    for panel, (name, log) in zip(axes, named.items(), strict=True):
        colours = colormaps["viridis"](np.linspace(0, 0.9, len(log)))
        style = "o-" if len(log.epochs) <= 20 else "-"
        lines = [
            panel.plot(log.epochs, sizes, style, color=colour, ms=3)[0]
            for sizes, colour in zip(log.values(), colours, strict=True)
        ]
        listed = np.linspace(len(log) - 1, 0, min(len(log), 10)).round().astype(int)
        legend(panel, [(lines[i], list(log)[i]) for i in listed])
        title(panel, name)
        panel.set_xlabel("epoch")
        panel.locator_params(axis="x", integer=True)
        panel.grid(alpha=0.3)
        if panel is not axes[0]:
            panel.sharey(axes[0])
    if any(max(sizes) > 0 for log in named.values() for sizes in log.values()):
        axes[0].set_yscale("log", nonpositive="mask")
        axes[0].autoscale(axis="y")
    axes[0].set_ylabel("size of ∂C/∂w (root mean square)")
    return finish(figure, path)


def unit_slopes(model: Subject, x: Any, path: Destination = None) -> Figure:
    """φ′ at each unit of each activation, with the dead and the saturated units counted.

    A dead unit has φ′ = 0 on every row of `x`. A saturated one has under a tenth of its
    activation's steepest slope on nine rows in ten; a ReLU that is merely seldom on is neither.
    In an image, a unit is a channel.
    """
    found = list(_slopes(model, x))
    if not found:
        raise ValueError("The model has no element-wise activation, such as a hidden ReLU().")
    figure, axes = grid(path, len(found), across=3, size=(4.2, 3))
    for panel, (name, slopes) in zip(axes, found, strict=True):
        dead: Array = ~slopes.any(axis=0)
        flat = slopes < FLAT
        saturated = (flat.mean(axis=0) >= MOSTLY) & (flat & (slopes > 0)).any(axis=0)
        ranked = np.quantile(slopes, np.linspace(0, 1, 100), axis=0, method="nearest")
        extent = (-0.5, len(dead) - 0.5, 0, 100)
        image = panel.imshow(
            ranked, "Blues", vmin=0, vmax=1, aspect="auto", origin="lower", extent=extent,
            interpolation="nearest",
        )  # fmt: skip
        marks = [
            panel.plot(np.flatnonzero(units), np.full(units.sum(), 5), style, ms=5)[0]
            for units, style in ((dead, "C3x"), (saturated, "C1o"))
        ]
        title(panel, f"{name}\n{dead.sum()} dead, {saturated.sum()} saturated, of {len(dead)}")
        panel.set(xlabel="unit", ylabel="samples, sorted (%)")
        panel.locator_params(axis="x", integer=True, min_n_ticks=1)
    figure.colorbar(image, ax=list(axes), label="|φ′| / its steepest", aspect=30)
    figure.legend(marks, ["dead", "saturated"], loc="outside lower center", ncols=2, frameon=False)
    return finish(figure, path)


def _slopes(model: Subject, x: Any) -> Iterator[tuple[str, Array]]:
    """Each activation's name, and |φ′| by sample and unit, as a share of its steepest."""
    outputs, xp = model.activations(x), array_module(model.theta)
    trace: dict[Layer, Visit] = {}
    for position, layer in enumerate(model.layers):
        if any(_may_be_activation(each) for _, each in layer.walk()):
            given = outputs[str(position - 1)] if position else np.asarray(x)
            a = xp.array(given, model.theta.dtype).reshape(len(given), *layer.input_shape)
            trace[layer] = Visit(a, *layer.forward(a, Run(xp=xp, trace=trace)))
    layers = list(all_layers(model))
    # Under a cross-entropy the last φ′ cancels, so it does no harm however small it is.
    for path, layer in layers[:-1] if isinstance(model.loss, LogitLoss) else layers:
        if layer in trace and _may_be_activation(layer):
            z = trace[layer].input
            sweep = xp.asarray(np.multiply.outer(np.linspace(-4, 4, 17), np.ones(z.shape[1:])))
            with np.errstate(all="ignore"):
                here, swept = value_and_slope(layer, z), value_and_slope(layer, sweep)
            if here and swept:
                slopes = abs(to_host(here[1])).reshape(-1, channels_of(z.shape[1:]))
                steepest = abs(swept[1][np.isfinite(swept[1])]).max(initial=0)
                yield f"layer {path}, {layer!r}", slopes / (steepest or 1)


def _may_be_activation(layer: Layer) -> bool:
    return isinstance(layer, Activation) or not (is_built_in(type(layer)) or layer.children())
