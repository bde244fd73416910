"""How a layer comes by its arrays and shapes, and how those inside it come by theirs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from nanonet.backend import Array, Shape, array_module, to_host
from nanonet.settings import is_built_in

from .run import Run

if TYPE_CHECKING:
    from .base import Batches, Layer


def make_arrays(layer: Layer, shape: Shape, rng: np.random.Generator) -> None:
    """Set the parameters and statistics, keeping any that were trained or assigned beforehand."""
    attributes = vars(layer)
    kept = {name: attributes.pop(name) for name in (*layer.parameter_names, *layer.statistic_names)}
    attributes.update(layer.shadowed)
    parameters, statistics = layer.initial_parameters(shape, rng), layer.initial_statistics(shape)
    initial, shadowed = parameters | statistics, {}
    for name in initial.keys() & attributes.keys():
        given, built_in = attributes[name], is_built_in(type(layer))
        if built_in or np.ndim(given):
            kept.setdefault(name, given)
        if not built_in:  # PReLU(alpha) may well make its parameter alpha from this setting
            shadowed[name] = given
    for name, fresh in initial.items():
        value = np.array(to_host(kept.get(name, fresh)), np.float64)
        if value.ndim and value.shape != np.shape(fresh):
            raise ValueError(f"its {name} has shape {value.shape}, not {np.shape(fresh)}.")
        attributes[name] = np.full(np.shape(fresh), value)
    layer.parameter_names, layer.statistic_names = tuple(parameters), tuple(statistics)
    layer.shadowed = shadowed


def try_one_sample(layer: Layer, shape: Shape, rng: np.random.Generator) -> Any:
    """What `forward` returns. Each layer inside is built for the input that reaches it."""
    waiting = list(layer.children().values())

    def build(child: Layer, a: Array) -> None:
        waiting.remove(child)
        child.build(a.shape[1:], rng)

    with _before_forward(list(waiting), build), np.errstate(all="ignore"):
        result = layer.forward(np.zeros((1, *shape)), Run())
    for child in waiting:  # used in training only
        child.build(shape, rng)
    return result


def inputs_of(child: Layer, parent: Layer, inputs: Batches) -> Iterator[Array]:
    """What reaches `child` while `parent` runs on these batches."""
    for a in inputs():
        seen: list[Array] = []
        with _before_forward([child], lambda _, a, seen=seen: seen.append(a)):  # type: ignore[misc]
            parent.forward(a, Run(xp=array_module(a), keeps_records=False))
        yield seen[0] if seen else a


@contextlib.contextmanager
def _before_forward(layers: list[Layer], see: Callable[[Layer, Array], None]) -> Iterator[None]:
    """Show `see` the first input of each of these layers, whoever calls them."""

    def spy_on(layer: Layer) -> Callable[[Array, Run], Any]:
        def forward(a: Array, run: Run) -> Any:
            del vars(layer)["forward"]
            see(layer, a)
            return layer.forward(a, run)

        return forward

    for layer in layers:
        vars(layer)["forward"] = spy_on(layer)
    try:
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)
