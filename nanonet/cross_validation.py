"""Scoring a recipe on rows that it did not train on, for every row in turn."""

import copy
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array
from nanonet.data import splits
from nanonet.labels import as_weights
from nanonet.model import Model
from nanonet.reports import Report, show
from nanonet.text import table

if TYPE_CHECKING:
    from concurrent.futures import Executor

Recipe = Callable[[Any, Any, int], Model]


class Scores(dict[str, Array]):
    """For each metric, its value on every fold, repeat after repeat.

    `folds` holds the (training, test) row numbers behind each value, and `reports` the reports.
    """

    def __init__(self, reports: list[Report], folds: list[tuple[Array, Array]]) -> None:
        super().__init__({name: np.array([each[name] for each in reports]) for name in reports[0]})
        self.reports, self.folds = reports, folds

    def __repr__(self) -> str:
        rows = [(k, show(k, v.mean()), show(k, v.std(ddof=1))) for k, v in self.items()]
        return table([f"{len(self.folds)} folds", "mean", "std"], rows)


def cross_validate(
    model: Model | Recipe,
    x: Any,
    y: Any,
    folds: int = 5,
    *,
    repeats: int = 1,
    seed: int | None = 0,
    groups: Any = None,
    executor: "Executor | None" = None,
    **fit: Any,
) -> Scores:
    """Train on all folds but one and evaluate on that one, for each of the stratified `folds`.

    `model` is an untrained model, which is copied and fitted with the keywords `fit`, or a
    function `train(x, y, seed)` that returns a fitted one. Rows with equal `groups` share a fold.
    With any `executor` of `concurrent.futures`, the folds run on its workers.
    """
    splits.same_length(x, y, "y")
    _refuse_leaks(model, fit)
    if isinstance(model, Model):
        # A trial on all the rows names a bad one by its place in x, and finds the classes, of
        # which a fold may lack one. Nothing else of it is kept.
        task = copy.deepcopy(model).build(x, y).state.task
        model = copy.deepcopy(model)
        model.state.classes = getattr(task, "classes", model.state.classes)
    weights = fit.pop("sample_weight", None)
    weights = None if weights is None else as_weights(weights, len(x))
    rng = np.random.default_rng(seed)
    repeated = range(checks.whole("repeats", repeats))
    plan = [fold for _ in repeated for fold in splits.folds(y, folds, seed=rng, groups=groups)]
    seeds = rng.integers(2**31, size=len(plan)).tolist()
    score = functools.partial(_score, model, x, y, weights)
    if executor is None:
        return Scores(list(map(score, plan, seeds, [fit] * len(plan))), plan)
    # Folds that run at once cannot share an optimiser that callbacks change, or the terminal.
    changing = {name: fit[name] for name in ("optimizer", "callbacks") if name in fit}
    keywords = [fit | copy.deepcopy(changing) | {"progress": False} for _ in plan]
    return Scores(list(executor.map(score, plan, seeds, keywords)), plan)


def _score(
    model: Model | Recipe,
    x: Any,
    y: Any,
    weights: Array,
    fold: tuple[Array, Array],
    seed: int,
    fit: dict[str, Any],
) -> Report:
    train, test = fold
    data = splits.take(x, train), splits.take(y, train)
    if isinstance(model, Model):
        fitted, rate = _copy_for_fold(model, seed), getattr(fit.get("optimizer"), "lr", None)
        fitted.fit(*data, sample_weight=None if weights is None else weights[train], **fit)
        if rate is not None:
            fit["optimizer"].lr = rate  # a callback may have changed it
    else:
        fitted = checks.instance("The recipe's result", model(*data, seed), Model, "Model(...)")
    return fitted.evaluate(splits.take(x, test), splits.take(y, test))


def _copy_for_fold(model: Model, seed: int) -> Model:
    """A model without a seed of its own takes the fold's, so that the scores can be repeated."""
    model = copy.deepcopy(model)
    if not model.state.seed_was_given:
        model.state.reseed(seed)
    return model


def _refuse_leaks(model: Model | Recipe, fit: dict[str, Any]) -> None:
    if not isinstance(model, Model):
        if not callable(model):
            raise TypeError(f"model must be a Model or a function (x, y, seed); got {model!r}.")
        if fit:
            raise TypeError(f"A recipe calls fit itself, so {min(fit)}= has no use here.")
    elif model.state.steps or model.state.has_learnt:
        raise ValueError("This model has already seen data. Cross-validate an untrained one.")
    if fit.get("checkpoint") is not None:
        raise ValueError("The folds cannot share one checkpoint.")
