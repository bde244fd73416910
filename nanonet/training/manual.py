"""One batch at a time, for a training loop of one's own."""

import math

import numpy as np

from nanonet import checks, parallel
from nanonet.backend import Array, array_module, move
from nanonet.data.inputs import surely_within
from nanonet.data.samples import Samples
from nanonet.layers.base import Gradients
from nanonet.optimizers import Optimizer
from nanonet.state import State

from . import divergence
from .step import Stepper, load_batch


@np.errstate(all="ignore")
def gradients(state: State, samples: Samples) -> tuple[float, Gradients]:
    with parallel.training_team(state.network, len(samples)) as team:
        stepper = Stepper(state, team)
        cost, _ = _differentiate(stepper, samples)
    gradient = move(stepper.gradient, array_module(samples.x)).copy()
    stepper.put_back()
    return cost, state.network.parameters.over(gradient).arrays


@np.errstate(all="ignore")
def step(state: State, samples: Samples, optimizer: Optimizer) -> float:
    checks.instance("optimizer", optimizer, Optimizer, "SGD(0.1)")
    with parallel.training_team(state.network, len(samples)) as team:
        stepper = Stepper(state, team)
        cost, batch = _differentiate(stepper, samples)
        # Past this, squaring the gradient or multiplying it by the rate could overflow.
        rate = optimizer.rate(state.memory(optimizer).steps, None)
        limit = float(np.finfo(state.network.dtype).max) ** 0.5 / max(rate, 1)
        if not (math.isfinite(cost) and surely_within(stepper.gradient, limit)):
            _refuse_bad_step(stepper, cost, batch, rate, limit)
        stepper.use(optimizer)
        stepper.descend(None)
        stepper.put_back()
    state.optimizer = optimizer
    return cost


def _refuse_bad_step(
    stepper: Stepper, cost: float, batch: tuple[Array, Array, Array], rate: float, limit: float
) -> None:
    if not divergence.finite(cost, stepper.gradient):
        fault = divergence.first_fault(stepper.state, *batch)
        raise divergence.Diverged(f"{fault}, so the step was not taken.")
    if stepper.gradient.size and (largest := float(abs(stepper.gradient).max())) > limit:
        raise divergence.Diverged(
            f"A gradient of {largest:.3g} at a rate of {rate:g} is too large, so the step was "
            "not taken. Scale the data, or lower the rate."
        )


def _differentiate(stepper: Stepper, samples: Samples) -> tuple[float, tuple[Array, Array, Array]]:
    try:
        x, y, weights = batch = load_batch(stepper.state, samples, slice(None))
        return stepper.cost(stepper.differentiate(x, y, weights), y, weights), batch
    except MemoryError as error:
        raise parallel.out_of_memory(stepper.network, len(samples)) from error
