import sys

import pytest
from hypothesis import strategies as st

import nanonet as nn
from examples import broken_layers
from nanonet.testing import check_layer


@pytest.mark.parametrize("layer", [nn.ReLU, nn.Softmax, nn.BatchNorm, nn.Dropout(0.5), nn.Dense(2)])
def test_a_right_layer_passes(layer):
    check_layer(layer, examples=15)


def test_images_and_options_are_drawn():
    sizes = range(3, 6)
    check_layer(nn.Conv2D, (sizes, sizes, 2), filters=2, size=range(1, 4), examples=10)


def test_the_case_is_shrunk_and_diagnosed():
    # Only windows that overlap show the fault, and two of size 2 need three values.
    with pytest.raises(AssertionError, match=r"(?s)shape \(2, 3\), size=2, stride=1.*overwritten"):
        check_layer(broken_layers.MovingAverage, (range(3, 9),), size=range(1, 4), stride=1)
    check_layer(broken_layers.MovingAverage, (range(3, 9),), size=range(1, 4), stride=3)


def test_a_fault_under_another_option_is_found():
    class Forgetful(nn.LeakyReLU):
        def backward(self, saved, delta, run):
            return delta * saved.phi_prime.clip(0), {}

    check_layer(Forgetful)
    with pytest.raises(AssertionError, match="slope=-1"):
        check_layer(Forgetful, slope=st.integers(-5, 5))


def test_a_fault_when_predicting_is_found():
    class Lazy(nn.Tanh):
        def backward(self, saved, delta, run):
            return super().backward(saved, delta, run) if run.training else (delta, {})

    with pytest.raises(AssertionError, match="training=False"):
        check_layer(Lazy)


def test_a_fault_that_the_starting_values_hide_is_found():
    class Scale(nn.Layer):
        def initial_parameters(self, shape, rng):
            return {"gamma": 1.0}

        def forward(self, a, run):
            return self.gamma * a, nn.Saved(a=a)

        def backward(self, saved, delta, run):
            return delta, {"gamma": (delta * saved.a).sum()}

    assert nn.check_gradients(Scale(), [[1.0, 2.0]])
    with pytest.raises(AssertionError, match="∂C/∂input"):
        check_layer(Scale)


def test_a_case_that_raises_is_a_failure_and_not_skipped():
    with pytest.raises(AssertionError, match=r"shape \(2, 1\).*softmax of one value"):
        check_layer(nn.Softmax, (range(1, 4),))


@pytest.mark.parametrize(
    ("layer", "keywords", "message"),
    [
        ("tanh", {}, "a layer or its class"),
        (nn.LeakyReLU(), {"slope": 0.1}, "pass the class"),
        (nn.Tanh, {"shape": 4}, "must be a tuple"),
        (nn.Tanh, {"shape": (range(4),)}, "1 or more"),
        (nn.Tanh, {"examples": 0}, "examples"),
    ],
)
def test_bad_arguments_are_refused(layer, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_layer(layer, **keywords)


def test_without_hypothesis_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    with pytest.raises(ImportError, match="pip install hypothesis"):
        check_layer(nn.Tanh)


def test_a_slip_in_the_code_is_not_put_down_to_the_case():
    class Misspelt(nn.Tanh):
        def backward(self, saved, delta, run):
            return delta * saved.slope, {}

    with pytest.raises(AssertionError, match=r"AttributeError: .*'slope'$"):
        check_layer(Misspelt, examples=2)
