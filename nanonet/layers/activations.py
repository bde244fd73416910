"""Activations: a = φ(z) going forward, and δ = ∂C/∂a ⊙ φ′(z) coming back."""

import math

import numpy as np

from nanonet import checks
from nanonet.backend import Array, array_module, formula
from nanonet.kernels import row_max, row_sum

from .base import Gradients, Layer, Saved
from .run import Run


class Activation(Layer):
    batching = "rows"
    bounds: tuple[float, float] | None = None  # as a last layer: the targets for "no" and "yes"


def sigmoid(z: Array) -> Array:
    with np.errstate(over="ignore"):  # where e^−z overflows, 1/∞ = 0 is the right answer
        return 1 / (1 + array_module(z).exp(-z))


def softmax(z: Array) -> Array:
    e = array_module(z).exp(z - row_max(z))  # the shift cancels in the ratio
    return e / row_sum(e)


class Sigmoid(Activation):
    """σ(z) = 1 / (1 + e^−z), the logistic function."""

    bounds = (0.0, 1.0)

    def forward(self, z: Array, run: Run) -> tuple[Array, Saved]:
        a = sigmoid(z)
        return a, Saved(a=a)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta * saved.a * (1 - saved.a), {}  # φ′ = a (1 − a)


class BipolarSigmoid(Activation):
    """φ(z) = 2 / (1 + e^−z) − 1, which equals tanh(z / 2)."""

    bounds = (-1.0, 1.0)

    def forward(self, z: Array, run: Run) -> tuple[Array, Saved]:
        a = run.xp.tanh(z / 2)
        return a, Saved(a=a)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta * (1 - saved.a**2) / 2, {}  # φ′ = (1 − a²) / 2


class Tanh(Activation):
    """φ(z) = tanh z"""

    bounds = (-1.0, 1.0)

    def forward(self, z: Array, run: Run) -> tuple[Array, Saved]:
        a = run.xp.tanh(z)
        return a, Saved(a=a)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta * (1 - saved.a**2), {}  # φ′ = 1 − a²


class ReLU(Activation):
    """φ(z) = max(z, 0)"""

    def forward(self, z: Array, run: Run) -> tuple[Array, Saved]:
        a = relu(z)
        return a, Saved(a=a)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return where_positive(delta, saved.a), {}  # φ′ = 1 where z > 0, and 0 elsewhere


@formula
def relu(z: Array) -> Array:
    return array_module(z).maximum(z, 0)


@formula
def where_positive(delta: Array, a: Array) -> Array:
    return delta * (a > 0)


class LeakyReLU(Activation):
    """φ(z) = z where z > 0, and slope · z elsewhere."""

    def __init__(self, slope: float = 0.01) -> None:
        self.slope = checks.number("slope", slope)

    def forward(self, z: Array, run: Run) -> tuple[Array, Saved]:
        phi_prime = (z > 0) + (z <= 0) * z.dtype.type(self.slope)
        return z * phi_prime, Saved(phi_prime=phi_prime)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta * saved.phi_prime, {}


class GELU(Activation):
    """φ(z) = z (1 + tanh u) / 2 with u = √(2/π) (z + 0.044715 z³): the usual form of z Φ(z)."""

    C1 = math.sqrt(2 / math.pi)
    C3 = 0.044715 * C1

    def forward(self, z: Array, run: Run) -> tuple[Array, Saved]:
        tanh_u = run.xp.tanh(z * (self.C1 + self.C3 * z**2))
        return z * (1 + tanh_u) / 2, Saved(z=z, tanh_u=tanh_u)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        z, tanh_u = saved.z, saved.tanh_u
        du_dz = self.C1 + 3 * self.C3 * z**2
        return delta * (1 + tanh_u + z * (1 - tanh_u**2) * du_dz) / 2, {}  # the product rule


class Softmax(Activation):
    """a_j = e^(z_j) / Σ_k e^(z_k), over the last axis."""

    bounds = (0.0, 1.0)

    def forward(self, z: Array, run: Run) -> tuple[Array, Saved]:
        if z.shape[-1] == 1:
            raise ValueError(
                "the softmax of one value is always 1. Use Sigmoid with BinaryCrossEntropy, "
                "or one output for each class."
            )
        a = softmax(z)
        return a, Saved(a=a)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        # Every a_j depends on every z_k, by ∂a_j/∂z_k = a_j ([j = k] − a_k), so ⊙ becomes a sum.
        a = saved.a
        return a * (delta - row_sum(delta * a)), {}
