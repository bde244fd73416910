"""Layers that disturb their input in training, against overfitting, and do nothing otherwise."""

from nanonet import checks
from nanonet.backend import Array

from .base import Gradients, Layer, Saved
from .run import Run


class Dropout(Layer):
    """Zero each value with probability `rate`, and scale up the rest to keep the mean."""

    batching = "rows"

    def __init__(self, rate: float) -> None:
        self.rate = checks.fraction("rate", rate)

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        if not run.training:
            return a, Saved(mask=1)
        mask = (run.uniform(a) >= self.rate) * a.dtype.type(1 / (1 - self.rate))
        return a * mask, Saved(mask=mask)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta * saved.mask, {}  # a dropped unit had no effect, so it gets no error


class GaussianNoise(Layer):
    """Add normal noise with standard deviation `std`."""

    batching = "rows"

    def __init__(self, std: float) -> None:
        self.std = checks.number("std", std, least=0)

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        return a + self.std * run.normal(a) if run.training else a, Saved()

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta, {}  # the noise does not depend on a
