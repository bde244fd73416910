"""One step of gradient descent on one batch."""

import functools
import sys

import numpy as np

from nanonet import kernels, parallel
from nanonet.backend import ALONE, Array, Group, Team, to_host
from nanonet.data.samples import Samples
from nanonet.layers import Dense, Layer, Run
from nanonet.layers.base import Gradients
from nanonet.optimizers import Optimizer
from nanonet.state import State

from .descent import Descent

SMALL_NETWORK = 2**16  # parameters


def load_batch(
    state: State, samples: Samples, positions: Array | slice
) -> tuple[Array, Array, Array]:
    """Inputs, targets and weights (or None), on the model's device and in its type."""
    network, weights = state.network, samples.weights
    x = network.xp.asarray(samples.inputs(positions), network.dtype)
    y = network.loss_targets(state.current_task.targets(samples.y[positions]))
    return x, y, None if weights is None else network.xp.asarray(weights[positions], network.dtype)


class Stepper:
    """`differentiate` fills `gradient` and changes nothing else. `descend` then takes the step."""

    def __init__(self, state: State, team: Team) -> None:
        state.require_measured()
        self.state, self.network, self.team = state, state.network, team
        network = state.network
        self._vectors = [network.xp.empty_like(network.theta) for _ in range(team.size)]
        self._views = [network.parameters.over(vector).arrays for vector in self._vectors]
        # On a small network, choosing how to multiply takes longer than the product.
        small = network.xp is np and network.theta.size < SMALL_NETWORK
        dot = np.ndarray.dot if small else kernels.dot
        self._runs = [
            Run(
                True,
                network.xp,
                state.seed,
                needs_input_gradient=False,
                keeps_records=False,
                dot=dot,
            )
            for _ in range(team.size)
        ]
        dense = [] if small else [layer for layer in network.layers if type(layer) is Dense]
        self._places: list[dict[Layer, Array]] = [
            {each: views[f"{each.path}.w"] for each in dense} for views in self._views if dense
        ]
        self.gradient = self._vectors[0]
        self._block = parallel.block_rows(network) if parallel.batching(network) == "rows" else None
        self._undivided = (self._block or sys.maxsize) if team.size == 1 else 0
        self._checked = False

    def differentiate(self, x: Array, y: Array, weights: Array) -> list[Array]:
        """Find ∇C. Returns the outputs that the loss saw, in pieces."""
        if len(x) <= self._undivided:
            return [self._pass(x, y, weights, ALONE, 0, len(x), False)]
        shares = self.team.run(functools.partial(self._work, x, y, weights), len(x))
        return [output for share in shares for output in share]

    def _work(
        self, x: Array, y: Array, weights: Array, group: Group, share: slice | None = None
    ) -> list[Array]:
        outputs: list[Array] = []
        for rows in parallel.blocks(share or group.share(len(x)), self._block or len(x)):
            group.check_others()
            mine = x[rows], y[rows], None if weights is None else weights[rows]
            outputs.append(self._pass(*mine, group, rows.start, len(x), add=bool(outputs)))
        group.sum(self._vectors[group.rank], out=self.gradient)
        return outputs

    def _pass(
        self, x: Array, y: Array, weights: Array, group: Group, first: int, total: int, add: bool
    ) -> Array:
        run = self._runs[group.rank]  # used again, because making one shows on a tiny network
        run.step, run.draws, run.statistics = self.state.steps, 0, []
        run.group, run.first_row, run.batch_size = group, first, total
        if self._places:
            run.places = {} if add else dict(self._places[group.rank])
        output, gradients = self.network.backpropagate(x, y, weights, run)
        if not self._checked:
            self._check(gradients)
        for name, view in self._views[group.rank].items():
            if add:
                view += gradients[name]
            else:
                view[...] = gradients[name]
        return output

    def _check(self, gradients: Gradients) -> None:
        """A gradient of the wrong shape might otherwise be broadcast into place."""
        parameters = self.network.parameters
        if stray := gradients.keys() ^ parameters.keys():
            path, _, name = min(stray).rpartition(".")
            fault = "is missing"
            if min(stray) not in parameters:
                fault = "is not one of them. To train it, return it from initial_parameters"
            raise ValueError(
                f"Layer {path}: backward must give one gradient for each parameter; "
                f"{name!r} {fault}."
            )
        for name, parameter in parameters.items():
            if np.shape(gradients[name]) != parameter.shape:
                raise ValueError(
                    f"{name} has shape {parameter.shape}, but backward gave it a gradient "
                    f"of shape {np.shape(gradients[name])}."
                )
        self._checked = True

    def join(self, pieces: list[Array]) -> Array:
        """The outputs of one or more calls of `differentiate`, as one array."""
        return self.network.xp.concatenate(pieces)

    def cost(self, outputs: list[Array], y: Array, weights: Array) -> float:
        costs = self.network.costs(self.join(outputs), y)
        return float(to_host(costs if weights is None else costs * weights).mean(dtype=np.float64))

    def use(self, optimizer: Optimizer) -> None:
        """Choose the rule that `descend` follows."""
        memory = self.state.memory(optimizer)
        self._descent = Descent(self.network, self.gradient, optimizer, memory, self.team)

    def descend(self, epochs: float | None) -> float:
        """Update θ and the running statistics. Returns the learning rate used."""
        lr = self._descent(epochs)
        for layer, statistics in self._runs[0].statistics:
            for name, value in statistics.items():
                if not layer.frozen and f"{layer.path}.{name}" not in self.network.frozen:
                    getattr(layer, name)[...] = value
        self.state.steps += 1
        return lr
