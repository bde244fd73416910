import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import nanonet as nn
from tests.strategies import LOSSES, layer_cases, model_cases

X = np.random.default_rng(0).normal(size=(6, 4))


def wrong(report):
    assert bool(report) == ("WRONG" not in repr(report))
    return [finding.name for finding in report.findings if not finding.passed]


def faulty(kind, below=lambda delta, saved: delta, own=lambda gradients: gradients):
    """A subclass of `kind` whose backward results are spoilt by these functions."""

    class Faulty(kind):
        def backward(self, saved, delta, run):
            delta, gradients = super().backward(saved, delta, run)
            return below(delta, saved), own(gradients)

    return Faulty


@given(layer_cases())
def test_no_false_alarm_on_random_stacks(case):
    report = nn.check_gradients(case.layer, case.x, training=case.training, seed=case.seed)
    assert report, report


@given(st.sampled_from(list(LOSSES)).flatmap(model_cases))
def test_no_false_alarm_on_random_models(case):
    model, x, y, _ = case
    report = nn.check_gradients(model, x, y, entries=10)
    assert report, report


@pytest.mark.parametrize("layer", [nn.ReLU(), nn.LeakyReLU(0.3)])
def test_no_false_alarm_at_a_corner(layer):
    report = nn.check_gradients(layer, np.zeros((3, 4)))
    assert report
    assert report.findings[0].kinks == 12


class Largest(nn.Layer):
    def forward(self, a, run):
        return a.max(axis=1, keepdims=True), nn.Saved(first=np.eye(a.shape[1])[a.argmax(axis=1)])

    def backward(self, saved, delta, run):
        return delta * saved.first, {}


@pytest.mark.parametrize("seed", range(10))
def test_no_false_alarm_on_ties_or_on_dead_units_with_zero_biases(seed):
    assert nn.check_gradients(Largest(), np.ones((12, 4)), seed=seed)
    layers = [nn.Dense(3), nn.ReLU(), nn.Dropout(0.5)] * 3 + [nn.Dense(2)]
    model = nn.Model(layers, nn.CrossEntropy(), seed=seed)
    assert nn.check_gradients(model, X.clip(0), [0, 1] * 3, seed=seed)


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 1e3, 1e6, 1e9])
def test_no_false_alarm_on_data_of_any_size(scale):
    for layer in (nn.Dense(3), nn.Tanh(), nn.ReLU(), nn.GELU(), nn.Softmax(), nn.Standardize()):
        report = nn.check_gradients(layer, X * scale)
        assert report, (layer, report)
    for layers in ([nn.Dense(1)], [nn.Standardize(), nn.Dense(1), nn.Unstandardize()]):
        model = nn.Model(layers, nn.MeanSquaredError(), seed=0)
        report = nn.check_gradients(model, X * scale, X[:, 0] * scale)
        assert report, (model, report)


def test_the_model_is_left_unchanged():
    def make():
        layers = [nn.Standardize(), nn.Dense(5), nn.ReLU(), nn.Dropout(0.5), nn.Dense(2)]
        return nn.Model(layers, nn.CrossEntropy(), seed=0)

    checked, untouched, y = make(), make(), [0, 1] * 3
    for _ in range(2):  # before it has seen data, and after
        assert nn.check_gradients(checked, 9 * X[:4], y[:4])
        for model in (checked, untouched):
            model.fit(X, y, epochs=1)
        assert checked.theta.dtype == np.float32
        assert_array_equal(checked(X), untouched(X))


def test_the_layer_and_its_input_are_left_unchanged():
    layer, x = nn.Dense(3), X.copy()
    x.flags.writeable = False
    assert nn.check_gradients(layer, x)
    assert vars(layer) == vars(nn.Dense(3))


@pytest.mark.parametrize(
    "layer",
    [
        faulty(nn.Softmax, lambda delta, saved: 0 * delta)(),
        faulty(nn.Sigmoid, lambda delta, saved: 1.0001 * delta)(),
        faulty(nn.Tanh, lambda delta, saved: np.roll(delta, 1, axis=0))(),
        faulty(nn.ReLU, lambda delta, saved: delta + 1e-4 * (saved.a == 0))(),
        faulty(nn.GELU, lambda delta, saved: delta * (saved.z > -1))(),
        faulty(nn.Dropout, lambda delta, saved: delta * 0.9)(0.1),
        faulty(nn.Dense, lambda delta, saved: None)(3),
        faulty(nn.Dense, lambda delta, saved: delta[:1])(3),
        faulty(nn.Tanh, lambda delta, saved: delta * np.nan)(),
        faulty(nn.Tanh, lambda delta, saved: delta * np.inf)(),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_wrong_error_below_is_caught(layer, seed):
    assert wrong(nn.check_gradients(layer, X, seed=seed)) == ["input"]


@pytest.mark.parametrize(
    ("own", "name"),
    [
        (lambda g: g | {"w": g["w"].T}, "w"),
        (lambda g: g | {"b": g["b"] / 6}, "b"),
        (lambda g: g | {"b": g["b"][None]}, "b"),
        (lambda g: {"w": g["w"]}, "b"),
        (lambda g: g | {"bias": g["b"]}, "bias"),
    ],
)
def test_a_wrong_missing_or_stray_parameter_gradient_is_named(own, name):
    layer = faulty(nn.Dense, own=own)(4)
    assert wrong(nn.check_gradients(layer, X)) == [name]
    model = nn.Model([nn.Dense(4), layer], nn.Quadratic(), seed=0)
    assert wrong(nn.check_gradients(model, X, X)) == [f"1.{name}"]


@pytest.mark.parametrize("seed", range(5))
def test_one_wrong_entry_among_thousands_is_caught(seed):
    def spoil(gradients):
        gradients["w"][123, 2] = 0
        return gradients

    assert wrong(nn.check_gradients(faulty(nn.Dense, own=spoil)(1000), X, seed=seed)) == ["w"]


@pytest.mark.parametrize("scale", [1, 1e-2, 1e-4])
def test_a_fault_is_not_excused_as_a_corner_on_small_data(scale):
    class Gentle(nn.Layer):
        """Right in the flat tails, and wrong where the data lie."""

        def forward(self, a, run):
            return np.tanh(a / scale), nn.Saved(a=np.tanh(a / scale))

        def backward(self, saved, delta, run):
            return delta * (1 - abs(saved.a)) / scale, {}

    assert wrong(nn.check_gradients(Gentle(), X * scale)) == ["input"]


@pytest.mark.parametrize("x", [np.zeros((3, 4)), np.ones((3, 4))])
def test_a_fault_is_caught_on_data_that_lie_wholly_at_corners(x):
    layer = faulty(Largest, lambda delta, saved: 2 * delta)()
    assert wrong(nn.check_gradients(layer, x)) == ["input"]


def test_a_fault_under_one_option_or_mode_is_caught_there():
    class Forgetful(nn.LeakyReLU):
        def backward(self, saved, delta, run):
            return delta * np.where(saved.phi_prime == 1, 1, 0.01), {}

    class Unmasked(nn.Dropout):
        def backward(self, saved, delta, run):
            return delta, {}

    assert nn.check_gradients(Forgetful(), X)
    assert not nn.check_gradients(Forgetful(0.2), X)
    assert nn.check_gradients(Unmasked(0.5), X, training=False)
    assert not nn.check_gradients(Unmasked(0.5), X)


def test_a_nan_in_the_measured_gradient_is_a_failure():
    class Root(nn.Layer):
        def forward(self, a, run):
            return np.sqrt(a), nn.Saved()

        def backward(self, saved, delta, run):
            return 0 * delta, {}

    assert not nn.check_gradients(Root(), -np.ones((2, 2)))


def test_a_wrong_loss_is_caught():
    class Unhalved(nn.Quadratic):
        def cost(self, a, y):
            return ((a - y) ** 2).sum(axis=1)

    model = nn.Model([nn.Dense(4)], Unhalved(), seed=0)
    assert wrong(nn.check_gradients(model, X, X)) == ["0.w", "0.b"]


def test_the_report_shows_the_entry_and_both_values():
    def spoil(gradients):
        gradients["b"][1] = 77
        return gradients

    model = nn.Model([faulty(nn.Dense, own=spoil)(2, init="zeros")], nn.Quadratic())
    lines = repr(nn.check_gradients(model, [[1.0]], [[3.0, 5.0]])).splitlines()
    assert lines[0] == "The gradient check failed."
    assert ["0.b", "WRONG", "[1]", "77", "-5"] in [line.split() for line in lines]


def test_a_model_with_nothing_to_check_does_not_pass():
    with pytest.raises(ValueError, match="no parameters"):
        nn.check_gradients(nn.Model([nn.Tanh()], nn.Quadratic()), X, X)


@pytest.mark.parametrize(
    "arguments",
    [(nn.Dense(2), X, X), (nn.Model([nn.Dense(2)], nn.Quadratic()), X), (nn.Tanh, X), ("tanh", X)],
)
def test_a_call_of_the_wrong_form_is_refused(arguments):
    with pytest.raises(TypeError, match=r"(?i)call|Layer"):
        nn.check_gradients(*arguments)
