"""One real training step, taken on a copy of the model, with every value kept."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Team, to_host
from nanonet.layers import Layer, Run, Visit
from nanonet.network import Network
from nanonet.optimizers import SGD, Optimizer
from nanonet.state import State
from nanonet.training.step import Stepper, load_batch

DEFAULT_RATE = 0.1


class Record:
    """`network` is the copy, with the weights from before the step."""

    def __init__(self, original: State, x: Any, y: Any, optimizer: Optimizer | None) -> None:
        if optimizer is not None:
            checks.instance("optimizer", optimizer, Optimizer, "SGD(0.1)")
        self.origin = "as given" if optimizer else "the model's own"
        if not (optimizer := optimizer or original.optimizer):
            optimizer, self.origin = SGD(DEFAULT_RATE), "since the model has no optimiser"
        # Copied together, so that the copy of the optimiser finds its state in the copy.
        state, self.optimizer = copy.deepcopy((original, optimizer))
        self.state = state
        inputs, targets, _ = load_batch(state, state.samples(x, y), slice(None))
        self.x, self.y = inputs, targets.copy()  # which may be the caller's own array
        self.network, self._draw = state.network, state.steps
        with Team(1) as team, np.errstate(all="ignore"):
            stepper = Stepper(state, team)
            stepper.differentiate(self.x, self.y, None)  # which checks the gradients' shapes
            self._trace()
            self._descend(stepper)

    def _trace(self) -> None:
        self.trace: dict[Layer, Visit] = {}
        run = self._run()
        run.trace = self.trace
        self.output, gradients = self.network.backpropagate(self.x, self.y, None, run)
        self.gradients = _on_host(gradients)
        self.cost = self._mean_cost(self.network, self.output, self.y)

    def _descend(self, stepper: Stepper) -> None:
        network, memory = self.network, self.state.memory(self.optimizer)
        weights, self.t = network.snapshot(), memory.steps + 1
        self.missed = dict(memory.missed)

        def vectors() -> dict[str, dict[str, Array]]:
            named = {"theta": network.theta, **memory.vectors}
            return {k: network.parameters.over(to_host(v).copy()).arrays for k, v in named.items()}

        self.before = vectors()
        stepper.use(self.optimizer)
        self.rate = stepper.descend(memory.epochs)
        self.after = vectors()
        self.new_output, self.new_cost = self.rerun(network, self.x, self.y)
        network.restore(weights)

    def rerun(self, network: Network, x: Array, y: Array) -> tuple[Array, float]:
        """The outputs and the cost in training mode, with the same noise as in the step."""
        output, _ = network.body.forward(x, self._run())
        return output, self._mean_cost(network, output, y)

    def _run(self) -> Run:
        return Run(True, self.network.xp, self.state.seed, self._draw, needs_input_gradient=False)

    @staticmethod
    def _mean_cost(network: Network, output: Array, y: Array) -> float:
        return float(to_host(network.costs(output, y)).mean(dtype=np.float64))


def _on_host(arrays: dict[str, Array]) -> dict[str, Array]:
    return {name: to_host(array) for name, array in arrays.items()}
