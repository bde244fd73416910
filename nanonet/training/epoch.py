"""One pass over the training rows."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from nanonet import evaluation, parallel
from nanonet.backend import Array, random, to_host
from nanonet.data import balance
from nanonet.data.samples import Samples
from nanonet.state import State

from .augmenting import Augmenter
from .plan import Plan, class_numbers
from .step import Stepper, load_batch

CHUNK = 2**20  # values in the widest array of a chunk of batches


class Epoch:
    """The rows of the model's next epoch, in batches.

    Batches are loaded, and their costs measured, a chunk of many at a time. On a small network
    those two chores would otherwise take longer than the steps.
    """

    def __init__(
        self, state: State, plan: Plan, train: Samples, augmenter: Augmenter | None
    ) -> None:
        train = augmenter.samples if augmenter else train
        self.state, self.plan, self.train, self.augmenter = state, plan, train, augmenter
        rng = random.generator(state.seed, random.Purpose.SHUFFLE, state.epochs)
        replicates = plan.balance == "replicate"
        order = (
            balance.replicated(class_numbers(state, train), rng)
            if replicates
            else np.arange(len(train))
        )
        self.order = rng.permutation(order) if plan.shuffle else order
        size, network = plan.batch_size or len(order), state.network
        self.edges = [*range(0, len(order), size), len(order)]
        lone_last_row = size > 1 and len(order) > size and len(order) % size == 1
        if lone_last_row and any(layer.batching == "group" for layer in network.layers):
            del self.edges[-2]  # one row has no batch statistics, so it joins the batch before
        self._per_chunk = max(CHUNK * parallel.scale(network) // (size * network.width), 1)

    def chunks(self) -> Iterator[tuple[Array, list[slice]]]:
        """The positions of each chunk's rows, and where its batches lie among them."""
        for first in range(0, len(self.edges) - 1, self._per_chunk):
            start, *_, stop = edges = self.edges[first : first + self._per_chunk + 1]
            batches = [slice(a - start, b - start) for a, b in itertools.pairwise(edges)]
            yield self.order[start:stop], batches

    def load(self, positions: Array, batches: list[slice], step: int) -> tuple[Array, Array, Array]:
        """Inputs, targets and weights for a chunk that begins so many steps into the epoch."""
        if self.augmenter:
            return self.augmenter.load(positions, batches, step)
        return load_batch(self.state, self.train, positions)

    def time(self, steps_done: int) -> float:
        """The epochs that the optimiser has behind it, so many steps into this one."""
        return self.state.memory(self.plan.optimizer).epochs + steps_done / (len(self.edges) - 1)

    def run(
        self, stepper: Stepper, brief: bool, advance: Callable[[float], None]
    ) -> dict[str, float]:
        """Train, and return what was measured on the way. Raises if a value is not finite."""
        state, train, optimizer = self.state, self.train, self.plan.optimizer
        network = state.network
        memory, count, done = state.memory(optimizer), len(self.edges) - 1, 0
        stepper.use(optimizer)
        # Kept by row, so that a replicated row counts once, as it would in validation.
        outputs = np.empty((len(train), *network.chain.output_shape), network.dtype)
        costs, row_weights = np.empty((2, len(train)))
        for positions, batches in self.chunks():
            x, y, weights = self.load(positions, batches, done)
            pieces = []
            for rows in batches:
                pieces += stepper.differentiate(
                    x[rows], y[rows], None if weights is None else weights[rows]
                )
                lr = stepper.descend(memory.epochs + done / count)
                done += 1
            output = stepper.join(pieces)
            costs[positions] = to_host(network.costs(output, y))
            outputs[positions] = to_host(network.finish(output))
            if weights is not None:
                row_weights[positions] = to_host(weights)  # mixing images mixes their weights
            if not np.isfinite(costs[positions]).all():
                raise FloatingPointError
            advance(done / count)
        learnt = network.theta, network.statistics, *memory.vectors.values()
        if not all(network.xp.isfinite(each).all() for each in learnt):
            raise FloatingPointError
        memory.epochs += 1
        state.epochs += 1
        values = evaluation.measure(state, train, outputs, costs, brief) | {"lr": lr}
        if train.weights is not None:
            values["weighted_loss"] = float((costs * row_weights).mean())
        return values
