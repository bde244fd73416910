"""Loading training batches through the transforms in `fit(augment=...)`."""

import functools

import numpy as np

from nanonet.augment import Transform
from nanonet.augment.pipeline import Pipeline
from nanonet.backend import Array, random, to_host
from nanonet.data.inputs import chunks
from nanonet.data.samples import Samples
from nanonet.state import State


class Augmenter:
    """Transforms whole batches before workers share them, so their number changes nothing."""

    def __init__(self, state: State, transforms: list[Transform], train: Samples) -> None:
        self.state, self.train = state, train
        self.pipeline = Pipeline(transforms, train.x, functools.cache(self._mean_color))
        movers = [each for each in self.pipeline.chain.walk() if each.moves_pixels]
        if movers and train.y.ndim > 2:
            raise ValueError(
                f"{type(movers[0]).__name__} moves the pixels of x, but y holds images too, "
                "which would no longer line up with them."
            )
        # The training rows, followed by the same again for each copy that `Append` adds.
        self.samples = train.subset(np.tile(np.arange(len(train)), 1 + self.pipeline.copies))

    def load(self, positions: Array, batches: list[slice], step: int) -> tuple[Array, Array, Array]:
        """As `load_batch`, for batches of which the first is number `step` in this epoch."""
        state, samples, network = self.state, self.samples, self.state.network
        xp, copies = network.xp, positions // len(self.train)
        stored = xp.asarray(samples.inputs(positions))
        x = xp.empty(stored.shape, network.dtype)
        y = state.current_task.targets(samples.y[positions]).astype(np.float64)
        weights = None if samples.weights is None else samples.weights[positions].astype(np.float64)
        for number, rows in enumerate(batches, step):
            rng = random.generator(state.seed, random.Purpose.AUGMENT, state.epochs, number)
            theirs = None if weights is None else weights[rows]
            x[rows] = self.pipeline(stored[rows], copies[rows], rng, y[rows], theirs)
        weights = None if weights is None else xp.asarray(weights, network.dtype)
        return x, network.loss_targets(y), weights

    def _mean_color(self) -> Array:
        train, (height, width, channels) = self.train, self.pipeline.shape
        sums = (
            to_host(train.inputs(rows)).reshape(-1, channels).sum(axis=0, dtype=np.float64)
            for rows in chunks(len(train), height * width * channels)
        )
        return sum(sums) / (len(train) * height * width)
