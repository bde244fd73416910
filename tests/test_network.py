import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet import parallel

X, Y = np.array([[0.05, 0.10]]), np.array([[0.01, 0.99]])


@pytest.fixture
def mazur():
    """Matt Mazur's "A Step by Step Backpropagation Example"."""
    layers = [nn.Dense(2), nn.Sigmoid(), nn.Dense(2), nn.Sigmoid()]
    model = nn.Model(layers, nn.Quadratic(), input_shape=2, dtype="float64")
    model.theta = [0.15, 0.20, 0.25, 0.30, 0.35, 0.35, 0.40, 0.45, 0.50, 0.55, 0.60, 0.60]
    return model


def assert_published(values, expected):
    assert_allclose(np.ravel(values), expected, rtol=0, atol=1e-8)


def test_mazurs_activations_cost_and_errors(mazur):
    activations, (cost, gradients) = mazur.activations(X), mazur.gradients(X, Y)
    assert_published(activations["1"], [0.593269992, 0.596884378])
    assert_published(activations["3"], [0.751365070, 0.772928465])
    assert_published(cost, 0.298371109)
    assert_published(gradients["2.b"], [0.138498562, -0.038098237])  # ∂C/∂b is δ
    assert_published(gradients["0.b"], [0.008771355, 0.009954255])


@pytest.mark.parametrize("through_fit", [False, True])
@pytest.mark.parametrize(("frozen", "after"), [([], 0.2804714468), (["0.b", "2.b"], 0.2910277737)])
def test_mazurs_step(mazur, frozen, after, through_fit):
    mazur.freeze(frozen)
    if through_fit:
        mazur.fit(X, Y, optimizer=nn.SGD(0.5), epochs=1)
    else:
        mazur.step(X, Y, nn.SGD(0.5))
    assert_published(mazur.layers[0].w, [0.149780716, 0.199561432, 0.249751144, 0.299502287])
    assert_published(mazur.layers[2].w, [0.358916480, 0.408666186, 0.511301270, 0.561370121])
    assert_published(mazur.evaluate(X, Y)["loss"], after)


def test_a_cost_is_a_mean_so_repeating_a_sample_changes_nothing(mazur):
    cost, gradients = mazur.gradients(X.repeat(5, axis=0), Y.repeat(5, axis=0))
    assert_published(cost, 0.298371109)
    assert_published(gradients["2.b"], [0.138498562, -0.038098237])


def test_parameters_are_views_into_theta_even_after_assignment(mazur):
    mazur.layers[0].w = [[1, 2], [3, 4]]
    mazur.parameters["2.b"] = 7
    mazur.theta[4] = 5
    assert list(mazur.parameters) == ["0.w", "0.b", "2.w", "2.b"]
    assert_array_equal(mazur.theta[[0, 1, 2, 3, 10, 11]], [1, 2, 3, 4, 7, 7])
    assert mazur.layers[0].b[0] == 5
    with pytest.raises(ValueError, match=r"\(2, 2\).*\(2,\)"):
        mazur.layers[0].w = [1, 2]


@pytest.mark.parametrize(
    "clone",
    [
        copy.deepcopy,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: nn.Model(model.layers, model.loss, dtype="float64"),
    ],
)
def test_a_copy_trains_independently(mazur, clone):
    other = clone(mazur)
    other.step(X, Y, nn.SGD(0.5))
    assert_published(other.evaluate(X, Y)["loss"], 0.2804714468)
    assert_published(mazur.evaluate(X, Y)["loss"], 0.298371109)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return rng.normal(size=(23, 3)), rng.normal(size=(23, 2))


def noisy(**options):
    layers = [nn.GaussianNoise(0.1), nn.Dense(5), nn.GELU(), nn.Dropout(0.3), nn.Dense(2)]
    return nn.Model(layers, nn.Huber(), seed=0, **options)


def test_float32_stays_float32_whatever_the_data_are(table):
    model, optimizer = noisy(), nn.Adam()
    model.step(*table, optimizer, sample_weight=np.ones(23))
    arrays = [
        *model.activations(table[0]).values(),
        *model.gradients(*table)[1].values(),
        *model.state.memory(optimizer).vectors.values(),
        model.theta,
    ]
    assert {array.dtype.name for array in arrays} == {"float32"}


def test_gradients_repeat_until_a_step_draws_new_noise(table):
    model = noisy()
    cost = model.gradients(*table)[0]
    assert model.gradients(*table)[0] == cost == model.step(*table, nn.SGD(0))
    assert model.gradients(*table)[0] != cost


@pytest.mark.parametrize(("workers", "block_values"), [(1, 20), (3, 2**19), (2, 20)])
def test_blocks_and_workers_change_no_step(table, workers, block_values, monkeypatch):
    def trained(workers):
        model, weights = noisy(dtype="float64"), np.linspace(0.1, 2, 23)
        model.fit(*table, optimizer=nn.SGD(0.1), epochs=3, sample_weight=weights, workers=workers)
        return model.theta

    whole = trained(1)
    monkeypatch.setattr(parallel, "BLOCK_VALUES", block_values)
    assert_allclose(trained(workers), whole, atol=1e-13)


def test_under_unstandardize_training_does_not_depend_on_the_targets_units(table):
    def predictions(y):
        model = nn.Model([nn.Dense(2), nn.Unstandardize()], nn.Quadratic(), seed=0, dtype="float64")
        model.fit(table[0], y, optimizer=nn.SGD(0.1), epochs=3)
        return model.predict(table[0])

    assert_allclose((predictions(table[1] * 1e4 + 3e5) - 3e5) / 1e4, predictions(table[1]))


class Scale(nn.Layer):
    def initial_parameters(self, shape, rng):
        return {"gain": np.ones(shape)}

    def forward(self, a, run):
        return a * self.gain, nn.Saved(a=a)

    def backward(self, saved, delta, run):
        return delta * self.gain, {"gain": (delta * saved.a).sum(axis=0)}


def test_a_users_own_layer_trains(table):
    x, _ = table
    model = nn.Model([Scale()], nn.Quadratic(), seed=0)
    model.fit(x, x * [2, -3, 0.5], optimizer=nn.SGD(0.5), epochs=50)
    assert_allclose(model.parameters["0.gain"], [2, -3, 0.5], atol=1e-4)


@pytest.mark.parametrize(
    ("gradients", "message"),
    [
        ({}, "'gain' is missing"),
        ({"gain": np.ones(3), "bias": np.ones(3)}, "'bias' is not one"),
        ({"gain": np.ones(1)}, r"\(3,\).*\(1,\)"),
    ],
)
def test_a_missing_stray_or_misshapen_gradient_is_refused(table, gradients, message):
    class Careless(Scale):
        def backward(self, saved, delta, run):
            return delta, gradients

    with pytest.raises(ValueError, match=message):
        nn.Model([Careless()], nn.Quadratic()).gradients(table[0], table[0])
