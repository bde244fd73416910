import datetime

import numpy as np
import pandas as pd
import pytest

import nanonet as nn


def learn(layers, loss, y, **keywords):
    """A model that has learnt y by heart, and its inputs."""
    x, model = np.eye(len(y)), nn.Model(layers, loss, seed=0, **keywords)
    model.fit(x, y, optimizer=nn.Adam(0.2), epochs=30)
    return model, x


@pytest.mark.parametrize(
    "y",
    [
        [1, -1],
        [3, 1, 2],
        ["b", "a"],
        [True, False],
        [2.5, -1.5],
        [1, "1", "é"],
        [datetime.date(2020, 1, 2), datetime.date(2020, 1, 1)],
        pd.Series(["x", "y"], dtype="category"),
        pd.Series([4, 9], dtype="Int64"),
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_given(y, tmp_path):
    model, x = learn([nn.Dense(len(y))], nn.CrossEntropy(), y)
    model.save(tmp_path / "m.npz")
    expected = y if isinstance(y, list) else y.tolist()
    for each in (model, nn.load(tmp_path / "m.npz")):
        assert repr(each.predict(x).tolist()) == repr(expected)


@pytest.mark.parametrize(
    ("last", "threshold", "no"), [(nn.Sigmoid(), 0.5, 0), (nn.Tanh(), 0, -1)], ids=repr
)
def test_targets_and_threshold_follow_the_last_activation(last, threshold, no):
    model, x = learn([nn.Dense(1), last], nn.Quadratic(), [0, 1])
    assert model.threshold == threshold
    np.testing.assert_allclose(model(x)[:, 0], [no, 1], atol=0.1)
    np.testing.assert_allclose(model.predict_proba(x), np.eye(2), atol=0.1)
    assert model.predict(x).tolist() == [0, 1]


def test_integers_into_one_unbounded_output_are_amounts():
    model, x = learn([nn.Dense(1)], nn.MeanSquaredError(), [0, 1])
    assert model.classes is None
    assert model.predict(x).shape == (2,)
    assert list(model.evaluate(x, [0, 1])) == ["loss", "mae", "rmse", "r2"]
    with pytest.raises(ValueError, match="Use predict"):
        model.predict_proba(x)


def test_targets_that_the_last_activation_cannot_reach_get_a_warning():
    with pytest.warns(UserWarning, match="from -1 to 1.*only gives 0 to 1") as caught:
        learn([nn.Dense(1), nn.Sigmoid()], nn.Quadratic(), [-1.0, 1.0])
    assert caught[0].filename == __file__


def test_a_matrix_with_binary_cross_entropy_is_multi_label():
    y = [[1, 1, 0], [0, 0, 0], [0, 1, 1]]
    model, x = learn([nn.Dense(3)], nn.BinaryCrossEntropy(), y)
    assert model.predict(x).tolist() == y


def test_one_hot_rows_train_as_their_labels_do():
    first, _ = learn([nn.Dense(3)], nn.CrossEntropy(), [2, 0, 1])
    second, _ = learn([nn.Dense(3)], nn.CrossEntropy(), np.eye(3)[[2, 0, 1]])
    assert (first.theta == second.theta).all()


def test_the_last_of_the_given_classes_is_positive():
    model, x = learn([nn.Dense(1)], nn.BinaryCrossEntropy(), ["M", "R"], classes=["R", "M"])
    assert model(x)[0, 0] > 0.9
    assert "Positive class: M" in str(model.evaluate(x, ["M", "R"]))


@pytest.mark.parametrize(
    ("outputs", "loss", "y", "message"),
    [
        (2, nn.CrossEntropy(), ["a", "b", "c"], r"3 classes \('a', 'b', 'c'\).* 2 outputs"),
        (1, nn.BinaryCrossEntropy(), [0, 1, 2], "3 classes"),
        (1, nn.BinaryCrossEntropy(), ["a", "a"], "one class only"),
        (2, nn.CrossEntropy(), ["a", None, "b"], "None at row 1"),
        (2, nn.CrossEntropy(), [[1, 0], [1, 1]], "Row 1 of y sums to 2"),
        (2, nn.CrossEntropy({"z": 2}), ["a", "b"], "weight for 'z'"),
        (2, nn.MeanSquaredError(), [0.5, 1.5], r"\(2, 2\) but y has shape \(2,\)"),
        (1, nn.MeanSquaredError(), [0.5, np.inf], "inf at row 1"),
    ],
)
def test_bad_labels_are_named(outputs, loss, y, message):
    with pytest.raises(ValueError, match=message):
        learn([nn.Dense(outputs)], loss, y)
