"""Scoring a recipe on rows that it did not train on, for every row in turn."""

import copy
import functools
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array
from nanonet.data import splits
from nanonet.labels import as_weights
from nanonet.layers.scaling import Scaling
from nanonet.model import Model
from nanonet.reports import Report, show
from nanonet.state import State, digest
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

    Args:
        model: An untrained model, of which each fold fits a copy; or a recipe, a function
            `train(x, y, seed)` that makes a new model and returns it fitted.
        folds: The number of parts that the rows are dealt into.
        repeats: How many times to deal them. More repeats leave the earlier ones as they were.
        seed: Decides the folds, and the seed of each fold's model if it has none of its own.
        groups: A label for each row. Rows with the same one share a fold.
        executor: Any of `concurrent.futures`. The folds run on its workers.
        **fit: Keywords for `Model.fit`.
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
    plan, seeds = [], []
    for _ in range(checks.whole("repeats", repeats)):
        plan += splits.folds(y, folds, seed=rng, groups=groups)
        seeds += rng.integers(2**31, size=folds).tolist()
    score = functools.partial(_score, model, x, y, weights, [])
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
    scored: list[weakref.ref[Model]],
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
        if weakref.ref(fitted) in scored:
            raise ValueError(
                "The recipe gave the same model for two folds, so it has seen the rows that it is "
                "tested on. Make the model inside the recipe."
            )
        scored.append(weakref.ref(fitted))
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
    elif not _is_fresh(model.state):
        raise ValueError(
            "This model has already seen data, or took its layers or weights from another. "
            "Cross-validate one of new layers. To start from weights that were trained on other "
            "rows, pass a function train(x, y, seed) in its place."
        )
    if fit.get("checkpoint") is not None:
        raise ValueError("The folds cannot share one checkpoint.")


def _is_fresh(state: State) -> bool:
    """Whether all that the model holds comes from its seed."""
    network = state.network
    layers = [layer for _, layer in network.chain.walk()]
    measured = any(isinstance(layer, Scaling) and getattr(layer, "count", 0) for layer in layers)
    if state.steps or state.has_learnt or measured:
        return False
    if network.built:
        return state.drawn == digest(network.theta)
    return not any(layer.parameter_names for layer in layers)
