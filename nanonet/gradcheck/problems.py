"""A float64 copy of a layer or a model, as one number C that depends on named arrays."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nanonet.backend import Array, to_host
from nanonet.data.inputs import as_inputs
from nanonet.layers import Layer, Run, Sequential
from nanonet.layers.base import Gradients, join
from nanonet.model import Model
from nanonet.training.step import load_batch

INPUT = "input"


@dataclass
class Problem:
    """`terms()` sum to C, and `gradients()` is what backward claims, at the current `arrays`."""

    arrays: dict[str, Array]
    terms: Callable[[], Array]
    gradients: Callable[[], Gradients]


def of_layer(layer: Layer, x: Any, training: bool, rng: np.random.Generator) -> Problem:
    """C = Σ δ ⊙ output for a random δ. With δ all ones, a softmax's gradient would be zero."""
    x = np.array(as_inputs(x, np.dtype(float)), float)
    x = x[:, None] if x.ndim == 1 else x
    chain = Sequential([layer])
    (layer,) = chain.layers
    delta = rng.normal(size=(len(x), *chain.build(x.shape[1:], rng)))
    chain.learn(lambda: iter([x]), lambda: iter([rng.normal(size=delta.shape)]))
    arrays = {
        join(path, name): getattr(each, name)
        for path, each in layer.walk()
        for name in each.parameter_names
    }

    def gradients() -> Gradients:
        run = Run(training)
        _, saved = layer.forward(x.copy(), run)
        delta_below, own = layer.backward(saved, delta.copy(), run)
        return {INPUT: delta_below, **own}

    return Problem(
        {INPUT: x, **arrays}, lambda: layer.forward(x.copy(), Run(training))[0] * delta, gradients
    )


def of_model(model: Model, x: Any, y: Any, training: bool) -> Problem:
    state = copy.deepcopy(model.state)
    network = state.network
    network.place(network.device, np.float64)
    samples = state.samples(x, y)
    state.learn(samples)
    x, y, _ = load_batch(state, samples, slice(None))

    def run() -> Run:
        return Run(training, network.xp, state.seed, state.steps, needs_input_gradient=False)

    def terms() -> Array:
        return to_host(network.costs(network.body.forward(x.copy(), run())[0], y)) / len(x)

    return Problem(
        dict(network.parameters), terms, lambda: network.backpropagate(x.copy(), y, None, run())[1]
    )
