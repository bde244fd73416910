"""The curves of activations and costs, drawn by the code that trains."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from nanonet.layers import GELU, Layer, ReLU, Run, Sequential, Sigmoid, Tanh
from nanonet.losses import BinaryCrossEntropy, Quadratic

from .figures import Destination, finish, grid, panels, title
from .subject import value_and_slope

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def activation_curves(
    layers: Iterable[Layer] | Layer | None = None, path: Destination = None
) -> Figure:
    """φ from each layer's forward pass, and φ′ from its backward pass."""
    chosen = Sequential([Sigmoid(), Tanh(), ReLU(), GELU()] if layers is None else layers).layers
    if not chosen:
        raise ValueError("There is nothing to plot: no layers were given.")
    z, curves = np.linspace(-5, 5, 501), []
    for layer in chosen:
        layer.build(layer.input_shape or (2,), np.random.default_rng(0))
        with np.errstate(all="ignore"):
            found = value_and_slope(layer, np.multiply.outer(z, np.ones(layer.input_shape)))
        if found is None:
            raise ValueError(f"{layer!r} has no single curve: it does not work entry by entry.")
        curves.append([each.reshape(len(z), -1)[:, 0] for each in found])
    figure, axes = grid(path, len(chosen), across=4, size=(2.9, 2.8))
    for panel, layer, (a, slope) in zip(axes, chosen, curves, strict=True):
        panel.plot(z, a, label="φ(z)")
        panel.plot(z, slope, "--", label="φ′(z)")
        title(panel, repr(layer))
        panel.set_xlabel("z")
        panel.grid(alpha=0.3)
    axes[0].legend()
    return finish(figure, path)


def cross_entropy_curves(path: Destination = None) -> Figure:
    """One sigmoid unit's cost and error, under the cross-entropy and the quadratic cost."""
    z, run = np.linspace(-6, 6, 241)[:, None], Run()
    a, saved = Sigmoid().forward(z, run)
    figure, (costs, errors) = panels(path, 2)
    for target, style in ((1, "-"), (0, ":")):
        y, entropy, quadratic = np.full_like(z, target), BinaryCrossEntropy(), Quadratic()
        slowed, _ = Sigmoid().backward(saved, quadratic.gradient(a, y), run)
        for name, colour, cost, delta in (
            ("cross-entropy", "C0", entropy.cost(z, y), entropy.gradient(z, y)),
            ("quadratic", "C1", quadratic.cost(a, y), slowed),
        ):
            costs.plot(a, cost, style, color=colour, label=f"{name}, y = {target}")
            errors.plot(z, delta, style, color=colour)
    costs.set(xlabel="output a = σ(z)", ylabel="cost C")
    errors.set(xlabel="weighted input z", ylabel="error δ = ∂C/∂z")
    costs.legend(loc="upper center")
    for panel in (costs, errors):
        panel.grid(alpha=0.3)
    return finish(figure, path)
