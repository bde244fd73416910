"""Layers, a loss and θ: one forward pass and one backward pass."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape, device_module, to_host
from nanonet.layers import (
    Activation,
    Dropout,
    Flatten,
    GaussianNoise,
    Layer,
    Run,
    Sequential,
    Unstandardize,
)
from nanonet.layers.base import Gradients, assign
from nanonet.losses import LogitLoss, Loss
from nanonet.settings import is_built_in
from nanonet.text import listing


class Weights(NamedTuple):
    """A copy of all that a network has learnt."""

    theta: Array
    statistics: Array


class Network:
    """`body` ends where the loss begins. `head` is the last layer if the loss is joined with it."""

    theta: Array
    statistics: Array

    def __init__(
        self, layers: Iterable[Layer] | Layer, loss: Loss, dtype: Any, device: str
    ) -> None:
        self.chain = Sequential(layers)
        self.loss = copy.deepcopy(checks.instance("loss", loss, Loss, "CrossEntropy()"))
        self.dtype = np.dtype(checks.one_of("dtype", np.dtype(dtype).name, ("float32", "float64")))
        self.device, self.xp = device, device_module(device)
        self.head = _join_head(self.chain, self.loss)
        self.frozen: frozenset[str] = frozenset()
        self.built = False

    def backpropagate(
        self, x: Array, y: Array, weights: Array, run: Run
    ) -> tuple[Array, Gradients]:
        """The body's output, and the gradient of C = (1/N) Σ weight · cost for every parameter."""
        output, saved = self.body.forward(x, run)
        delta = self.loss.gradient(output, y)
        if weights is not None:
            delta = delta * weights.reshape(-1, *[1] * (delta.ndim - 1))
        count = run.batch_size or len(x)
        _, gradients = self.body.backward(saved, delta / count if count > 1 else delta, run)
        return output, gradients

    def costs(self, output: Array, y: Array) -> Array:
        """Each sample's cost, from the body's output."""
        costs = self.loss.cost(output, y)
        if np.shape(costs) != (len(y),):
            raise ValueError(
                f"{type(self.loss).__name__}.cost must give one cost a sample, "
                f"shape ({len(y)},); it gave shape {np.shape(costs)}."
            )
        return costs

    def finish(self, output: Array) -> Array:
        """a^L, from the body's output."""
        return self.head.forward(output, Run(xp=self.xp))[0] if self.head else output

    def as_batch(self, array: Array) -> Array:
        """`array` on the network's device and in its type."""
        return self.xp.ascontiguousarray(self.xp.asarray(array, self.dtype))

    def loss_targets(self, y: Array) -> Array:
        """Host targets as the loss takes them."""
        y = self.as_batch(y)
        return self.head.standardize(y) if isinstance(self.head, Unstandardize) else y

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The range of the outputs, if the last activation has one."""
        return getattr(_last_active(self.chain), "bounds", None)

    def build(self, shape: Shape, rng: np.random.Generator) -> None:
        for path, layer in self.chain.walk():
            layer.path = path
        self.chain.build(shape, rng)
        self.body = self.chain.without_last_leaf() if self.head else self.chain
        self.layers = [layer for _, layer in self.chain.walk()]
        self.is_built_in = all(is_built_in(type(layer)) for layer in self.layers)
        # The values in the largest array of one sample's pass, which sizes blocks of samples.
        self.width = max(math.prod(s) for e in self.layers for s in (e.input_shape, e.output_shape))
        self.multiply_adds = self.chain.multiply_adds()
        self.built = True
        self.place(self.device, self.dtype)
        self.largest_parameter = max((each.size for each in self.parameters.values()), default=0)
        self.set_frozen(frozenset())

    def place(self, device: str, dtype: Any) -> None:
        """Gather the layers' arrays into θ and the statistics, and leave views in their place."""
        self.xp, self.device, self.dtype = device_module(device), device, np.dtype(dtype)
        self.idle_passes = defaultdict[type, list[Any]](list)  # kept for their replays
        if self.built:
            self.theta, self.parameters = self._pack("parameter_names")
            self.statistics, self.named_statistics = self._pack("statistic_names")

    def _pack(self, kind: str) -> tuple[Array, Views]:
        owners = [(layer, name) for layer in self.layers for name in getattr(layer, kind)]
        arrays = {f"{layer.path}.{name}": to_host(vars(layer)[name]) for layer, name in owners}
        flat = np.concatenate([np.zeros(0), *(array.ravel() for array in arrays.values())])
        vector = self.xp.asarray(flat, self.dtype)
        views = Views(vector, {name: array.shape for name, array in arrays.items()})
        for (layer, name), view in zip(owners, views.values(), strict=True):
            vars(layer)[name] = view
        return vector, views

    def twin(self, convert: Callable[[Array], Array]) -> Network:
        """A copy for one pass, whose layers hold `convert(array)` in place of each array."""
        arrays = (*self.parameters.values(), *self.named_statistics.values())
        body, head = copy.deepcopy((self.body, self.head), {id(a): convert(a) for a in arrays})
        twin = object.__new__(Network)
        vars(twin).update(vars(self), body=body, head=head, statistics=convert(self.statistics))
        return twin

    def set_frozen(self, names: frozenset[str]) -> None:
        """Hold these parameters and statistics still."""
        self.frozen = names
        for layer in self.layers:
            own = layer.parameter_names or layer.statistic_names
            layer.frozen = bool(own) and all(f"{layer.path}.{name}" in names for name in own)

    def names_under(self, paths: Iterable[str | int] | str | int) -> frozenset[str]:
        """The arrays that these names select: "0.w" is one, and "0" is all of layer 0's."""
        names = [*self.parameters, *self.named_statistics]
        selected = set()
        for path in [paths] if isinstance(paths, str | int) else paths:
            found = {name for name in names if f"{name}.".startswith(f"{path}.")}
            if not found:
                raise ValueError(f"No parameter is named {path!r}. They are {listing(names)}.")
            selected |= found
        return frozenset(selected)

    def snapshot(self) -> Weights:
        return Weights(self.theta.copy(), self.statistics.copy())

    def restore(self, weights: Weights) -> None:
        self.theta[...] = self.xp.asarray(weights.theta)
        self.statistics[...] = self.xp.asarray(weights.statistics)

    def __getstate__(self) -> dict[str, Any]:
        # A copied view would no longer point into θ, so both are made again from the layers.
        remade = ("xp", "theta", "statistics", "parameters", "named_statistics", "idle_passes")
        return {name: value for name, value in vars(self).items() if name not in remade}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.place(self.device, self.dtype)


class Views(Mapping[str, Array]):
    """Named arrays that lie end to end in one vector. Assigning to one writes into the vector."""

    def __init__(self, vector: Array, shapes: Mapping[str, Shape]) -> None:
        self.spans: dict[str, slice] = {}
        self.arrays: dict[str, Array] = {}
        start = 0
        for name, shape in shapes.items():
            span = self.spans[name] = slice(start, start + math.prod(shape))
            self.arrays[name] = vector[span].reshape(shape)
            start = span.stop

    def over(self, vector: Array) -> Views:
        """The same layout in another vector."""
        return Views(vector, {name: array.shape for name, array in self.items()})

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __setitem__(self, name: str, value: Any) -> None:
        assign(self[name], value, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)

    def __repr__(self) -> str:
        return repr(self.arrays)


def _last_active(chain: Sequential) -> Layer | None:
    """The last layer that changes any value when predicting."""
    passive = Dropout | Flatten | GaussianNoise
    return next((each for each in chain.leaves()[::-1] if not isinstance(each, passive)), None)


def _join_head(chain: Sequential, loss: Loss) -> Layer | None:
    """Find the last layer if the loss must take over from it, and add it if it is left out."""
    leaves, last = chain.leaves(), _last_active(chain)
    if not leaves:
        raise ValueError("A model needs at least one layer.")
    if any(isinstance(each, Unstandardize) and each is not leaves[-1] for _, each in chain.walk()):
        raise ValueError("Unstandardize must be the last layer.")
    if not isinstance(loss, LogitLoss):
        return last if isinstance(last, Unstandardize) else None
    wanted = loss.activation.__name__
    if not isinstance(last, Activation | Unstandardize):
        chain.layers.append(loss.activation())
    elif type(last) is not loss.activation:
        raise ValueError(
            f"{type(loss).__name__} needs the probabilities of a {wanted}, but the network ends in "
            f"{last!r}. End it with {wanted}(), or use Quadratic() as the loss."
        )
    elif len(leaves) > 1 and type(leaves[-2]) is loss.activation:
        raise ValueError(f"The network ends in {wanted}() twice. Leave one out.")
    elif last is not leaves[-1]:
        raise ValueError(f"With {type(loss).__name__}, {wanted}() must come after {leaves[-1]!r}.")
    return chain.leaves()[-1]
