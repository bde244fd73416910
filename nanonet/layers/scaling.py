"""Fixed changes of units, measured on the training rows."""

import numpy as np

from nanonet.backend import Array, Shape, formula, to_host

from .base import Batches, Gradients, Layer, Saved, channels_of
from .run import Run


@formula
def standard_scores(values: Array, mean: Array, std: Array) -> Array:
    return (values - mean) / std


class Scaling(Layer):
    """A mean and a standard deviation for each feature, or for each channel of an image."""

    batching = "rows"
    mean: Array
    std: Array
    count: Array  # of the values behind each mean; 0 until they are measured

    def initial_statistics(self, shape: Shape) -> dict[str, Array]:
        channels = channels_of(shape)
        return {"mean": np.zeros(channels), "std": np.ones(channels), "count": np.zeros(())}

    def standardize(self, values: Array) -> Array:
        return standard_scores(values, self.mean, self.std)

    def _measure(self, batches: Batches) -> None:
        if self.count:
            return
        count, total, squares, origin = 0, 0.0, 0.0, None
        for batch in batches():
            values = to_host(batch).reshape(-1, len(self.mean)).astype(np.float64)
            if origin is None:
                origin = values[0].copy()  # sums around a real value lose no digits to a large mean
            values -= origin
            count += len(values)
            total += np.einsum("ij->j", values)
            squares += np.einsum("ij,ij->j", values, values)
        std = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        self.mean = origin + np.divide(total, count)
        self.std = np.where(std.astype(self.std.dtype) > 0, std, 1)  # a constant is only centred
        self.count = count


class Standardize(Scaling):
    """(a − mean) / std, so that every input has mean 0 and variance 1 on the training rows."""

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        return self.standardize(a), Saved()

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta / self.std, {}

    def learn(self, inputs: Batches, targets: Batches) -> None:
        self._measure(inputs)


class Unstandardize(Scaling):
    """A last layer, a · std + mean, with the mean and deviation of the training targets.

    The model takes its cost before this layer, against standardised targets. One learning rate
    then suits targets of any size.
    """

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        return a * self.std + self.mean, Saved()

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        return delta * self.std, {}

    def learn(self, inputs: Batches, targets: Batches) -> None:
        self._measure(targets)
