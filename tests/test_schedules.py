import numpy as np
import pytest
from numpy.testing import assert_allclose

import nanonet as nn
from nanonet.schedules import Cosine, Milestones, OneCycle, Schedule


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (Milestones(1, epochs=[2, 4]), {0: 1, 1.99: 1, 2: 0.1, 3.5: 0.1, 4: 0.01, 99: 0.01}),
        (Milestones(8, steps=np.array([5, 1]), factor=0.5), {0: 8, 1: 4, 5: 2}),
        (Milestones(1, epochs=3), {2: 1, 3: 0.1}),
        (Cosine(4, steps=6), {0: 4, 2: 3, 3: 2, 4: 1, 6: 0, 12: 0}),
        (Cosine(5, epochs=3, final=1), {0: 5, 1: 4, 3: 1, 7: 1}),
        (OneCycle(1, steps=10), {0: 0.04, 1.5: 0.52, 3: 1, 6.5: 0.50005, 10: 1e-4, 20: 1e-4}),
        (OneCycle(1, epochs=10, rise=0), {0: 1, 10: 1e-4}),
    ],
)
def test_rates_by_hand(schedule, rates):
    assert_allclose([schedule(time) for time in rates], list(rates.values()), atol=1e-12)


def rates_used(schedule, fits):
    """The rate of each step, two to an epoch, over one `fit` for each number of epochs."""
    used = []

    class Listener(nn.Optimizer):
        def update(self, theta, gradient, lr, t):
            used.append(lr)
            return theta

    model, optimizer = nn.Model([nn.Dense(1)], nn.Quadratic(), seed=0), Listener(schedule)
    for epochs in fits:
        model.fit(np.eye(3), np.ones(3), optimizer=optimizer, epochs=epochs, batch_size=2)
    return used


@pytest.mark.parametrize("fits", [[2], [1, 1]])
@pytest.mark.parametrize("length", [{"steps": 3}, {"epochs": 1.5}])
def test_fit_starts_at_time_zero_and_a_second_fit_carries_on(length, fits):
    assert_allclose(rates_used(Cosine(4, **length), fits), [4, 3, 1, 0], atol=1e-12)


def test_a_users_own_schedule_counts_steps():
    class Harmonic(Schedule):
        def __call__(self, time):
            return 12 / (1 + time)

    assert rates_used(Harmonic(), [2]) == [12, 6, 4, 3]


def test_a_single_step_refuses_a_schedule_in_epochs_and_moves_nothing():
    model = nn.Model([nn.Dense(1)], nn.Quadratic(), input_shape=1, seed=0)
    before = model.theta.tolist()
    with pytest.raises(ValueError, match="steps="):
        model.step([[1.0]], [2.0], nn.SGD(Cosine(0.1, epochs=3)))
    assert model.theta.tolist() == before


@pytest.mark.parametrize("kind", [Milestones, Cosine, OneCycle])
@pytest.mark.parametrize("length", [{}, {"epochs": 1, "steps": 1}, {"epochs": 0}, {"epochs": "9"}])
def test_a_schedule_needs_one_length_above_zero(kind, length):
    with pytest.raises(ValueError, match="epochs"):
        kind(0.1, **length)


@pytest.mark.parametrize("kind", [Cosine, OneCycle])
@pytest.mark.parametrize("epochs", [[], [3, 5], np.array([3, 5])])
def test_only_milestones_takes_several_times(kind, epochs):
    with pytest.raises(ValueError, match="epochs must be a finite number"):
        kind(0.1, epochs=epochs)
