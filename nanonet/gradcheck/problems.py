"""A float64 copy of a layer or a model, as one number C that depends on named arrays."""

from __future__ import annotations

import contextlib
import copy
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from nanonet.backend import Array, array_module, to_host
from nanonet.data.inputs import as_inputs
from nanonet.layers import Layer, Run, Saved, Visit
from nanonet.layers.base import Gradients, checked_backward, join
from nanonet.losses import Loss
from nanonet.model import Model
from nanonet.settings import is_built_in
from nanonet.training.step import load_batch

INPUT = "input"


class Problem:
    """`terms()` sum to C, and `gradients()` is what backward claims, at the current `arrays`."""

    arrays: dict[str, Array]

    def __init__(
        self, layer: Layer, x: Array, run: Callable[..., Run], rng: np.random.Generator, path: str
    ) -> None:
        self.layer, self.run, self.rng, self.path = layer, run, rng, path
        self.x = x.astype(np.float64)

    def terms(self) -> Array:
        raise NotImplementedError

    def gradients(self) -> Gradients:
        raise NotImplementedError

    def parts(self) -> Iterator[LayerProblem]:
        """The layers directly inside this one, each on the input that it gets here."""
        trace: dict[Layer, Visit] = {}
        self.layer.forward(self.x.copy(), self.run(trace=trace))

        def inside(layer: Layer, path: str) -> Iterator[LayerProblem]:
            for name, child in layer.children().items():
                if child in trace:
                    x = trace[child].input
                    yield LayerProblem(child, x, self.run, self.rng, join(path, name))
                else:
                    yield from inside(child, join(path, name))

        return inside(self.layer, self.path)

    @property
    def work(self) -> int:
        """Roughly how many values are computed by one forward pass for each array."""
        values = sum(math.prod(each.output_shape) for _, each in self.layer.walk())
        sizes = [int(array.size) for array in self.arrays.values()]
        return len(sizes) * (len(self.x) * values + sum(sizes))

    @contextlib.contextmanager
    def moved(self, offsets: Mapping[str, Array]) -> Iterator[None]:
        before = {name: self.arrays[name].copy() for name in offsets}
        for name, offset in offsets.items():
            self.arrays[name] += array_module(self.arrays[name]).asarray(offset)
        try:
            yield
        finally:
            for name, values in before.items():
                self.arrays[name][...] = values

    def nudges(self, size: float) -> dict[str, Array]:
        """Random offsets. Small values get small ones, or a fault might be left behind."""
        offsets: dict[str, Array] = {}
        for name, array in self.arrays.items():
            scale = float(np.clip(np.abs(to_host(array)).max() or 1, 1e-3, 1))
            offsets[name] = size * scale * self.rng.normal(size=array.shape)
        return offsets


class LayerProblem(Problem):
    """C = Σ δ ⊙ output for a random δ. With δ all ones, a softmax's gradient would be zero."""

    def __init__(
        self, layer: Layer, x: Array, run: Callable[..., Run], rng: np.random.Generator, path: str
    ) -> None:
        super().__init__(layer, x, run, rng, path)
        self.arrays = {INPUT: self.x} | {
            join(place, name): getattr(each, name)
            for place, each in layer.walk()
            for name in each.parameter_names
        }
        self.delta: Array = rng.normal(size=self.output().shape)

    def output(self) -> Array:
        return np.array(to_host(self.layer.forward(self.x.copy(), self.run())[0]))

    def terms(self) -> Array:
        return self.output() * self.delta

    def gradients(self, delta: Array = None, meanwhile: Array = None) -> Gradients:
        """`meanwhile` is another input, to go forward between the two passes."""
        run = self.run()
        _, saved = self.layer.forward(self.x.copy(), run)
        if meanwhile is not None:
            self.layer.forward(meanwhile, self.run())
        delta = run.xp.asarray(self.delta if delta is None else delta).copy()
        below, gradients = checked_backward(self.layer, saved, delta, run)
        return {INPUT: below, **gradients}


class ModelProblem(Problem):
    """C is the model's cost on a batch."""

    def __init__(
        self, model: Model, x: Any, y: Any, training: bool, rng: np.random.Generator
    ) -> None:
        state = copy.deepcopy(model.state)
        self.network = network = state.network
        network.place(network.device, np.float64)
        samples = state.samples(x, y)
        state.learn(samples)
        x, self.y, _ = load_batch(state, samples, slice(None))
        run = functools.partial(Run, training, network.xp, state.seed, state.steps)
        super().__init__(network.body, x, run, rng, "")
        self.arrays = dict(network.parameters)

    def _output(self) -> Array:
        return self.layer.forward(self.x.copy(), self.run())[0]

    def terms(self) -> Array:
        return to_host(self.network.costs(self._output(), self.y)) / len(self.x)

    def gradients(self) -> Gradients:
        run = self.run(needs_input_gradient=False)
        return self.network.backpropagate(self.x.copy(), self.y, None, run)[1]

    def users_layers(self) -> Iterator[LayerProblem]:
        """Those that pass an error on, each on its own input brought to a moderate size."""
        trace: dict[Layer, Visit] = {}
        run = self.run(needs_input_gradient=False, trace=trace)
        self.network.backpropagate(self.x.copy(), self.y, None, run)
        for layer, visit in trace.items():
            if not is_built_in(type(layer)) and visit.delta_below is not None:
                size = float(abs(visit.input).mean())
                x = visit.input / size if size > 4 else visit.input
                yield LayerProblem(layer, x, self.run, self.rng, layer.path)

    def parts(self) -> Iterator[LayerProblem]:
        yield from super().parts()
        loss = _LossAsLayer(self.network.loss, self.y)
        yield LayerProblem(loss, self._output(), self.run, self.rng, "loss")


class _LossAsLayer(Layer):
    """From the outputs to each sample's cost, so that a loss is checked like any layer."""

    def __init__(self, loss: Loss, y: Array) -> None:
        self.loss, self.y = loss, y

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        return self.loss.cost(a, self.y), Saved(a=a)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        gradient = self.loss.gradient(saved.a, self.y)
        return delta.reshape(-1, *[1] * (gradient.ndim - 1)) * gradient, {}

    def __repr__(self) -> str:
        return repr(self.loss)


def of_layer(layer: Layer, x: Any, training: bool, rng: np.random.Generator) -> LayerProblem:
    """A copy of `layer`, built for `x`."""
    x = np.array(as_inputs(x, np.dtype(float)), float)
    x = x[:, None] if x.ndim == 1 else x
    layer = copy.deepcopy(layer)
    shape = (len(x), *layer.build(x.shape[1:], rng))
    layer.learn(lambda: iter([x]), lambda: iter([rng.normal(size=shape)]))
    return LayerProblem(layer, x, functools.partial(Run, training), rng, "")
