"""Finding where training first left the finite numbers."""

from typing import Any

import numpy as np

from nanonet.backend import Array, array_module, to_host
from nanonet.data.tasks import Regression
from nanonet.layers import Layer, Run, Visit
from nanonet.layers.scaling import Scaling
from nanonet.state import State

from .epoch import Epoch
from .step import Stepper


class Diverged(FloatingPointError):
    """Training met a NaN or an infinity. The model has its last good weights."""


def retrace(epoch: Epoch, stepper: Stepper) -> tuple[int, str]:
    """Go through the epoch again, checking every step: the good steps, and what then failed."""
    state, optimizer, done = epoch.state, epoch.plan.optimizer, 0
    network = state.network
    stepper.use(optimizer)
    for positions, batches in epoch.chunks():
        for rows in batches:
            x, y, weights = epoch.load(positions[rows], [slice(None)], done)
            cost = stepper.cost(stepper.differentiate(x, y, weights), y, weights)
            if not finite(cost, stepper.gradient):
                return done, first_fault(state, x, y, weights)
            stepper.descend(epoch.time(done))
            done += 1
            for layer in network.layers:
                for name in (*layer.parameter_names, *layer.statistic_names):
                    if not finite(getattr(layer, name)):
                        return done, f"{layer.title} got a {name} that is not finite"
            for name, span in network.parameters.spans.items():
                if not finite(*(each[span] for each in state.memory(optimizer).vectors.values())):
                    return done, f"The gradient of {name} is too large for {optimizer!r}"
    return done, "The outputs for the validation rows are not finite"


def first_fault(state: State, x: Array, y: Array, weights: Array) -> str:
    """Where this batch's forward or backward pass first gives a value that is not finite."""
    network = state.network
    trace: dict[Layer, Visit] = {}
    run = Run(True, network.xp, state.seed, state.steps, needs_input_gradient=False, trace=trace)
    output, _ = network.backpropagate(x, y, weights, run)
    for layer, visit in trace.items():
        if not finite(visit.output):
            return f"{layer.title} gave an output that is not finite"
    if finite(network.costs(output, y)):
        for layer, visit in reversed(trace.items()):
            if not finite(visit.delta_below, *visit.gradients.values()):
                return f"{layer.title} gave a gradient that is not finite"
    last = [layer for layer in trace if not layer.children()][-1]
    return f"{last.title} gave outputs whose cost is not finite"


def advice(epoch: Epoch) -> str:
    """What to try, going by the sizes of the inputs and the targets."""
    state, train = epoch.state, epoch.train
    scaled = [layer for layer in state.network.layers if isinstance(layer, Scaling)]
    tips = ["Try a lower learning rate."]
    raw_inputs = all(layer is state.network.head for layer in scaled)
    if raw_inputs and np.abs(to_host(train.inputs(slice(64))).astype(float)).max() > 50:
        tips.append("The inputs are large: start the network with Standardize().")
    if isinstance(state.task, Regression) and not state.network.head and np.abs(train.y).max() > 50:
        tips.append("The targets are large: end the network with Unstandardize().")
    return " ".join(tips)


def finite(*arrays: Any) -> bool:
    """Whether all their values are finite. None counts as finite."""
    return all(each is None or array_module(each).isfinite(each).all() for each in arrays)
