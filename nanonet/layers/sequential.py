"""Layers one after another: the chain rule."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape, array_module

from .base import Batches, Gradients, Layer, Saved, checked_backward
from .route import Route
from .run import Run, Visit


class Sequential(Layer):
    """Values go forward through `layers`, and errors come back in the opposite order."""

    batching = "rows"

    def __init__(self, layers: Iterable[Layer] | Layer) -> None:
        if isinstance(layers, Layer):
            layers = layers.layers if type(layers) is Sequential else [layers]
        # One copy each, so that a layer listed twice gets parameters of its own.
        self.layers: list[Layer] = [
            copy.deepcopy(checks.instance(f"Layer {i}", layer, Layer, "Dense(10)"))
            for i, layer in enumerate(layers)
        ]
        self._route = Route(self.children())

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        trace, keeps, records = run.trace, run.training or run.keeps_records, []
        for name, layer in self._route.quickest if trace is None else self._route.as_written:
            output, saved = layer.forward(a, run)
            if trace is not None:
                trace[layer] = Visit(a, output, saved)
            if keeps:
                records.append((name, layer, saved))
            a = output
        return a, Saved(records=records)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        records = list(saved.records) if run.keeps_records else saved.records
        needed_below = run.needs_input_gradient
        skipped = 0 if needed_below else self._route.untrained
        gradients = {}
        for left in range(len(records) - skipped, 0, -1):
            name, layer, record = records.pop()
            run.needs_input_gradient = needed_below or left > self._route.spared
            delta_below, own = checked_backward(layer, record, delta, run)
            if run.trace is not None:
                visit = run.trace[layer]
                visit.delta, visit.delta_below, visit.gradients = delta, delta_below, own
            for parameter in own:
                gradients[name + parameter] = own[parameter]
            delta = delta_below
        run.needs_input_gradient = needed_below
        return delta, gradients

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in super().settings().items() if name != "_route"}

    def children(self) -> dict[str, Layer]:
        return {str(i): layer for i, layer in enumerate(self.layers)}

    def build(self, shape: Shape, rng: np.random.Generator) -> Shape:
        self.input_shape = shape
        for layer in self.layers:
            shape = layer.build(shape, rng)
        self.output_shape = shape
        self._route = Route(self.children())
        return shape

    def learn(self, inputs: Batches, targets: Batches) -> None:
        def inputs_of(position: int) -> Iterator[Array]:
            for a in inputs():
                for layer in self.layers[:position]:
                    a, _ = layer.forward(a, Run(xp=array_module(a), keeps_records=False))
                yield a

        for i, layer in enumerate(self.layers):
            layer.learn(functools.partial(inputs_of, i), targets)

    def leaves(self) -> list[Layer]:
        """The layers in order, with nested `Sequential`s opened."""
        nested = (each.leaves() if isinstance(each, Sequential) else [each] for each in self.layers)
        return [leaf for leaves in nested for leaf in leaves]

    def without_last_leaf(self) -> Sequential:
        """A chain of the same layer objects that stops one short."""
        *kept, last = self.layers
        shorter = Sequential([])
        shorter.layers = [*kept, last.without_last_leaf()] if isinstance(last, Sequential) else kept
        shorter._route = Route(shorter.children())
        return shorter
