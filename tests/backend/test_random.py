"""The noise behind dropout. Each bound is about five standard errors."""

import itertools
import statistics

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nanonet as nn
from nanonet.backend import random

N = 2**17
LIKE = np.zeros((128, 1024))


def uniform(**run):
    return nn.Run(**run).uniform(LIKE).ravel()


def assert_even(cells, count):
    """Pearson's χ², on both sides: too even is as suspect as too uneven."""
    expected = len(cells) / count
    chi_square = ((np.bincount(cells, minlength=count) - expected) ** 2).sum() / expected
    assert abs(chi_square - (count - 1)) < 5 * (2 * count) ** 0.5


def assert_independent(u, v):
    assert abs(np.corrcoef(u, v)[0, 1]) < 5 / len(u) ** 0.5
    assert_even((u * 16).astype(int) * 16 + (v * 16).astype(int), 256)


@pytest.mark.parametrize("seed", [0, 1, 2**53 - 1])
def test_values_are_uniform_in_their_high_and_low_digits(seed):
    u = uniform(seed=seed)
    assert_even((u * 1024).astype(int), 1024)
    assert_even((u * 2**23).astype(int) % 1024, 1024)


@pytest.mark.parametrize("lag", [1, 2, 3, 60, *[2**power for power in range(2, 17)]])
def test_positions_are_independent(lag):
    for step in range(10):
        u, v = uniform(step=step)[: N - N % (2 * lag)].reshape(-1, 2, lag).swapaxes(0, 1)
        assert_independent(u.ravel(), v.ravel())


def test_seeds_steps_and_draws_are_independent():
    keys = itertools.product(range(2), range(3), range(2))
    streams = [uniform(seed=seed, step=step, draws=draws) for seed, step, draws in keys]
    for u, v in itertools.combinations(streams, 2):
        assert_independent(u, v)


def test_one_unit_is_uniform_and_independent_of_its_neighbour_over_the_steps():
    u = np.array([nn.Run(step=step).uniform(LIKE[:1, :3])[0] for step in range(6000)])
    assert_even((u[:, 0] * 64).astype(int), 64)
    assert_independent(u[:, 0], u[:, 1])
    assert_independent(u[:, 0], u[:, 2])
    assert_independent(u[::2, 0], u[1::2, 0])


def test_values_never_reach_0_or_1():
    blocks = (random.uniform(np, (0,), start, 2**20) for start in range(0, 2**25, 2**20))
    low, high = zip(*[(u.min(), u.max()) for u in blocks], strict=True)
    assert 0 < min(low) < 1e-6
    assert 1 - 1e-6 < max(high) < 1


def test_normal_values_follow_the_bell_curve():
    z = nn.Run().normal(LIKE).ravel()
    u = np.array([statistics.NormalDist().cdf(each) for each in z.tolist()])
    assert_even((u * 256).astype(int), 256)
    assert_independent(u[::2], u[1::2])
    assert 3.7 < abs(z).max() < 6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("draw", [nn.Run.uniform, nn.Run.normal])
def test_a_row_is_the_same_for_any_worker_on_any_device(draw, dtype, cupy):
    like = np.zeros((7, 3, 5), dtype)
    whole = draw(nn.Run(seed=4), like)
    assert (whole.dtype, whole.shape) == (dtype, like.shape)
    assert_array_equal(draw(nn.Run(seed=4, first_row=2), like[2:6]), whole[2:6])
    on_device = draw(nn.Run(seed=4, xp=cupy), cupy.asarray(like)).get()
    rounding = 1e-5 if draw is nn.Run.normal else 0  # a card has its own log and cos
    np.testing.assert_allclose(on_device, whole, rtol=0, atol=rounding)


def test_each_purpose_and_epoch_has_its_own_generator():
    keys = list(itertools.product(range(3), random.Purpose, range(3)))
    assert len({random.generator(*key).random() for key in keys}) == len(keys)
