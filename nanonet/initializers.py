"""Starting values for weights. A shape is (outputs, ..., inputs), as in `Dense.w`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape
from nanonet.settings import Configurable

__all__ = ["Constant", "Glorot", "He", "Initializer", "LeCun", "Normal", "Uniform"]

Init: TypeAlias = "str | Callable[[Shape, np.random.Generator], Array]"


class Initializer(Configurable):
    """Called with a shape and a NumPy generator. A plain function of those two serves as well."""

    def __call__(self, shape: Shape, rng: np.random.Generator) -> Array:
        """Starting values of this shape, drawn from `rng`."""
        raise NotImplementedError


class Constant(Initializer):
    """The same `value` everywhere."""

    def __init__(self, value: float) -> None:
        self.value = checks.number("value", value)

    def __call__(self, shape: Shape, rng: np.random.Generator) -> Array:
        return np.full(shape, self.value)


class Uniform(Initializer):
    """Uniform between −limit and limit."""

    def __init__(self, limit: float) -> None:
        self.limit = checks.number("limit", limit, least=0)

    def __call__(self, shape: Shape, rng: np.random.Generator) -> Array:
        return rng.uniform(-self.limit, self.limit, shape)


class Normal(Initializer):
    """Normal with mean 0 and standard deviation `std`."""

    def __init__(self, std: float = 1.0) -> None:
        self.std = checks.number("std", std, least=0)

    def __call__(self, shape: Shape, rng: np.random.Generator) -> Array:
        return rng.normal(0, self.std, shape)


class Glorot(Initializer):
    """Uniform with variance 2 / (fan in + fan out): a balance between the two passes."""

    def __call__(self, shape: Shape, rng: np.random.Generator) -> Array:
        return Uniform(math.sqrt(6 / (_fan(shape, "in") + _fan(shape, "out"))))(shape, rng)


class LeCun(Initializer):
    """Normal with variance 1 / fan in, which gives z the variance of the layer's input."""

    def __call__(self, shape: Shape, rng: np.random.Generator) -> Array:
        return Normal(math.sqrt(1 / _fan(shape, "in")))(shape, rng)


class He(Initializer):
    """Normal with variance 2 / fan. The 2 makes up for the half that a ReLU drops.

    `fan="in"` keeps the size of the activations from layer to layer, and `"out"` that of δ.
    """

    def __init__(self, fan: str = "in") -> None:
        self.fan = checks.one_of("fan", fan, ("in", "out"))

    def __call__(self, shape: Shape, rng: np.random.Generator) -> Array:
        return Normal(math.sqrt(2 / _fan(shape, self.fan)))(shape, rng)


def _fan(shape: Shape, side: str) -> int:
    """How many weights feed one output ("in"), or leave one input ("out")."""
    return math.prod(shape[1:] if side == "in" else shape[:-1])


BY_NAME = {"glorot": Glorot(), "he": He(), "lecun": LeCun(), "zeros": Constant(0)}


def check(name: str, init: Init) -> Init:
    """`init`, if it is a function, an `Initializer` or one of the names in `BY_NAME`."""
    if isinstance(init, type):
        checks.instance(name, init, Initializer, "He()")
    return init if callable(init) else checks.one_of(name, init, BY_NAME)


def draw(init: Init, shape: Shape, rng: np.random.Generator) -> Array:
    """The values that `init` gives for this shape, checked."""
    values = np.asarray((BY_NAME[init] if isinstance(init, str) else init)(shape, rng))
    if values.shape != shape:
        raise ValueError(f"its initialiser gave shape {values.shape} when asked for {shape}")
    if not np.isfinite(values).all():
        raise ValueError("its initialiser gave values that are not finite")
    return values
