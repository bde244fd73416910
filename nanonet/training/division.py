"""The rows given to `fit`, divided into training and validation rows, and weighed."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np

from nanonet import checks, labels
from nanonet.backend import Array, random
from nanonet.data import balance, readers, splits
from nanonet.data.samples import Samples
from nanonet.data.tasks import Classification, Regression
from nanonet.state import State
from nanonet.text import listing

from .plan import Plan, class_numbers


def divide(
    state: State, plan: Plan, x: Any, y: Any, validation: Any, sample_weight: Any
) -> tuple[Samples, Samples | None]:
    """Split first, then weigh and measure the training rows, so that validation stays unseen."""
    infers_classes = state.task is None and state.classes is None
    share = checks.fraction("validation", validation) if isinstance(validation, Real) else 0
    part = None
    if share and (state.preparation or readers.is_table(x)):
        # The training rows decide the network's width, so they are chosen before it has a task.
        part = _hold_out(state, splits.strata_of(y), share)
        splits.same_length(x if readers.is_table(x) else part, part, "y")
    state.learn_preparation(x, slice(None) if part is None else part == 0)
    train, held_out = state.samples(x, y, sample_weight), None
    task = state.current_task
    if share:
        if part is None:
            is_classes = isinstance(task, Classification)
            strata = class_numbers(state, train) if is_classes else np.zeros(len(train), np.intp)
            part = _hold_out(state, strata, share)
        train, held_out = train.subset(part == 0), train.subset(part == 1)
    elif isinstance(validation, tuple | list) and len(validation) == 2:
        held_out = state.samples(validation[0], validation[1], prefix="validation ")
    elif validation is not None and not isinstance(validation, Real):
        length = f" of length {len(validation)}" if isinstance(validation, Sized) else ""
        raise TypeError(
            "validation must be a pair (x, y) or a fraction; "
            f"got a {type(validation).__name__}{length}."
        )
    if held_out is not None and infers_classes and isinstance(task, Classification):
        unseen = np.setdiff1d(task.class_numbers(held_out.y), task.class_numbers(train.y))
        if len(unseen) and train.y.ndim == 1:
            raise ValueError(
                f"The validation rows have the label {listing(task.classes[unseen].tolist())}, "
                "which the training rows lack."
            )
    if plan.balance is not None:
        train = _weigh(state, train, plan.balance)
    if train.weights is not None and not train.weights.any():
        raise ValueError("Every training row has a weight of 0, so there is nothing to learn from.")
    if isinstance(task, Regression) and (bounds := state.network.bounds):
        _warn_if_out_of_reach(train.y, *bounds)
    state.learn(train)
    return train, held_out


def _hold_out(state: State, strata: Array, share: float) -> Array:
    """1 for each validation row, and 0 for the others."""
    rng = random.generator(state.seed, random.Purpose.HOLD_OUT)
    return splits.deal(strata, (1 - share, share), rng)


def _warn_if_out_of_reach(y: Array, low: float, high: float) -> None:
    if y.min() < low or y.max() > high:
        warnings.warn(
            f"y runs from {y.min():g} to {y.max():g}, but the last activation only gives {low:g} "
            f"to {high:g}. For amounts, leave it out. For labels, pass classes=.",
            stacklevel=5,
        )


def _weigh(state: State, train: Samples, how: str | Mapping[Any, float]) -> Samples:
    numbers = class_numbers(state, train)
    if isinstance(how, Mapping):
        assert isinstance(state.task, Classification)
        by_class = labels.class_weights(how, state.task.classes.tolist(), "balance")
        weights = np.array(by_class)[numbers]
    elif how == "weights":
        weights = balance.balancing_weights(numbers)
    else:
        return train
    return dataclasses.replace(
        train, weights=weights * (1 if train.weights is None else train.weights)
    )
