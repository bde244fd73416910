"""One batch at a time, for a training loop of one's own."""

import numpy as np

from nanonet import checks, parallel
from nanonet.backend import Array, array_module, move
from nanonet.data.samples import Samples
from nanonet.layers.base import Gradients
from nanonet.optimizers import Optimizer
from nanonet.state import State

from . import divergence
from .step import Stepper, load_batch


def gradients(state: State, samples: Samples) -> tuple[float, Gradients]:
    with parallel.training_team(state.network, len(samples)) as team:
        stepper = Stepper(state, team)
        cost, _ = _differentiate(stepper, samples)
    gradient = move(stepper.gradient, array_module(samples.x))
    return cost, state.network.parameters.over(gradient).arrays


def step(state: State, samples: Samples, optimizer: Optimizer) -> float:
    checks.instance("optimizer", optimizer, Optimizer, "SGD(0.1)")
    with (
        parallel.training_team(state.network, len(samples)) as team,
        np.errstate(all="ignore"),
    ):
        stepper = Stepper(state, team)
        cost, batch = _differentiate(stepper, samples)
        if not divergence.finite(cost, stepper.gradient):
            fault = divergence.first_fault(state, *batch)
            raise divergence.Diverged(f"{fault}, so the step was not taken.")
        # Past this, squaring the gradient or multiplying it by the rate could overflow.
        rate = optimizer.rate(state.memory(optimizer).steps, None)
        largest = float(abs(stepper.gradient).max()) if stepper.gradient.size else 0
        if largest * max(rate, 1) > np.finfo(state.network.dtype).max ** 0.5:
            raise divergence.Diverged(
                f"A gradient of {largest:.3g} at a rate of {rate:g} is too large, so the step was "
                "not taken. Scale the data, or lower the rate."
            )
        stepper.use(optimizer)
        stepper.descend(None)
    state.optimizer = optimizer
    return cost


def _differentiate(stepper: Stepper, samples: Samples) -> tuple[float, tuple[Array, Array, Array]]:
    try:
        x, y, weights = batch = load_batch(stepper.state, samples, slice(None))
        return stepper.cost(stepper.differentiate(x, y, weights), y, weights), batch
    except MemoryError as error:
        raise parallel.out_of_memory(stepper.network, len(samples)) from error
