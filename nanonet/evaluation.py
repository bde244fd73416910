"""Running a model on data without training it."""

import numpy as np

from nanonet import parallel
from nanonet.backend import Array, Group, Team, to_host
from nanonet.data.samples import Samples
from nanonet.layers import Run
from nanonet.state import State


def infer(state: State, samples: Samples, team: Team | None = None) -> tuple[Array, Array]:
    """a^L for every row, and each row's cost if there is a y. Both are host arrays."""
    state.require_measured()
    network, count = state.network, len(samples)
    if team is None:
        with Team(parallel.worker_count(network, count)) as team:
            return infer(state, samples, team)
    outputs = np.empty((count, *network.chain.output_shape), network.dtype)
    costs = np.zeros(count)

    def work(group: Group) -> None:
        for rows in parallel.blocks(group.share(count), parallel.block_rows(network)):
            group.check_others()
            x = network.xp.asarray(samples.inputs(rows), network.dtype)
            output, _ = network.body.forward(x, Run(xp=network.xp, keeps_records=False))
            outputs[rows] = to_host(network.finish(output))
            if samples.y is not None:
                y = network.loss_targets(state.current_task.targets(samples.y[rows]))
                costs[rows] = to_host(network.costs(output, y))

    with np.errstate(all="ignore"):
        team.run(work, count)
    if not (finite := np.isfinite(outputs)).all():
        row = np.unravel_index(finite.argmin(), finite.shape)[0]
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
    return {layer.path: to_host(trace[layer].output) for layer in network.layers if layer in trace}
