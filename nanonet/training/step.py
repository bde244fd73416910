"""One step of gradient descent on one batch."""

import functools
import sys

import numpy as np

from nanonet import parallel
from nanonet.backend import ALONE, Array, Group, Team, to_host
from nanonet.data.samples import Samples
from nanonet.optimizers import Optimizer
from nanonet.state import State

from .backpropagation import Backpropagation
from .descent import Descent

WORTH_RECORDING = 16  # steps


def load_batch(
    state: State, samples: Samples, positions: Array | slice
) -> tuple[Array, Array, Array]:
    """Inputs, targets and weights (or None), on the model's device and in its type."""
    network, weights = state.network, samples.weights
    x = network.as_batch(samples.inputs(positions))
    y = network.loss_targets(state.current_task.targets(samples.y[positions]))
    return x, y, None if weights is None else network.as_batch(weights[positions])


class Stepper:
    """`differentiate` fills `gradient` and changes nothing else. `descend` then takes the step."""

    def __init__(self, state: State, team: Team, steps: int = 0) -> None:
        """`steps` is the length of a fit. Without it, passes come from earlier single steps."""
        state.require_measured()
        self.state, self.network, self.team = state, state.network, team
        network = state.network
        self._recurs, self._has_statistics = steps >= WORTH_RECORDING, bool(network.statistics.size)
        make = Backpropagation if steps else Backpropagation.take
        self._passes = [make(network) for _ in range(team.size)]
        for each in self._passes:
            each.run.seed = state.seed
            if steps:
                each.record_at = 1 if self._recurs else 0
        self.gradient = self._passes[0].gradient
        self._block = (
            parallel.block_rows(network, training=True)
            if parallel.batching(network) == "rows"
            else None
        )
        # Up to so many rows go through in one pass, with none of the work of dividing them.
        self._undivided = (self._block or sys.maxsize) if team.size == 1 else 0

    def put_back(self) -> None:
        """Leave the passes with the network, for the next single step to use."""
        for each in reversed(self._passes):
            each.put_back()

    def differentiate(self, x: Array, y: Array, weights: Array) -> list[Array]:
        """Find ∇C. Returns the outputs that the loss saw, in pieces."""
        if len(x) <= self._undivided:
            return [self._passes[0].over(x, y, weights, self.state.steps, ALONE, 0, len(x))]
        shares = self.team.run(
            functools.partial(self._work, x, y, weights), min(self.team.size, len(x))
        )
        return [output for share in shares for output in share]

    def _work(
        self, x: Array, y: Array, weights: Array, group: Group, share: slice | None = None
    ) -> list[Array]:
        own, outputs = self._passes[group.rank], list[Array]()
        for rows in parallel.blocks(share or group.share(len(x)), self._block or len(x)):
            group.check_others()
            mine = x[rows], y[rows], None if weights is None else weights[rows]
            outputs.append(
                own.over(*mine, self.state.steps, group, rows.start, len(x), bool(outputs))
            )
        group.sum(own.gradient, out=self.gradient)
        return outputs

    def join(self, pieces: list[Array]) -> Array:
        """The outputs of one or more calls of `differentiate`, as one array."""
        return self.network.xp.concatenate(pieces)

    def cost(self, outputs: list[Array], y: Array, weights: Array) -> float:
        costs = self.network.costs(self.join(outputs), y)
        return float(to_host(costs if weights is None else costs * weights).mean(dtype=np.float64))

    def use(self, optimizer: Optimizer) -> None:
        """Choose the rule that `descend` follows, and notice any settings changed since."""
        memory = self.state.memory(optimizer)
        self._descent = Descent(
            self.network, self.gradient, optimizer, memory, self.team, self._recurs
        )
        for each in self._passes:
            each.refresh()

    def descend(self, epochs: float | None) -> float:
        """Update θ and the running statistics. Returns the learning rate used."""
        lr = self._descent(epochs)
        if self._has_statistics:
            self.network.statistics[...] = self._passes[0].statistics
        self.state.steps += 1
        return lr
