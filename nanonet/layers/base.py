"""What every layer has in common."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType, SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from nanonet.backend import Array, Shape, array_module, to_host
from nanonet.settings import Configurable, is_built_in

from . import building
from .run import Run

Gradients: TypeAlias = dict[str, Array]
Batches: TypeAlias = Callable[[], Iterator[Array]]


class Saved(SimpleNamespace):
    """What `forward` hands to `backward`: `Saved(a=a)`, read as `saved.a`."""


class Layer(Configurable):
    """A subclass writes `forward` and `backward`, and `initial_parameters` if it has any.

    A layer keeps nothing from a call, and changes no array that it is given. Samples are rows;
    a `shape` is that of one sample.
    """

    # How a batch may be divided. "rows": each row is treated by itself. "group": rows meet, but
    # only through run.group.sum. "whole": unknown, so by default the batch stays in one piece.
    batching: Literal["rows", "group", "whole"] = "whole"

    drawn_by: tuple[str, ...] = ()  # the settings that only draw starting values

    # Set when the layer is built.
    path = ""  # its place in the model: "3", or "3.layers.0" inside another layer
    input_shape: Shape = ()
    output_shape: Shape = ()
    parameter_names: tuple[str, ...] = ()
    statistic_names: tuple[str, ...] = ()
    shadowed: Mapping[str, Any] = MappingProxyType({})  # settings whose names those arrays took
    frozen = False  # true while none of its parameters train

    def initial_parameters(self, shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        """Starting values by name. Each becomes an attribute, and a view into θ."""
        return {}

    def initial_statistics(self, shape: Shape) -> dict[str, Array]:
        """Likewise for values that are measured rather than trained."""
        return {}

    def forward(self, a: Array, run: Run, /) -> tuple[Array, Saved]:
        """The output, and a record of what `backward` needs."""
        raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, a, run).")

    def backward(self, saved: Saved, delta: Array, run: Run, /) -> tuple[Array, Gradients]:
        """From delta = ∂C/∂output: ∂C/∂input, and ∂C/∂parameter by name."""
        raise NotImplementedError(
            f"{type(self).__name__} needs a method backward(self, saved, delta, run)."
        )

    def learn(self, inputs: Batches, targets: Batches) -> None:
        """Measure the training rows, once, before training. Most layers have no need to."""
        for child in self.children().values():
            child.learn(functools.partial(building.inputs_of, child, self, inputs), targets)

    def multiply_adds(self) -> int:
        """The products with weights in one sample's forward pass."""
        return sum(child.multiply_adds() for child in self.children().values())

    def build(self, shape: Shape, rng: np.random.Generator) -> Shape:
        """Make the parameters for inputs of `shape`, and return the shape of the output."""
        inside = [id(layer) for _, layer in self.walk()]
        if len(set(inside)) < len(inside):
            raise ValueError(f"{self.title} holds one layer under two names. Hold it under one.")
        try:
            building.make_arrays(self, shape, rng)
            result = building.try_one_sample(self, shape, rng)
        except ValueError as error:
            raise ValueError(
                f"{self.title} cannot take samples of shape {shape}: {error}"
            ) from error
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError(f"{self.title} must return a pair from forward: (output, Saved(...)).")
        self.input_shape, self.output_shape = shape, tuple(result[0].shape[1:])
        return self.output_shape

    @property
    def title(self) -> str:
        """How messages refer to this layer."""
        return f"Layer {self.path}, {self!r}," if self.path else repr(self)

    def children(self) -> dict[str, Layer]:
        """The layers directly inside this one: as attributes, or in a list, tuple or dict."""
        found: dict[str, Layer] = {}
        for name, value in vars(self).items():
            if isinstance(value, list | tuple | dict):
                items = value.items() if isinstance(value, dict) else enumerate(value)
                found |= {f"{name}.{key}": each for key, each in items if isinstance(each, Layer)}
            elif isinstance(value, Layer):
                found[name] = value
        return found

    def walk(self, path: str = "") -> Iterator[tuple[str, Layer]]:
        """This layer and all those inside it, with their paths."""
        yield path, self
        for name, child in self.children().items():
            yield from child.walk(join(path, name))

    def settings(self) -> dict[str, Any]:
        built = {*self.parameter_names, *self.statistic_names, *_SET_BY_BUILD}
        settings = {name: value for name, value in super().settings().items() if name not in built}
        for name in self.drawn_by:
            if callable(settings.get(name)) and not is_built_in(type(settings[name])):
                settings[name] = "zeros"  # its work is done, so loading should not ask for it
        return settings | dict(self.shadowed)

    if not TYPE_CHECKING:  # or any misspelt attribute would pass the type checker

        def __setattr__(self, name: str, value: Any) -> None:
            if name in self.parameter_names or name in self.statistic_names:
                assign(getattr(self, name), value, name)  # keeps it a view into θ
            else:
                super().__setattr__(name, value)


_SET_BY_BUILD = Layer.__annotations__.keys() - {"batching", "drawn_by"} | {"path", "frozen"}


def checked_backward(layer: Layer, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
    result: Any = layer.backward(saved, delta, run)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
        raise TypeError(
            f"{layer.title} must return a pair from backward: the error below, and a "
            "dict of its parameters' gradients, which is {} if it has none."
        )
    return result


def channels_of(shape: Shape) -> int:
    """The features of a vector or the channels of an image, where (H, W) is one channel."""
    return 1 if len(shape) == 2 else shape[-1]


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def assign(target: Array, value: Any, name: str) -> None:
    """Copy `value`, one number or an array of the same shape, into `target`."""
    value = array_module(target).asarray(to_host(value), target.dtype)
    if value.ndim and value.shape != target.shape:
        raise ValueError(f"{name} has shape {target.shape}; got shape {value.shape}.")
    target[...] = value
