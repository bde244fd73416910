import numpy as np
import pytest

import nanonet as nn
from tests.gradcheck.test_check import X, faulty

IMAGES = np.random.default_rng(0).normal(size=(2, 6, 6, 2))


def diagnoses(*arguments, **options):
    report = nn.check_gradients(*arguments, **options)
    assert not report
    return [(fault.path, fault.finding.name, fault.cause) for fault in report.faults]


def windows(delta, size):
    for y, x in np.ndindex(delta.shape[1:3]):
        yield np.s_[:, y : y + size, x : x + size], delta[:, y, x]


class OverwritingConv(nn.Conv2D):
    def backward(self, saved, delta, run):
        below, gradients = super().backward(saved, delta, run)
        for patch, error in windows(delta, self.size):
            below[patch] = np.tensordot(error, self.w, 1)
        return below, gradients


class LastPatchConv(nn.Conv2D):
    def backward(self, saved, delta, run):
        below, gradients = super().backward(saved, delta, run)
        for patch, error in windows(delta, self.size):
            gradients["w"] = np.tensordot(error.T, saved.a[patch], 1)
        return below, gradients


class OverwritingPool(nn.MaxPool2D):
    def forward(self, a, run):
        return super().forward(a, run)[0], nn.Saved(a=a)

    def backward(self, saved, delta, run):
        below = np.zeros(saved.a.shape)
        for patch, error in windows(delta, self.size):
            won = saved.a[patch] == saved.a[patch].max(axis=(1, 2), keepdims=True)
            below[patch] = won * error[:, None, None]
        return below, {}


class DenseWithTanh(nn.Dense):
    def forward(self, a, run):
        z, saved = super().forward(a, run)
        return np.tanh(z), saved


class Logarithm(nn.Layer):
    def forward(self, a, run):
        return np.log(a), nn.Saved(a=a)

    def backward(self, saved, delta, run):
        return -delta / saved.a, {}


def below(kind, spoil, *arguments):
    return faulty(kind, spoil)(*arguments)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("layer", "x", "causes"),
    [
        (OverwritingConv(3, 3), IMAGES, {"input": "overwritten"}),
        (LastPatchConv(3, 3), IMAGES, {"w": "overwritten"}),
        (OverwritingPool(3, 1), IMAGES, {"input": "overwritten"}),
        (DenseWithTanh(3), X, dict.fromkeys(["input", "w", "b"], "wrong derivative")),
        (Logarithm(), abs(X) + 0.01, {"input": "sign"}),
        (below(nn.Softmax, lambda delta, saved: 0 * delta), X, {"input": "zeros"}),
        (below(nn.Dropout, lambda delta, saved: delta / 2, 0.5), X, {"input": "factor"}),
        (below(nn.ReLU, lambda delta, saved: -delta), 0 * X, {"input": "sign"}),
        (below(nn.Tanh, lambda delta, saved: delta * np.nan), X, {"input": "not finite"}),
        (below(nn.Tanh, lambda delta, saved: None), X, {"input": "missing"}),
        (faulty(nn.Dense, own=lambda g: g | {"w": g["w"].T})(3), X, {"w": "transpose"}),
        (faulty(nn.Dense, own=lambda g: g | {"b": g["b"][None]})(3), X, {"b": "shape"}),
        (faulty(nn.Dense, own=lambda g: g | {"c": g["b"]})(3), X, {"c": "stray"}),
        (
            faulty(nn.Conv2D, own=lambda g: g | {"w": g["w"].swapaxes(1, 2)})(8, 3),
            IMAGES,
            {"w": "transpose"},
        ),
    ],
)
def test_the_cause_is_named(layer, x, causes, seed):
    assert diagnoses(layer, x, seed=seed) == [("", *each) for each in causes.items()]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "spoil",
    [
        lambda delta, saved: np.roll(delta, 1, axis=0),
        lambda delta, saved: delta + 0.01,
        lambda delta, saved: delta[:, ::-1],
        lambda delta, saved: abs(delta),
    ],
)
def test_no_cause_is_invented_for_an_unfamiliar_fault(spoil, seed):
    for layer in (below(nn.Tanh, spoil), below(nn.Dense, spoil, 4), below(nn.Softmax, spoil)):
        assert diagnoses(layer, X, seed=seed) == [("", "input", "unknown")]
    assert diagnoses(below(nn.MaxPool2D, spoil, 2, 1), IMAGES, seed=seed)[0][2] == "unknown"


def test_a_factor_is_stated():
    (fault,) = nn.check_gradients(below(nn.Tanh, lambda delta, saved: 1.5 * delta), X).faults
    assert "1.5 times" in fault.explanation


@pytest.mark.parametrize("seed", range(3))
def test_one_wrong_entry_among_thousands_is_located_and_not_explained(seed):
    def spoil(gradients):
        gradients["w"][123, 2] = 7
        return gradients

    (fault,) = nn.check_gradients(faulty(nn.Dense, own=spoil)(1000), X, seed=seed).faults
    assert (fault.finding.entry, fault.finding.backward, fault.cause) == ((123, 2), 7, "unknown")


def test_the_layers_at_fault_are_named_and_those_below_them_are_not():
    flipped = below(nn.Tanh, lambda delta, saved: -delta)
    halved = faulty(nn.Dense, own=lambda g: g | {"b": g["b"] / 2})(4)
    layers = [nn.Dense(4), nn.Residual([nn.BatchNorm(), flipped]), nn.Dropout(0.2), halved]
    model = nn.Model(layers, nn.Quadratic(), seed=0)
    assert diagnoses(model, X, X) == [("1.layers.1", "input", "sign"), ("3", "b", "factor")]
    assert "Fault in layer 1.layers.1, Faulty(): ∂C/∂input" in repr(nn.check_gradients(model, X, X))
    assert diagnoses(nn.Sequential(layers[:2]), X) == [("1.layers.1", "input", "sign")]


def test_a_loss_is_blamed_for_its_own_fault():
    class Backwards(nn.Quadratic):
        def gradient(self, a, y):
            return y - a

    model = nn.Model([nn.Dense(4)], Backwards(), seed=0)
    assert diagnoses(model, X, X) == [("loss", "input", "sign")]


def test_an_error_of_the_wrong_shape_is_blamed_on_its_source():
    layers = [nn.Dense(3), below(nn.Tanh, lambda delta, saved: delta.T), nn.Dense(4)]
    assert diagnoses(nn.Model(layers, nn.Quadratic(), seed=0), X, X) == [
        ("1", "input", "transpose")
    ]


def test_a_layer_that_writes_into_its_input_is_named():
    class Doubling(nn.Layer):
        def forward(self, a, run):
            a *= 2
            return a, nn.Saved()

        def backward(self, saved, delta, run):
            return 2 * delta, {}

    model = nn.Model([nn.Dense(3), nn.Tanh(), Doubling(), nn.Dense(4)], nn.Quadratic(), seed=0)
    assert diagnoses(model, X, X) == [("2", "", "in place")]


def test_no_layer_is_blamed_when_each_is_right_by_itself():
    class Moody(nn.Dense):
        def backward(self, saved, delta, run):
            return super().backward(saved, delta if run.needs_input_gradient else -delta, run)

    assert diagnoses(nn.Model([Moody(4)], nn.Quadratic(), seed=0), X, X) == [("", "", "unknown")]


def test_a_backward_that_returns_no_pair_is_told_so():
    class Bare(nn.Tanh):
        def backward(self, saved, delta, run):
            return delta

    with pytest.raises(TypeError, match="must return a pair"):
        nn.check_gradients(nn.Model([nn.Dense(4), Bare()], nn.Quadratic()), X, X)


def test_no_false_alarm_on_a_pyramidnet():
    model = nn.Model(nn.architectures.pyramidnet(20, 12, classes=2), nn.CrossEntropy(), seed=0)
    report = nn.check_gradients(model, np.random.default_rng(0).normal(size=(2, 8, 8, 3)), [0, 1])
    assert report, report


def test_a_blank_background_is_a_kink_and_a_fault_behind_it_is_still_found():
    x = np.zeros((2, 14, 14))
    x[:, 5:9, 6:8] = 1
    layers = nn.architectures.mnist_convnet(classes=2)
    layers[0], layers[3] = nn.Conv2D(4, 3), nn.Conv2D(6, 3)
    report = nn.check_gradients(nn.Model(layers, nn.CrossEntropy(), seed=0), x, [0, 1])
    assert report
    assert any(finding.kinks for finding in report.findings)
    layers[3] = OverwritingConv(6, 3)
    model = nn.Model(layers, nn.CrossEntropy(), seed=0)
    assert diagnoses(model, x, [0, 1]) == [("3", "input", "overwritten")]
