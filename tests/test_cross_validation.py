from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest

import nanonet as nn

X = np.random.default_rng(0).normal(size=(30, 2))
Y = np.where(X[:, 0] > 0, "a", "b")


def make(**keywords):
    return nn.Model([nn.Standardize(), nn.Dense(1)], nn.BinaryCrossEntropy(), **keywords)


def test_each_score_is_that_of_a_fresh_model_on_rows_it_has_not_seen():
    weights, model = np.arange(30), make(seed=0)
    scores = nn.cross_validate(model, X, Y, 3, repeats=2, epochs=2, sample_weight=weights)
    assert len({tuple(test) for _, test in scores.folds}) == 6
    for loss, (train, test) in zip(scores["loss"], scores.folds, strict=True):
        fresh = make(seed=0)
        fresh.fit(X[train], Y[train], epochs=2, sample_weight=weights[train])
        assert loss == fresh.evaluate(X[test], Y[test])["loss"]
    assert model.history.epochs == 0
    assert str(scores).split()[:4] == ["6", "folds", "mean", "std"]


@pytest.mark.parametrize("keywords", [{}, {"input_shape": 2}])
def test_the_seed_repeats_the_scores_of_an_unseeded_model(keywords):
    first, again, other = (
        nn.cross_validate(make(**keywords), X, Y, 2, seed=seed, epochs=1)["loss"].tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_recipe_never_sees_the_groups_it_is_tested_on():
    groups, seen = np.arange(30) // 3, []

    def recipe(x, y, seed):
        seen.append(set(x[:, 0]))
        return make(seed=seed).build(x, y)

    scores = nn.cross_validate(recipe, groups[:, None], Y, 5, groups=groups)
    for trained_on, (_, test) in zip(seen, scores.folds, strict=True):
        assert trained_on == set(groups) - set(groups[test])


def test_a_callback_that_holds_the_optimiser_cannot_carry_its_rate_into_the_next_fold():
    optimizer, rates = nn.SGD(1), []

    def halve(model, history):
        rates.append(history["lr"][-1])
        optimizer.lr /= 2

    nn.cross_validate(make(), X, Y, 2, optimizer=optimizer, epochs=2, callbacks=[halve])
    assert rates == [1, 0.5, 1, 0.5]


def test_a_bad_value_is_named_by_its_row_in_the_whole_table():
    x = X.copy()
    x[29, 1] = np.nan
    with pytest.raises(ValueError, match="row 29, column 1"):
        nn.cross_validate(make(), x, Y)


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        (make().build(X, Y), {}, "already seen data"),
        (make(), {"checkpoint": "c.npz"}, "share one checkpoint"),
        (make(), {"folds": 1}, "2 or more"),
        (make(), {"folds": 31}, "too few"),
        (make(), {"epoch": 1}, "epoch"),
        ([nn.Dense(1)], {}, "must be a Model"),
        (lambda x, y, seed: None, {}, "recipe's result"),
        (lambda x, y, seed: None, {"epochs": 1}, "epochs= has no use"),
    ],
)
def test_bad_input_is_named(model, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nn.cross_validate(model, X, Y, **keywords)


def halve_the_rate(model, history):
    model.state.optimizer.lr /= 2


@pytest.mark.parametrize(
    "pool",
    [ThreadPoolExecutor, partial(ProcessPoolExecutor, mp_context=get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_an_executor_gives_the_same_scores(pool):
    x, y = nn.datasets.sonar()
    model = nn.Model([nn.Standardize(), nn.Dropout(0.2), nn.Dense(1)], nn.BinaryCrossEntropy())
    fit = {"epochs": 3, "optimizer": nn.SGD(0.1), "callbacks": [halve_the_rate]}
    with pool(2) as executor:
        spread = nn.cross_validate(model, x, y, folds=3, executor=executor, **fit)
    assert (
        spread["loss"].tolist() == nn.cross_validate(model, x, y, folds=3, **fit)["loss"].tolist()
    )
    assert fit["optimizer"].lr == 0.1


@pytest.mark.parametrize("keywords", [{}, {"input_shape": 2}])
@pytest.mark.parametrize("taken", [0, 1], ids=["scaling", "weights"])
def test_a_layer_from_a_trained_model_is_refused(keywords, taken):
    trained, layers = make(), [nn.Standardize(), nn.Dense(1)]
    trained.fit(X, Y, epochs=1)
    layers[taken] = trained.layers[taken]
    with pytest.raises(ValueError, match="from another"):
        nn.cross_validate(nn.Model(layers, nn.BinaryCrossEntropy(), **keywords), X, Y, epochs=1)


def test_weights_that_were_written_in_are_refused():
    model = make(input_shape=2)
    model.theta = [-9, 0, 0]
    with pytest.raises(ValueError, match="from another"):
        nn.cross_validate(model, X, Y, epochs=1)


def test_a_recipe_that_keeps_one_model_is_refused():
    model = make()
    with pytest.raises(ValueError, match="same model for two folds"):
        nn.cross_validate(lambda x, y, seed: model.build(x, y), X, Y)


def test_more_repeats_leave_the_earlier_ones_alone():
    once, twice = (nn.cross_validate(make(), X, Y, 3, repeats=n, epochs=1)["loss"] for n in (1, 2))
    assert twice[:3].tolist() == once.tolist() != twice[3:].tolist()
