"""Running a model on data without training it."""

import numpy as np

from nanonet import parallel
from nanonet.backend import ALONE, Array, ArrayModule, Group, Team, array_module, move, to_host
from nanonet.data.samples import Samples
from nanonet.layers import Run
from nanonet.state import State


def infer(
    state: State,
    samples: Samples,
    team: Team | None = None,
    ranks: Group = ALONE,
    onto: ArrayModule = np,
) -> tuple[Array, Array]:
    """a^L for every row, as an array of `onto`, and on the host each row's cost if there is a y."""
    state.require_measured()
    network, count = state.network, len(samples)
    if team is None:
        with Team(parallel.worker_count(network, count)) as team:
            return infer(state, samples, team, ranks, onto)
    outputs = onto.zeros((count, *network.chain.output_shape), network.dtype)
    costs, own = np.zeros(count), ranks.share(count)
    # Rows without a y are all of x, in order. A user's layer gets a copy, which it may spoil.
    in_place = samples.y is None and network.is_built_in

    def work(group: Group) -> None:
        part = group.share(own.stop - own.start)
        share = slice(own.start + part.start, own.start + part.stop)
        for rows in parallel.blocks(share, parallel.block_rows(network)):
            group.check_others()
            given = samples.x[rows] if in_place else samples.inputs(rows)
            x = network.xp.asarray(given, network.dtype)
            output, _ = network.body.forward(x, Run(xp=network.xp, keeps_records=False))
            outputs[rows] = move(network.finish(output), onto)
            if samples.y is not None:
                y = network.loss_targets(state.current_task.targets(samples.y[rows]))
                costs[rows] = to_host(network.costs(output, y))

    with np.errstate(all="ignore"):
        team.run(work, count)
    outputs, costs = ranks.sum(outputs), ranks.sum(costs)
    if not (finite := onto.isfinite(outputs)).all():
        row = np.unravel_index(to_host(finite).argmin(), finite.shape)[0]
        raise FloatingPointError(
            f"The output for row {samples.rows[row]} is not finite: "
            "the weights, or that row's values, are too large or not numbers."
        )
    return outputs, costs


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
