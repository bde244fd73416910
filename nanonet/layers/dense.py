"""The fully connected layer, and the reshaping that lets images reach it."""

from __future__ import annotations

import numpy as np

from nanonet import checks, initializers
from nanonet.backend import Array, Shape
from nanonet.initializers import Init
from nanonet.kernels import dot, sample_sum

from .base import Gradients, Layer, Saved
from .run import Run


class Dense(Layer):
    """A fully connected layer: z = w a + b, where w[j, k] joins input k to unit j.

    `init` and `bias_init` are "glorot", "he", "lecun", "zeros", one of `initializers`, or a
    function `(shape, rng)`.
    """

    batching = "rows"
    drawn_by = ("init", "bias_init")
    w: Array  # (units, inputs)
    b: Array  # (units,)

    def __init__(
        self, units: int, bias: bool = True, init: Init = "glorot", bias_init: Init = "zeros"
    ) -> None:
        self.units = checks.whole("units", units)
        self.bias = bool(checks.one_of("bias", bias, (True, False)))
        self.init = initializers.check("init", init)
        self.bias_init = initializers.check("bias_init", bias_init)

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        z = dot(a, self.w.T)
        return z + self.b if self.bias else z, Saved(a=a)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        gradients = {"w": dot(delta.T, saved.a)}  # ∂C/∂w_jk = a_k δ_j, summed over the samples
        if self.bias:
            gradients["b"] = sample_sum(delta)  # ∂C/∂b_j = δ_j
        # wᵀδ. The activation below applies ⊙ φ′(z), which completes its δ.
        return dot(delta, self.w) if run.needs_input_gradient else None, gradients

    def initial_parameters(self, shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        if len(shape) != 1:
            raise ValueError("it needs a vector. Put Flatten() before it.")
        parameters = {"w": initializers.draw(self.init, (self.units, *shape), rng)}
        if self.bias:
            parameters["b"] = initializers.draw(self.bias_init, (self.units,), rng)
        return parameters

    def multiply_adds(self) -> int:
        return int(self.w.size)


class Flatten(Layer):
    """Each sample as one vector. The error goes back in the shape that the input had."""

    batching = "rows"

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        return a.reshape(len(a), -1), Saved(shape=a.shape)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta.reshape(saved.shape), {}
