"""Optimisers against scalar loops written from the papers."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet.backend import elementwise, to_host
from nanonet.backend.formulas import BLOCK


def sgd(theta, gradients, lr, momentum=0, nesterov=False, weight_decay=0):
    """Sutskever and others (2013), in the form of Bengio and others: v is the step itself."""
    v = 0
    for g in gradients:
        g += weight_decay * theta
        v = momentum * v - lr * g
        theta += momentum * v - lr * g if nesterov else v
    return theta


def rmsprop(theta, gradients, lr, decay=0.9, eps=1e-8):
    """Tieleman and Hinton (2012), with the running mean written out as a sum."""
    for t, g in enumerate(gradients):
        mean_square = (1 - decay) * sum(decay ** (t - i) * gradients[i] ** 2 for i in range(t + 1))
        theta -= lr * g / (math.sqrt(mean_square) + eps)
    return theta


def adam(theta, gradients, lr, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, shrink=0):
    """Algorithm 1 of Kingma and Ba (2015); `shrink` is Loshchilov and Hutter's decay (2019)."""
    m = v = 0
    for t, g in enumerate(gradients, 1):
        g += weight_decay * theta
        m += (1 - beta1) * (g - m)
        v += (1 - beta2) * (g * g - v)
        m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
        theta -= lr * (m_hat / (math.sqrt(v_hat) + eps) + shrink * theta)
    return theta


def adamw(theta, gradients, lr, weight_decay=0.01, **options):
    return adam(theta, gradients, lr, shrink=weight_decay, **options)


RULES = [
    (nn.SGD, sgd, {}),
    (nn.SGD, sgd, {"weight_decay": 0.3}),
    (nn.SGD, sgd, {"momentum": 0.8}),
    (nn.SGD, sgd, {"momentum": 0.8, "nesterov": True, "weight_decay": 0.3}),
    (nn.RMSProp, rmsprop, {}),
    (nn.RMSProp, rmsprop, {"decay": 0.6, "eps": 0.1}),
    (nn.Adam, adam, {}),
    (nn.Adam, adam, {"beta1": 0.5, "beta2": 0.7, "eps": 0.1, "weight_decay": 0.3}),
    (nn.AdamW, adamw, {}),
    (nn.AdamW, adamw, {"beta1": 0.5, "beta2": 0.7, "eps": 0.1, "weight_decay": 0.3}),
]


class Dot(nn.Loss):
    """C = a · y, so that the targets are the gradient."""

    def cost(self, a, y):
        return (a * y).sum(axis=1)

    def gradient(self, a, y):
        return y


def descend(optimizer, gradients, **options):
    """θ at the start and after a step along each of the gradients."""
    layer = nn.Dense(len(gradients[0]), bias=False, init=nn.initializers.Normal())
    model = nn.Model([layer], Dot(), input_shape=1, seed=0, **{"dtype": "float64"} | options)
    path = [to_host(model.theta).copy()]
    for gradient in gradients:
        model.step([[1.0]], np.array([gradient], float), optimizer)
        path.append(to_host(model.theta).copy())
    return np.array(path)


def test_every_built_in_optimiser_has_a_reference():
    kinds = [each for each in vars(nn.optimizers).values() if isinstance(each, type)]
    assert {kind for kind in kinds if hasattr(kind, "update")} == {rule[0] for rule in RULES}


@pytest.mark.parametrize(("size", "device"), [(3, "cpu"), (2 * BLOCK + 5, "cpu"), (3, "gpu")])
@pytest.mark.parametrize(("kind", "reference", "options"), RULES)
def test_steps_match_the_paper(kind, reference, options, size, device, cupy):
    gradients = np.random.default_rng(0).normal(size=(6, size))
    path = descend(kind(0.05, **options), gradients, device=device)
    for i in {i % size for i in (0, 1, 2, BLOCK - 1, BLOCK, 2 * BLOCK - 1, 2 * BLOCK, -1)}:
        expected = reference(float(path[0, i]), gradients[:, i].tolist(), 0.05, **options)
        assert path[-1, i] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_adam_steps_by_its_rate_under_a_constant_gradient(dtype):
    path = descend(nn.Adam(0.1), np.ones((20, 2)), dtype=dtype)
    assert_allclose(np.diff(path, axis=0), -0.1, atol=1e-6)


@pytest.mark.parametrize(("kind", "reference", "options"), RULES)
def test_update_keeps_float32_and_changes_no_argument(kind, reference, options):
    optimizer = kind(nn.schedules.Cosine(np.float64(0.1), steps=5), **options)
    vector = np.ones(3, np.float32)
    vector.flags.writeable = False
    state = [vector] * len(optimizer.state)
    new = optimizer.update(vector, vector, optimizer.rate(1, None), 2, *state)
    assert [each.dtype for each in new] == [np.float32] * (1 + len(state))


@pytest.mark.parametrize("optimizer", [nn.SGD(0.1, 0.9), nn.RMSProp(), nn.Adam()])
def test_a_zero_gradient_moves_nothing(optimizer):
    path = descend(optimizer, np.zeros((2, 3)), dtype="float32")
    assert_array_equal(path[-1], path[0])


def test_one_optimiser_serves_two_models_apart():
    optimizer, gradients = nn.Adam(0.1), [[1, -2], [3, 1]]
    first = descend(optimizer, gradients)
    assert_array_equal(descend(optimizer, gradients), first)


class Adagrad(nn.Optimizer):
    state = ("squares",)

    def update(self, theta, gradient, lr, t, squares):
        squares = squares + gradient**2
        return theta - lr * gradient / (squares**0.5 + 1e-12), squares


class HeavyBall(nn.Optimizer):
    """Polyak's form of momentum: its new state is one of its arguments, the old θ."""

    state = ("previous",)

    def update(self, theta, gradient, lr, t, previous):
        return theta - lr * gradient + 0.5 * (t > 1) * (theta - previous), theta


class HeavyBallInBlocks(HeavyBall):
    update = elementwise(lambda self, *arguments: HeavyBall.update(self, *arguments))


class Normalised(nn.Optimizer):
    def update(self, theta, gradient, lr, t):
        return theta - lr * gradient / np.linalg.norm(gradient)


def test_a_users_own_optimiser():
    steps = np.diff(descend(Adagrad(1), [[3], [4], [-12]]), axis=0)
    assert_allclose(steps.ravel(), [-1, -4 / 5, 12 / 13])


@pytest.mark.parametrize("kind", [HeavyBall, HeavyBallInBlocks])
def test_an_optimiser_may_return_an_argument_as_its_new_state(kind):
    steps = np.diff(descend(kind(1), [[1], [1], [1]]), axis=0)
    assert_allclose(steps.ravel(), [-1, -1.5, -1.75])


def test_an_optimiser_that_is_not_elementwise_sees_the_whole_gradient():
    start, end = descend(Normalised(2), np.ones((1, 2 * BLOCK + 5)))
    assert np.linalg.norm(end - start) == pytest.approx(2)


@pytest.mark.parametrize(
    "optimizer", [nn.SGD(0.1, 0.9, weight_decay=0.1), nn.AdamW(0.1), Adagrad(0.1)]
)
def test_freezing_holds_decay_and_momentum(optimizer):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(8, 3)), rng.normal(size=(8, 2))
    model = nn.Model([nn.Dense(4), nn.Tanh(), nn.Dense(2)], nn.Quadratic(), seed=0)

    def moved():
        before = {name: array.copy() for name, array in model.parameters.items()}
        model.step(x, y, optimizer)
        return {name for name, array in before.items() if (model.parameters[name] != array).any()}

    model.step(x, y, optimizer)
    model.freeze(["0.b", "2.w"])
    memory = model.state.memory(optimizer)
    held = memory.copy()
    assert moved() == {"0.w", "2.b"}
    for name, vector in memory.vectors.items():
        assert_array_equal(vector[12:24], held.vectors[name][12:24])
    model.unfreeze()
    assert moved() == {"0.w", "0.b", "2.w", "2.b"}


@pytest.mark.parametrize(
    ("kind", "options", "named"),
    [
        (nn.SGD, {"lr": -0.1}, "lr"),
        (nn.SGD, {"lr": "0.1"}, "lr"),
        (nn.SGD, {"lr": 0.1, "momentum": 1}, "momentum"),
        (nn.SGD, {"lr": 0.1, "nesterov": True}, "momentum"),
        (nn.Adam, {"beta2": 1}, "beta2"),
        (nn.Adam, {"eps": 0}, "eps"),
        (nn.AdamW, {"weight_decay": -1}, "weight_decay"),
        (nn.RMSProp, {"decay": math.nan}, "decay"),
    ],
)
def test_a_bad_option_is_refused_by_name(kind, options, named):
    with pytest.raises(ValueError, match=named):
        kind(**options)


@pytest.mark.parametrize("inputs", [1, 40_000])
def test_adam_starts_a_parameter_that_was_frozen_as_it_would_a_new_one(inputs, tmp_path):
    """Under a constant gradient every step is the rate."""
    model = nn.Model([nn.Dense(1)], nn.Huber(), input_shape=inputs, dtype="float64")
    x, y, adam = np.ones((1, inputs)), [-1e9], nn.Adam(0.1)
    model.freeze("0.b")
    for _ in range(20):
        model.step(x, y, adam)
    model.save(tmp_path / "model.npz")
    model = nn.load(tmp_path / "model.npz")
    model.unfreeze()
    for _ in range(3):
        before = model.theta.copy()
        model.fit(x, y, epochs=1)
        np.testing.assert_allclose(before - model.theta, 0.1, rtol=1e-6)
