import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from tests import stand_in
from tests.strategies import LOSSES, assert_slopes, concrete, loss_cases, model_cases

every_loss = pytest.mark.parametrize("kind", LOSSES)


def test_every_built_in_loss_has_a_strategy():
    assert concrete(nn.Loss, "cost") == set(LOSSES)


@every_loss
@given(data=st.data())
def test_the_gradient_matches_central_differences(kind, data):
    loss, outputs, y = data.draw(loss_cases(kind))
    gradient = loss.gradient(outputs, y)
    for row in range(len(y)):
        # Only a sample's own outputs may move its cost.
        own = gradient * (np.arange(len(y)) == row).reshape(-1, *[1] * (y.ndim - 1))
        assert_slopes(own, lambda row=row: loss.cost(outputs, y)[row], outputs)


@every_loss
@given(data=st.data())
def test_a_models_gradients_match_central_differences(kind, data):
    model, x, y, weights = data.draw(model_cases(kind))
    gradients = model.gradients(x, y, weights)[1]
    assert list(gradients) == list(model.parameters)
    flat = np.concatenate([gradient.ravel() for gradient in gradients.values()])
    direction = np.random.default_rng(model.seed).normal(size=(4, flat.size)) / flat.size**0.5
    start, distance = model.theta.copy(), np.zeros(4)

    def cost():
        model.theta = start + distance @ direction
        return model.gradients(x, y, weights)[0]

    assert_slopes(direction @ flat, cost, distance)


@every_loss
@given(data=st.data())
def test_float32_stays_float32_on_both_devices_and_inputs_are_left_alone(kind, data):
    loss, *exact = data.draw(loss_cases(kind))
    single = [each.astype(np.float32) for each in exact]
    for array in (*exact, *single):
        array.flags.writeable = False
    for method in (loss.cost, loss.gradient):
        with stand_in.installed() as cupy:
            on_device = method(*map(cupy.asarray, single))
            assert stand_in.waits == []
        for value in (method(*single), on_device.get()):
            assert value.dtype == np.float32
            assert_allclose(value, method(*exact), 1e-4, 1e-4)


@every_loss
@given(data=st.data())
def test_a_loss_survives_save_and_load(kind, tmp_path_factory, data):
    model, x, y, weights = data.draw(model_cases(kind))
    cost = model.gradients(x, y, weights)[0]
    model.save(path := tmp_path_factory.getbasetemp() / "loss.npz")
    assert nn.load(path).gradients(x, y, weights)[0] == pytest.approx(cost, rel=1e-12)


@given(loss_cases(nn.CrossEntropy))
def test_cross_entropy_against_a_loop(case):
    loss, outputs, targets = case
    expected, smoothing = [], loss.label_smoothing
    for z, y in zip(outputs.tolist(), targets.tolist(), strict=True):
        surprises = [-math.log(math.exp(each) / sum(map(math.exp, z))) for each in z]
        plain = sum(p * surprise for p, surprise in zip(y, surprises, strict=True))
        weight = sum(p * w for p, w in zip(y, loss.class_weight or [1] * len(y), strict=True))
        expected.append(weight * ((1 - smoothing) * plain + smoothing * np.mean(surprises)))
    assert_allclose(loss.cost(outputs, targets), expected, 1e-9, 1e-12)


@given(loss_cases(nn.BinaryCrossEntropy))
def test_each_binary_output_is_a_cross_entropy_of_two_classes(case):
    loss, z, y = case
    general = nn.CrossEntropy(loss.class_weight, loss.label_smoothing)
    columns = [
        general.cost(np.c_[0 * logit, logit], np.c_[1 - p, p])
        for logit, p in zip(z.T, y.T, strict=True)
    ]
    assert_allclose(loss.cost(z, y), sum(columns), 1e-9, 1e-12)


@pytest.mark.parametrize(
    ("loss", "outputs", "targets", "expected"),
    [
        (nn.Quadratic(), [[1, 2], [0, 0]], [[0, 0], [3, 4]], (2.5 + 12.5) / 2),
        (nn.MeanSquaredError(), [[1, 2, 2]], [[0, 0, 0]], 3),
        (nn.MeanSquaredError(), np.full((1, 2, 3), 2), np.zeros((1, 2, 3)), 4),
        (nn.Huber(), [[0.5, -3]], [[0, 0]], (0.125 + 2.5) / 2),
        (nn.Huber(2), [[1.5], [5]], [[0], [0]], (1.125 + 8) / 2),
        (nn.BinaryCrossEntropy(), [[math.log(3)]], [[1]], math.log(4 / 3)),
        (nn.BinaryCrossEntropy(), [[0, 0]], [[1, 0]], math.log(4)),
        (nn.BinaryCrossEntropy(class_weight={1: 3}), [0, 0], [0, 1], math.log(4)),
        (nn.CrossEntropy(), np.log([[1, 2, 5]]), [[0, 1, 0]], math.log(4)),
        (nn.CrossEntropy(), [[1000, -1000]], [[0, 1]], 2000),
    ],
)
def test_costs_by_hand(loss, outputs, targets, expected):
    assert loss(outputs, targets) == pytest.approx(expected, rel=1e-12)


def test_sample_weights_multiply_costs_and_the_divisor_stays_the_number_of_rows():
    assert nn.Quadratic()([2, 4], [0, 0], sample_weight=[3, 0]) == 3
    model = nn.Model([nn.Flatten()], nn.Quadratic())
    assert model.gradients([[2.0], [4.0]], [0.0, 0.0], sample_weight=[3, 0])[0] == 3


def test_a_column_against_a_vector_is_not_broadcast():
    assert nn.MeanSquaredError()([[1], [2], [3]], [1, 2, 3]) == 0
    model = nn.Model([nn.Flatten()], nn.MeanSquaredError())
    assert model.evaluate([[1], [2], [3]], [1, 2, 3])["loss"] == 0


@pytest.mark.parametrize("shape", [(3, 2), (1, 3), (2,), (3, 1, 1)])
def test_any_other_mismatch_is_refused_with_both_shapes(shape):
    with pytest.raises(ValueError) as error:
        nn.MeanSquaredError()(np.zeros((3, 1)), np.zeros(shape))
    assert "(3, 1)" in str(error.value)
    assert str(shape) in str(error.value)


def test_a_model_refuses_a_mismatch_with_both_shapes():
    with pytest.raises(ValueError, match=r"\(3, 1\).*\(3, 2\)"):
        nn.Model([nn.Dense(1)], nn.MeanSquaredError()).gradients(np.ones((3, 4)), np.ones((3, 2)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("logit", "target"), [(1000, 0), (-1000, 1)])
def test_a_wrong_logit_of_1000_costs_1000_and_has_gradient_1(logit, target, dtype):
    layers = [nn.Dense(1, init="zeros"), nn.Sigmoid()]
    model = nn.Model(layers, nn.BinaryCrossEntropy(), input_shape=1, dtype=dtype)
    model.parameters["0.b"] = logit
    cost, gradients = model.gradients([[0.0]], [target])
    assert cost == 1000
    assert_array_equal(gradients["0.b"], [logit / 1000])


def test_a_softmax_of_one_output_is_refused_with_the_fix():
    for layers in ([nn.Dense(1), nn.Softmax()], [nn.Dense(1)]):
        with pytest.raises(ValueError, match="Sigmoid with BinaryCrossEntropy"):
            nn.Model(layers, nn.CrossEntropy(), input_shape=3)


@pytest.mark.parametrize("shape", [(3,), (3, 1), (2, 3, 4)])
def test_cross_entropy_alone_needs_a_row_of_logits_a_sample(shape):
    with pytest.raises(ValueError, match="one for each class"):
        nn.CrossEntropy()(np.ones(shape), np.ones(shape))


@pytest.mark.parametrize(
    ("loss", "targets"),
    [
        (nn.BinaryCrossEntropy(), [[-1, 1]]),
        (nn.BinaryCrossEntropy(), [[1, 2]]),
        (nn.CrossEntropy(), [[-1, 2]]),
    ],
)
def test_a_cross_entropy_alone_refuses_targets_that_are_not_probabilities(loss, targets):
    with pytest.raises(ValueError, match="from 0 to 1"):
        loss([[0, 3]], targets)


@pytest.mark.parametrize(
    ("loss", "last", "fix"),
    [
        (nn.CrossEntropy(), nn.Tanh(), "Softmax"),
        (nn.CrossEntropy(), nn.Sigmoid(), "Softmax"),
        (nn.BinaryCrossEntropy(), nn.Tanh(), "Sigmoid"),
        (nn.BinaryCrossEntropy(), nn.Softmax(), "Sigmoid"),
    ],
)
def test_another_activation_into_a_cross_entropy_is_refused_with_the_fix(loss, last, fix):
    with pytest.raises(ValueError, match=rf"End it with {fix}\(\)"):
        nn.Model([nn.Dense(2), last], loss)


@pytest.mark.parametrize("ending", [[], [nn.Softmax()], [nn.Sequential([nn.Softmax()])]])
def test_softmax_is_applied_exactly_once(ending):
    model = nn.Model([nn.Flatten(), *ending], nn.CrossEntropy())
    assert model.evaluate(50 * np.eye(10), np.arange(10))["loss"] < 1e-6
    assert_allclose(model(50 * np.eye(10)), np.eye(10), atol=1e-6)


def test_a_class_weight_does_not_cancel_in_a_batch_of_one_class():
    assert nn.CrossEntropy([1, 3])([[0, 0]], [[0, 1]]) == pytest.approx(2.079, abs=5e-4)
    model = nn.Model([nn.Flatten()], nn.CrossEntropy({"a": 3}), classes=["b", "a"])
    assert model.gradients([[0, 0]], ["a"])[0] == pytest.approx(2.079, abs=5e-4)
    assert model.gradients([[0, 0]], ["b"])[0] == pytest.approx(0.693, abs=5e-4)


def test_a_weight_for_a_class_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="7"):
        nn.CrossEntropy({7: 2})([[0, 0]], [[0, 1]])


def test_a_users_own_loss_trains():
    class Absolute(nn.Loss):
        def cost(self, a, y):
            return abs(a - y).sum(axis=1)

        def gradient(self, a, y):
            return np.sign(a - y)

    x, y = np.zeros((5, 1)), np.array([1.0, 2, 3, 4, 100])
    model = nn.Model([nn.Dense(1)], Absolute(), seed=0)
    model.fit(x, y, optimizer=nn.SGD(0.1), epochs=150)
    assert model.predict(x[:1]) == pytest.approx(3, abs=0.05)  # the median, not the mean
    assert nn.check_gradients(model, x, y + 0.5)


def test_a_loss_that_gives_one_number_for_the_batch_is_refused():
    class Averaged(nn.Quadratic):
        def cost(self, a, y):
            return ((a - y) ** 2).mean()

    with pytest.raises(ValueError, match="one cost a sample"):
        nn.Model([nn.Dense(1)], Averaged()).gradients(np.ones((3, 2)), np.ones(3))


def test_class_weights_follow_their_labels_into_a_model_with_another_order(tmp_path):
    x, y = np.arange(8.0).reshape(4, 2), ["a", "b", "b", "a"]
    first = nn.Model([nn.Dense(2)], nn.CrossEntropy({"a": 5}), classes=["a", "b"]).build(x, y)
    first.save(tmp_path / "first.npz")
    for source in (first, nn.load(tmp_path / "first.npz")):
        second = nn.Model([nn.Dense(2)], source.loss, classes=["b", "a"]).build(x, y)
        assert second.loss.class_weight == (1, 5)
