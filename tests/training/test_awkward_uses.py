"""Uses that combine features, where a wrong result would pass unseen."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import nanonet as nn

X = np.random.default_rng(0).normal(size=(40, 4))
Y = (X[:, 0] > 0).astype(int)


def make(*layers, outputs=1, **options):
    loss = nn.BinaryCrossEntropy() if outputs == 1 else nn.CrossEntropy()
    return nn.Model([*layers, nn.Dense(outputs)], loss, seed=0, **options)


def train_more(model):
    model.fit(X, Y, epochs=1)


def edit(model):
    model.theta += 1


@pytest.mark.parametrize("change", [train_more, edit])
def test_a_checkpoint_never_undoes_what_a_model_has_learnt_since(change, tmp_path):
    model, adam = make(), nn.Adam()
    model.fit(X, Y, optimizer=adam, epochs=2, checkpoint=tmp_path / "run.npz")
    change(model)
    theta = model.theta.copy()
    with pytest.raises(ValueError, match="starting weights"):
        model.fit(X, Y, optimizer=adam, epochs=3, checkpoint=tmp_path / "run.npz")
    assert_array_equal(model.theta, theta)


def test_a_run_whose_callback_lowers_the_rate_resumes_in_the_same_process(tmp_path):
    def run(*lengths):
        model, sgd = make(), nn.SGD(0.1)

        def halve(*_):
            sgd.lr /= 2

        for epochs in lengths:
            path = tmp_path / f"{len(lengths)}.npz"
            model.fit(X, Y, optimizer=sgd, epochs=epochs, checkpoint=path, callbacks=[halve])
        return model.theta

    assert_array_equal(run(2, 3, 4), run(4))


def test_weights_in_a_series_go_by_label():
    y, weights = np.where(Y, "ok", "bad"), pd.Series({"ok": 1.0, "bad": 9.0})
    as_series, as_dict = (
        nn.Model([nn.Dense(1)], nn.BinaryCrossEntropy(each), seed=0)
        for each in (weights, weights.to_dict())
    )
    as_series.fit(X, y, epochs=1, balance=weights)
    as_dict.fit(X, y, epochs=1, balance=weights.to_dict())
    assert_array_equal(as_series.theta, as_dict.theta)


def test_column_names_are_kept_though_arrays_came_first():
    model, frame = make().build(X, Y), pd.DataFrame(X, columns=list("abcd"))
    model.fit(frame, Y, epochs=1)
    assert_array_equal(model(frame[list("dcba")]), model(frame))


def test_one_hot_columns_go_by_the_names_of_the_classes():
    y = np.where(Y, "a", "b")
    model = make(outputs=2, classes=["b", "a"])
    model.fit(X, pd.get_dummies(y), optimizer=nn.Adam(0.1), epochs=20)
    assert (model.predict(X) == y).mean() > 0.9


@pytest.mark.parametrize("x", [(10 * X).astype(int) + 1_700_000_000, 1e-50 * X])
def test_a_column_that_float32_would_flatten_is_refused(x):
    with pytest.raises(ValueError, match=r"Column 0.*float64"):
        make(nn.Standardize()).fit(x, Y)
    model = make(nn.Standardize(), dtype="float64")
    model.fit(x, Y, optimizer=nn.Adam(0.1), epochs=20)
    assert model.evaluate(x, Y)["accuracy"] > 0.9


def test_a_constant_with_rounding_noise_is_only_a_constant():
    x = np.column_stack([X, np.where(Y, 0.3, 0.1 + 0.2)])
    assert make(nn.Standardize()).build(x, Y).layers[0].std[-1] == 1


def test_a_schedule_that_has_ended_is_pointed_out():
    model = make()
    model.fit(X, Y, optimizer=nn.SGD(nn.schedules.Cosine(0.1, epochs=2)), epochs=2)
    with pytest.warns(UserWarning, match="has ended"):
        model.fit(X, Y, epochs=1)


def test_an_overflow_inside_the_optimiser_is_reported():
    with pytest.raises(nn.Diverged, match=r"0\.w is too large for Adam"):
        make().fit(1e22 * X, Y)
    model = make(input_shape=4)
    theta = model.theta.copy()
    with pytest.raises(nn.Diverged, match="not taken"):
        model.step(1e20 * X, Y, nn.SGD(1e20))
    assert_array_equal(model.theta, theta)


def test_only_a_boolean_stops_training():
    assert make().fit(X, Y, epochs=3, callbacks=[lambda *_: "a figure"]).epochs == 3
    assert make().fit(X, Y, epochs=3, callbacks=[lambda *_: np.True_]).epochs == 1


def test_running_statistics_can_be_frozen_by_name():
    model = make(nn.BatchNorm(), input_shape=4)
    model.freeze("0.mean")
    model.fit(X + 5, Y, epochs=1)
    assert not model.layers[0].mean.any()
    assert (model.layers[0].variance != 1).all()


def test_a_fit_refused_at_its_first_step_leaves_the_history_and_the_optimiser():
    model = make(nn.BatchNorm())
    history = model.fit(X, Y, epochs=2)
    with pytest.raises(ValueError, match="larger batch"):
        model.fit(X, Y, batch_size=1, optimizer=nn.SGD(9))
    assert model.history is history
    assert model.fit(X, Y, epochs=1)["lr"] == [0.001]


def test_cross_validation_takes_a_class_of_one_row():
    y = np.where(Y, "a", "b")
    y[0] = "c"
    scores = nn.cross_validate(make(outputs=3), X, y, folds=3, epochs=1)
    assert sum(report.confusion[2].sum() for report in scores.reports) == 1


def test_softmax_twice_is_refused():
    with pytest.raises(ValueError, match="twice"):
        nn.Model([nn.Dense(3), nn.Softmax(), nn.Softmax()], nn.CrossEntropy())


def test_a_history_with_a_callback_s_text_in_it_can_be_shown():
    history = nn.History({"loss": [0.5, 0.25], "phase": ["warm", "cold"], "note": [None]})
    assert repr(history) == "<History of 2 epochs, loss 0.25>"
