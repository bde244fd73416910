"""Convolution: a dense layer that sees one patch at a time, with the same weights everywhere."""

from __future__ import annotations

import math

import numpy as np

from nanonet import checks, initializers, kernels
from nanonet.backend import Array, Shape
from nanonet.initializers import Init

from .base import Gradients, Saved
from .run import Run
from .sliding import Size, Sliding, as_images, check_size, pair


class Conv2D(Sliding):
    """z[y, x, k] = b[k] + Σ_ijc w[k, i, j, c] a[y + i, x + j, c]

    With a stride s, a dilation d and padding p, the pixel read is a[s y + d i − p, s x + d j − p],
    and is 0 outside the image. `padding` is a number, a pair, "valid" (none) or "same" (as much
    as gives ⌈size / stride⌉ outputs).
    """

    drawn_by = ("init",)
    w: Array  # (filters, height, width, input channels)
    b: Array  # (filters,)

    def __init__(
        self,
        filters: int,
        size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        bias: bool = True,
        init: Init = "glorot",
    ) -> None:
        super().__init__(size, stride, padding)
        self.filters = checks.whole("filters", filters)
        self.dilation = check_size("dilation", dilation)
        self.bias = bool(checks.one_of("bias", bias, (True, False)))
        self.init = initializers.check("init", init)

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        z = kernels.correlate(as_images(a), self.w, self.window(a.shape[1:]))
        return kernels.add(z, self.b) if self.bias else z, Saved(a=a)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        # A weight is used at every position, so its gradient adds up Dense's a δ over them all:
        #     ∂C/∂w[k, i, j, c] = Σ_yx a[y + i, x + j, c] δ[y, x, k]
        # A pixel lies in several patches, so its error adds up Dense's wᵀδ from each of them:
        #     ∂C/∂a[y, x, c] = Σ_ijk w[k, i, j, c] δ[y − i, x − j, k]
        a, window = saved.a, self.window(saved.a.shape[1:])
        da, dw = kernels.correlate_gradients(
            as_images(a), self.w, delta, window, run.needs_input_gradient
        )
        gradients = {"w": dw}
        if self.bias:
            gradients["b"] = kernels.channel_sum(delta, self.filters)  # ∂C/∂b[k] = Σ_yx δ[y, x, k]
        return None if da is None else da.reshape(a.shape), gradients

    def initial_parameters(self, shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        self.window(shape)
        w = initializers.draw(
            self.init, (self.filters, *pair(self.size), math.prod(shape[2:])), rng
        )
        return {"w": w, "b": np.zeros(self.filters)} if self.bias else {"w": w}

    def multiply_adds(self) -> int:
        return int(self.w.size) * self.window(self.input_shape).stops
