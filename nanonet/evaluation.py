"""Running a model on data without training it."""

from collections.abc import Callable

import numpy as np

from nanonet import parallel
from nanonet.backend import ALONE, Array, Group, Team, array_module, move, to_host
from nanonet.data.inputs import refuse_non_finite, surely_within
from nanonet.data.samples import Samples
from nanonet.layers import Run
from nanonet.network import Network
from nanonet.passes import Pass
from nanonet.state import State


class Forward(Pass):
    """Gives a^L if its variant is true, and otherwise the body's output."""

    def work(self, network: Network, finished: bool, /, *arrays: Array) -> Array:
        x = arrays[0] if network.is_built_in else arrays[0].copy()  # a user's layer may spoil it
        self.run.draws, self.run.statistics = 0, []
        output, _ = network.body.forward(x, self.run)
        return network.finish(output) if finished else output


def outputs(state: State, x: Array) -> Array:
    """a^L for every row of `x`, on the same device."""
    state.require_measured()
    network, xp, count = state.network, array_module(x), len(x)

    def block(rows: Array, first: int) -> Array:
        if xp is np:  # checked here, on the way into the cache, so that x is read once
            refuse_non_finite(rows, network.dtype, "x", first=first)
        return move(_forward(network, True, rows), xp)

    def fill(rows: slice) -> None:
        result[rows] = block(x[rows], rows.start)

    if count == 1 or parallel.is_one_piece(network, count):
        result = block(x, 0)
    else:
        result = xp.empty((count, *network.chain.output_shape), network.dtype)
        _by_blocks(network, slice(0, count), fill)
    _refuse_bad_outputs(result, range(count))
    return result


def outputs_and_costs(
    state: State, samples: Samples, team: Team | None = None, ranks: Group = ALONE
) -> tuple[Array, Array]:
    """a^L and the cost for every row, on the host."""
    state.require_measured()
    network, count = state.network, len(samples)
    result, costs = np.zeros((count, *network.chain.output_shape), network.dtype), np.zeros(count)

    def fill(rows: slice) -> None:
        output = _forward(network, False, samples.inputs(rows))
        y = network.loss_targets(state.current_task.targets(samples.y[rows]))
        result[rows], costs[rows] = (
            to_host(network.finish(output)),
            to_host(network.costs(output, y)),
        )

    with np.errstate(all="ignore"):
        _by_blocks(network, ranks.share(count), fill, team)
    result, costs = ranks.sum(result), ranks.sum(costs)
    _refuse_bad_outputs(result, samples.rows)
    return result, costs


@np.errstate(all="ignore")  # an overflow is reported afterwards, with its row
def _forward(network: Network, finished: bool, x: Array) -> Array:
    forward = Forward.take(network)
    output = forward.perform(finished, (x,))
    forward.put_back()
    return output


def _by_blocks(
    network: Network, rows: slice, fill: Callable[[slice], None], team: Team | None = None
) -> None:
    count = rows.stop - rows.start
    if team is None:
        with Team(parallel.worker_count(network, count)) as team:
            return _by_blocks(network, rows, fill, team)

    def work(group: Group) -> None:
        part = group.share(count)
        share = slice(rows.start + part.start, rows.start + part.stop)
        for block in parallel.blocks(share, parallel.block_rows(network)):
            group.check_others()
            fill(block)

    team.run(work, min(team.size, max(count, 1)))


def _refuse_bad_outputs(result: Array, rows: Array | range) -> None:
    if surely_within(result, np.inf) or (finite := array_module(result).isfinite(result)).all():
        return
    row = np.unravel_index(to_host(finite).argmin(), finite.shape)[0]
    raise FloatingPointError(
        f"The output for row {rows[row]} is not finite: "
        "the weights, or that row's values, are too large or not numbers."
    )


def measure(
    state: State, samples: Samples, outputs: Array, costs: Array, brief: bool = False
) -> dict[str, float]:
    """The mean cost and the task's metrics; if `brief`, only its headline ones."""
    values = state.current_task.measure(samples.y, outputs, state.threshold, brief)
    return {"loss": float(costs.mean())} | values


def activations(state: State, x: Array) -> dict[str, Array]:
    """The output of every layer, by its path."""
    state.require_measured()
    network = state.network
    run = Run(xp=network.xp, trace=(trace := {}))  # type: ignore[var-annotated]
    network.chain.forward(network.xp.array(x, network.dtype), run)
    visited = [layer for layer in network.layers if layer in trace]
    return {layer.path: move(trace[layer].output, array_module(x)) for layer in visited}
