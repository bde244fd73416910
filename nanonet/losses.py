"""Costs, each with its gradient: where backpropagation starts.

    δ^L = ∇_a C ⊙ φ′(z^L)

Most losses give ∇_a C, and the last activation applies φ′. In a cross-entropy φ′ cancels, so
those take z^L and give δ^L = a − y directly.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array, array_module, to_host
from nanonet.labels import as_weights, class_weights
from nanonet.layers import Activation, Sigmoid, Softmax
from nanonet.layers.activations import sigmoid, softmax
from nanonet.settings import Configurable


class Loss(Configurable):
    """A subclass writes `cost` and `gradient`. Outputs and targets have the same shape."""

    def cost(self, a: Array, y: Array, /) -> Array:
        """The cost of each sample: shape (N,)."""
        raise NotImplementedError(f"{type(self).__name__} needs a method cost(self, a, y).")

    def gradient(self, a: Array, y: Array, /) -> Array:
        """The derivative of each sample's cost by its outputs: the shape of `a`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method gradient(self, a, y).")

    def __call__(self, outputs: Any, targets: Any, sample_weight: Any = None) -> float:
        """The mean cost over the samples."""
        a, y = (np.atleast_1d(to_host(each)).astype(np.float64) for each in (outputs, targets))
        columns = [each[:, None] if each.ndim == 1 else each for each in (a, y)]
        if columns[0].shape != columns[1].shape:
            raise ValueError(f"The outputs have shape {a.shape} but the targets {y.shape}.")
        self._check(*columns)
        weights = 1 if sample_weight is None else as_weights(sample_weight, len(a))
        return float(np.mean(weights * self.cost(*columns)))

    def _check(self, a: Array, y: Array, /) -> None:
        """Refuse arrays whose cost would mean nothing. A model checks its data by itself."""


class Quadratic(Loss):
    """C = ½ ‖a − y‖²"""

    def cost(self, a: Array, y: Array) -> Array:
        return _sum_per_sample((a - y) ** 2) / 2

    def gradient(self, a: Array, y: Array) -> Array:
        return a - y


class MeanSquaredError(Loss):
    """C = the mean of (a − y)² over the outputs"""

    def cost(self, a: Array, y: Array) -> Array:
        return _sum_per_sample((a - y) ** 2) / a[0].size

    def gradient(self, a: Array, y: Array) -> Array:
        return 2 / a[0].size * (a - y)


class Huber(Loss):
    """½ (a − y)² up to an error of `delta` and linear beyond, averaged over the outputs."""

    def __init__(self, delta: float = 1.0) -> None:
        self.delta = checks.positive("delta", delta)

    def cost(self, a: Array, y: Array) -> Array:
        slope = (a - y).clip(-self.delta, self.delta)
        return _sum_per_sample(slope * (a - y - slope / 2)) / a[0].size

    def gradient(self, a: Array, y: Array) -> Array:
        return (a - y).clip(-self.delta, self.delta) / a[0].size


class LogitLoss(Loss):
    """A cross-entropy. It includes the last `activation`, so it takes z rather than a.

    `class_weight` multiplies each sample's cost by the weight of its class: a mapping from
    labels, or a list in the order of the classes. `label_smoothing` moves that share of each
    target to an even spread over the classes.
    """

    activation: type[Activation]
    classes: Sequence[Any] = ()  # on a model's own copy: the order of its `class_weight`

    def __init__(
        self,
        class_weight: Mapping[Any, float] | Sequence[float] | None = None,
        label_smoothing: float = 0,
    ) -> None:
        if class_weight is not None:
            by_label = hasattr(class_weight, "items")  # a pandas Series too
            class_weight = dict(class_weight.items()) if by_label else tuple(class_weight)  # type: ignore[union-attr]
        self.class_weight = class_weight
        self.label_smoothing = checks.fraction("label_smoothing", label_smoothing)

    def _check(self, z: Array, y: Array) -> None:
        if y.min() < 0 or y.max() > 1:
            raise ValueError(f"The targets of {type(self).__name__} must be from 0 to 1.")

    def _smooth(self, y: Array, classes: int) -> Array:
        if not self.label_smoothing:
            return y
        return (1 - self.label_smoothing) * y + self.label_smoothing / classes

    def _weigh(self, values: Array, y: Array) -> Array:
        """Multiply each row by its class's weight; a soft label mixes the weights."""
        if self.class_weight is None:
            return values
        weights = class_weights(self.class_weight, range(max(y.shape[1], 2)), "class_weight")
        if y.shape[1] == 1:
            return values * (weights[0] * (1 - y) + weights[1] * y)
        return values * (y * array_module(y).asarray(weights, y.dtype)).sum(axis=1, keepdims=True)


class BinaryCrossEntropy(LogitLoss):
    """C = −Σ [y ln a + (1 − y) ln(1 − a)] with a = σ(z), summed over the outputs."""

    activation = Sigmoid

    def cost(self, z: Array, y: Array) -> Array:
        xp, t = array_module(z), self._smooth(y, 2)
        # −ln σ(z) = ln(1 + e^−z), which stays finite where a itself rounds to 0 or 1.
        costs = t * xp.logaddexp(0, -z) + (1 - t) * xp.logaddexp(0, z)
        return _sum_per_sample(self._weigh(costs, y))

    def gradient(self, z: Array, y: Array) -> Array:
        return self._weigh(sigmoid(z) - self._smooth(y, 2), y)  # δ^L = a − y


class CrossEntropy(LogitLoss):
    """C = −Σ y ln a with a = softmax(z). Each row of y sums to 1."""

    activation = Softmax

    def cost(self, z: Array, y: Array) -> Array:
        xp = array_module(z)
        z = z - z.max(axis=1, keepdims=True)
        log_a = z - xp.log(xp.exp(z).sum(axis=1, keepdims=True))
        return _sum_per_sample(self._weigh(-self._smooth(y, y.shape[1]) * log_a, y))

    def gradient(self, z: Array, y: Array) -> Array:
        return self._weigh(softmax(z) - self._smooth(y, y.shape[1]), y)  # δ^L = a − y

    def _check(self, z: Array, y: Array) -> None:
        if z.ndim != 2 or z.shape[1] == 1:  # the softmax of one logit is 1, at a cost of 0
            raise ValueError("CrossEntropy needs a row of logits a sample, one for each class.")
        super()._check(z, y)


def _sum_per_sample(values: Array) -> Array:
    return values.reshape(len(values), -1).sum(axis=1)
