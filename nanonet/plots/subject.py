"""What the pictures need from a model, and from its layers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from nanonet.backend import Array, array_module, to_host
from nanonet.layers import Layer, Run
from nanonet.losses import Loss


class Subject(Protocol):
    """A `Model` is one."""

    @property
    def layers(self) -> tuple[Layer, ...]: ...
    @property
    def loss(self) -> Loss: ...
    @property
    def parameters(self) -> Mapping[str, Array]: ...
    @property
    def theta(self) -> Array: ...
    @property
    def classes(self) -> list[Any] | None: ...
    def predict(self, x: Any) -> Array: ...
    def activations(self, x: Any) -> dict[str, Array]: ...
    def gradients(self, x: Any, y: Any) -> tuple[float, dict[str, Array]]: ...


def all_layers(model: Subject) -> Iterator[tuple[str, Layer]]:
    for position, layer in enumerate(model.layers):
        yield from layer.walk(str(position))


def value_and_slope(layer: Layer, z: Array) -> tuple[Array, Array] | None:
    """φ(z) and φ′(z) from the layer's own two passes, or None if it is not element-wise."""
    run = Run(xp=array_module(z))
    a, saved = layer.forward(z.copy(), run)
    if a.shape != z.shape:
        return None
    delta = np.random.default_rng(0).uniform(1, 2, z.shape)
    slope, weighted = (
        to_host(layer.backward(saved, run.xp.array(each, z.dtype), run)[0])
        for each in (np.ones(z.shape), delta)
    )
    elementwise = np.allclose(weighted, slope * delta, rtol=1e-4, atol=1e-12, equal_nan=True)
    return (to_host(a), slope) if elementwise else None
