"""Layers as users write them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn

X = np.random.default_rng(0).normal(5, 20, size=(40, 4))
Y = (X[:, 0] > 5).astype(int)


def model_of(*layers, **options):
    return nn.Model([*layers, nn.Dense(1)], nn.BinaryCrossEntropy(), seed=0, **options)


class Gain(nn.Layer):
    """Its parameter has the name of the setting that it is drawn with."""

    def __init__(self, gain, init):
        self.gain, self.init = gain, init

    def initial_parameters(self, shape, rng):
        return {"gain": rng.normal(self.init(shape), self.gain, shape)}

    def forward(self, a, run):
        return a * self.gain, nn.Saved(a=a)

    def backward(self, saved, delta, run):
        return delta * self.gain, {"gain": (delta * saved.a).sum(axis=0)}


def nothing(shape):
    return np.zeros(shape)


def test_a_parameter_may_take_the_name_of_a_setting(tmp_path):
    model = model_of(Gain(0.5, nothing), input_shape=4)
    assert len(set(model.parameters["0.gain"])) == 4
    model.fit(X, Y, epochs=2)
    model.save(tmp_path / "model.npz")
    assert_array_equal(nn.load(tmp_path / "model.npz", custom=[Gain, nothing])(X), model(X))
    assert_array_equal(nn.Model(model.layers, model.loss)(X), model(X))


class Undeclared(nn.Layer):
    def __init__(self):
        self.gain = np.ones(4)

    forward, backward = Gain.forward, Gain.backward


def test_an_array_that_was_never_declared_is_not_silently_left_untrained():
    with pytest.raises(ValueError, match=r"'gain'.*initial_parameters"):
        model_of(Undeclared()).fit(X, Y)


class Chain(nn.Layer):
    def __init__(self, *parts):
        self.parts = list(parts)

    def forward(self, a, run):
        records = []
        for part in self.parts:
            a, saved = part.forward(a, run)
            records.append(saved)
        return a, nn.Saved(records=records)

    def backward(self, saved, delta, run):
        gradients = {}
        for i in reversed(range(len(self.parts))):
            delta, own = self.parts[i].backward(saved.records[i], delta, run)
            gradients |= {f"parts.{i}.{name}": value for name, value in own.items()}
        return delta, gradients


def test_a_layer_that_holds_others_behaves_as_a_sequential_does(tmp_path):
    parts = nn.Dense(6), nn.Standardize(), nn.Tanh(), nn.Dense(3)
    ours, theirs = (model_of(each) for each in (Chain(*parts), nn.Sequential(parts)))
    for model in (ours, theirs):
        model.fit(X, Y, epochs=2)
    assert_allclose(ours.theta, theirs.theta, atol=1e-6)
    assert nn.check_gradients(ours, X[:3], Y[:3])
    ours.save(tmp_path / "model.npz")
    assert_array_equal(nn.load(tmp_path / "model.npz", custom=[Chain])(X), ours(X))


def test_one_layer_held_twice_is_refused():
    with pytest.raises(ValueError, match="two names"):
        model_of(Chain(*[nn.Dense(4)] * 2), input_shape=4)


class Centre(nn.Layer):
    def forward(self, a, run):
        return a - a.mean(axis=0), nn.Saved()


def test_a_batch_is_never_divided_under_a_layer_that_has_not_allowed_it():
    one, two = model_of(Centre()), model_of(Centre())
    one.fit(X, Y, epochs=2, workers=1)
    two.fit(X, Y, epochs=2, workers=2)
    assert_array_equal(one.theta, two.theta)


class Flipped(nn.Tanh):
    def backward(self, saved, delta, run):
        return -delta * (1 - saved.a**2), {}


@pytest.mark.parametrize(("scale", "init"), [(1e4, "glorot"), (0.05, "zeros")])
def test_a_fault_is_found_where_the_models_gradients_are_all_zero(scale, init):
    layers = [nn.Dense(3), Flipped(), nn.Dense(1, init=init)]
    report = nn.check_gradients(
        nn.Model(layers, nn.Quadratic(), seed=0), scale * X[:3], 1.0 * Y[:3]
    )
    assert not report
    assert "Flipped" in str(report)


class Careless(nn.Layer):
    def forward(self, a, run):
        a *= 2
        return a, nn.Saved()


@pytest.mark.parametrize("layer", [Careless(), nn.Flatten()], ids=repr)
def test_predicting_neither_changes_nor_hands_back_the_callers_array(layer):
    x = X.astype(np.float32)
    nn.Model([layer], nn.Quadratic())(x)[...] = 0
    assert_array_equal(x, X.astype(np.float32))


@pytest.mark.parametrize("wrong", [lambda delta: delta, lambda delta: (delta, delta), print])
def test_a_backward_pass_that_gives_no_pair_is_named_in_fit(wrong):
    class Forgetful(nn.Layer):
        def forward(self, a, run):
            return a, nn.Saved()

        def backward(self, saved, delta, run):
            return wrong(delta)

    model = nn.Model([nn.Dense(1), Forgetful()], nn.Quadratic())
    with pytest.raises(TypeError, match=r"Layer 1, Forgetful\(\), must return a pair"):
        model.fit(np.ones((2, 3)), np.ones(2), epochs=1)
