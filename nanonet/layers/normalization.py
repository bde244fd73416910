"""Normalisation: x̂ = (a − μ) / σ, then z = γ x̂ + β with γ and β learnt.

μ and σ depend on every value that they were measured on, which adds two terms to the error.
With g = γ δ, and means taken over those same values:

    ∂C/∂a = (g − mean(g) − x̂ mean(g x̂)) / σ        ∂C/∂γ = Σ δ x̂        ∂C/∂β = Σ δ
"""

from __future__ import annotations

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape, formula
from nanonet.kernels import channel_dot, channel_sum

from .base import Gradients, Layer, Saved, channels_of
from .run import Run


class BatchNorm(Layer):
    """Normalises each feature, or each channel of an image, over the whole batch.

    Predictions use running means of μ and σ², in which the latest batch weighs `momentum`.
    So does training while the layer is frozen.
    """

    batching = "group"
    gamma: Array
    beta: Array
    mean: Array
    variance: Array
    batches: Array

    def __init__(self, momentum: float = 0.1, eps: float = 1e-5) -> None:
        self.momentum = checks.number("momentum", momentum, least=0, most=1)
        self.eps = checks.positive("eps", eps)

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        channels = len(self.gamma)
        n = (run.batch_size or len(a)) * a[0].size // channels  # values behind each mean
        from_batch = run.training and not self.frozen
        if from_batch:
            mean = run.group.sum(channel_sum(a, channels)) / n
            centred = subtract(a, mean)
            variance = run.group.sum(channel_dot(centred, centred, channels)) / n
            self._report(mean, variance, n, run)
        else:
            centred, variance = subtract(a, self.mean), self.variance
        sigma = run.xp.sqrt(variance + self.eps)
        # x̂ = centred / σ is never stored: dividing the short vector γ instead saves a pass.
        z = scale_and_shift(centred, self.gamma / sigma, self.beta)
        return z, Saved(centred=centred, sigma=sigma, n=n, from_batch=from_batch)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        centred, sigma, channels = saved.centred, saved.sigma, len(self.gamma)
        dbeta = channel_sum(delta, channels)  # Σ δ
        dgamma = channel_dot(delta, centred, channels) / sigma  # Σ δ x̂
        gradients = {"gamma": dgamma, "beta": dbeta}
        if not saved.from_batch:  # μ and σ are constants
            return delta * (self.gamma / sigma), gradients
        means = run.group.sum(run.xp.stack([dbeta, dgamma])) / saved.n  # of δ and of δ x̂
        return error_below(
            delta, centred, means[0], means[1] / sigma, self.gamma / sigma
        ), gradients

    def _report(self, mean: Array, variance: Array, n: int, run: Run) -> None:
        if n == 1:
            raise ValueError(
                f"{self.title} cannot train on one sample at a time. Use a larger batch."
            )
        # The first batches are simply averaged, so the starting values leave no trace.
        weight = run.xp.maximum(1 / (self.batches + 1), self.momentum)
        run.report(
            self,
            mean=self.mean + weight * (mean - self.mean),
            variance=self.variance + weight * (variance * (n / (n - 1)) - self.variance),
            batches=self.batches + 1,
        )

    def initial_parameters(self, shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"gamma": np.ones(channels_of(shape)), "beta": np.zeros(channels_of(shape))}

    def initial_statistics(self, shape: Shape) -> dict[str, Array]:
        channels = channels_of(shape)
        return {"mean": np.zeros(channels), "variance": np.ones(channels), "batches": np.zeros(())}


@formula
def subtract(a: Array, mean: Array) -> Array:
    return a - mean


@formula
def scale_and_shift(centred: Array, scale: Array, beta: Array) -> Array:
    return centred * scale + beta


@formula
def error_below(
    delta: Array, centred: Array, mean_delta: Array, slope: Array, scale: Array
) -> Array:
    """(δ − mean(δ) − x̂ mean(δ x̂)) γ / σ"""
    return (delta - (centred * slope + mean_delta)) * scale


class LayerNorm(Layer):
    """Normalises each sample by itself, over the last axis: its features, or a pixel's channels."""

    batching = "rows"
    gamma: Array
    beta: Array

    def __init__(self, eps: float = 1e-5) -> None:
        self.eps = checks.positive("eps", eps)

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        centred = a - _mean(a)
        sigma = run.xp.sqrt(_mean(centred**2) + self.eps)
        x_hat = centred / sigma
        return scale_and_shift(x_hat, self.gamma, self.beta), Saved(x_hat=x_hat, sigma=sigma)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        x_hat, g, size = saved.x_hat, self.gamma * delta, len(self.gamma)
        gradients = {"gamma": channel_dot(delta, x_hat, size), "beta": channel_sum(delta, size)}
        return (g - _mean(g) - x_hat * _mean(g * x_hat)) / saved.sigma, gradients

    def initial_parameters(self, shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        if shape[-1] == 1:
            raise ValueError("one value normalised by itself is always 0. Use BatchNorm.")
        return {"gamma": np.ones(shape[-1]), "beta": np.zeros(shape[-1])}


def _mean(values: Array) -> Array:
    return values.mean(axis=-1, keepdims=True)
