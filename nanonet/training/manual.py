"""One batch at a time, for a training loop of one's own."""

import numpy as np

from nanonet import checks, parallel
from nanonet.backend import Team, to_host
from nanonet.data.samples import Samples
from nanonet.layers.base import Gradients
from nanonet.optimizers import Optimizer
from nanonet.state import State

from . import divergence
from .step import Stepper, load_batch


def gradients(state: State, samples: Samples) -> tuple[float, Gradients]:
    with Team(parallel.worker_count(state.network, len(samples))) as team:
        stepper = Stepper(state, team)
        x, y, weights = load_batch(state, samples, slice(None))
        cost = stepper.cost(stepper.differentiate(x, y, weights), y, weights)
    return cost, state.network.parameters.over(to_host(stepper.gradient)).arrays


def step(state: State, samples: Samples, optimizer: Optimizer) -> float:
    checks.instance("optimizer", optimizer, Optimizer, "SGD(0.1)")
    with (
        Team(parallel.worker_count(state.network, len(samples))) as team,
        np.errstate(all="ignore"),
    ):
        stepper = Stepper(state, team)
        x, y, weights = load_batch(state, samples, slice(None))
        cost = stepper.cost(stepper.differentiate(x, y, weights), y, weights)
        if not divergence.finite(cost, stepper.gradient):
            fault = divergence.first_fault(state, x, y, weights)
            raise divergence.Diverged(f"{fault}, so the step was not taken.")
        stepper.use(optimizer)
        stepper.descend(None)
    state.optimizer = optimizer
    return cost
