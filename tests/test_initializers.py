import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nanonet as nn
from nanonet import initializers
from nanonet.initializers import Constant, He, Normal, Uniform

DENSE, FILTERS = (400, 100), (200, 5, 5, 8)


def parameters(seed=0, **options):
    return nn.Model([nn.Dense(3, **options)], nn.Quadratic(), input_shape=2, seed=seed).parameters


@pytest.mark.parametrize(
    ("init", "shape", "variance", "uniform"),
    [
        ("glorot", DENSE, 1 / 250, True),
        ("glorot", FILTERS, 1 / 2600, True),
        ("he", DENSE, 1 / 50, False),
        ("he", FILTERS, 1 / 100, False),
        (He("out"), DENSE, 1 / 200, False),
        (He("out"), FILTERS, 1 / 2500, False),
        ("lecun", DENSE, 1 / 100, False),
        (Uniform(3), DENSE, 3, True),
        (Normal(3), DENSE, 9, False),
    ],
)
def test_mean_variance_and_tails(init, shape, variance, uniform):
    z = initializers.draw(init, shape, np.random.default_rng(0)) / variance**0.5
    assert z.shape == shape
    assert (z.mean(), z.var()) == pytest.approx((0, 1), abs=0.03)
    assert (z**4).mean() == pytest.approx(1.8 if uniform else 3, rel=0.1)


def test_he_keeps_the_size_of_the_signal_through_relus():
    x = np.random.default_rng(0).normal(size=(50, 300))
    model = nn.Model([nn.Dense(300, init="he"), nn.ReLU()] * 6, nn.Quadratic(), seed=0)
    assert 0.5 < (model(x) ** 2).mean() < 2  # without the factor of 2 it would be 1/64


def test_the_seed_decides_the_weights_and_biases_start_at_zero():
    assert_array_equal(parameters(1)["0.w"], parameters(1)["0.w"])
    assert (parameters(1)["0.w"] != parameters(2)["0.w"]).all()
    assert not parameters()["0.b"].any()


def test_a_plain_function_serves():
    made = parameters(init=lambda shape, rng: np.eye(*shape), bias_init=Constant(0.5))
    assert_array_equal(made["0.w"], [[1, 0], [0, 1], [0, 0]])
    assert_array_equal(made["0.b"], [0.5] * 3)


@pytest.mark.parametrize(
    ("init", "message"),
    [
        ("xavier", "'glorot'"),
        (He, "call it"),
        (np.ones((3, 2)), "init must be"),
        (lambda shape, rng: np.ones(shape[::-1]), r"\(2, 3\).*\(3, 2\)"),
        (lambda shape, rng: np.full(shape, np.nan), "not finite"),
    ],
)
def test_a_bad_initialiser_is_refused(init, message):
    with pytest.raises((ValueError, TypeError), match=message):
        parameters(init=init)
