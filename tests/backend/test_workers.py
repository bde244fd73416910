import contextvars
import os
import signal
import threading
import tracemalloc
from functools import partial

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet import parallel
from nanonet.backend import Team, available_cores, share_out
from nanonet.backend.cores import THREAD_VARIABLES

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(23, 8, 8, 2)), RNG.integers(3, size=23)


def trained(middle, workers, dtype="float64", **options):
    layers = [
        nn.Conv2D(8, 3),
        *middle,
        nn.ReLU(),
        nn.Dropout(0.3),
        nn.Flatten(),
        nn.Dense(150),
        nn.Dense(3),
    ]
    model = nn.Model(layers, nn.CrossEntropy(), seed=0, dtype=dtype)
    options = {"epochs": 2, "batch_size": 10, "validation": (X[:5], Y[:5]), **options}
    model.fit(X, Y, optimizer=nn.SGD(0.02, 0.9), sample_weight=1 + Y, workers=workers, **options)
    return model


@pytest.mark.parametrize("middle", [[nn.BatchNorm()], [nn.GaussianNoise(0.2)]], ids=repr)
@pytest.mark.parametrize("workers", [2, 3, 5])  # the last batch has three rows
def test_any_number_of_workers_gives_the_same_model(middle, workers):
    one, several = trained(middle, 1), trained(middle, workers)
    assert_allclose(several.theta, one.theta, atol=1e-12)
    assert_allclose(several(X), one(X), atol=1e-12)
    assert_allclose(several.history["loss"], one.history["loss"])


def test_blocks_of_rows_give_the_same_model_as_whole_batches(monkeypatch):
    whole = trained([], 1)
    monkeypatch.setattr(parallel, "BLOCK_VALUES", 600)
    assert_allclose(trained([], 2).theta, whole.theta, atol=1e-12)


def test_a_seed_gives_the_same_bits():
    assert_array_equal(*(trained([nn.BatchNorm()], 3, "float32").theta for _ in range(2)))


def blas_threads():
    return [
        each["num_threads"]
        for each in threadpoolctl.threadpool_info()
        if each["user_api"] == "blas"
    ]


class Trouble(nn.Layer):
    batching = "rows"

    def __init__(self, rank, act):
        self.rank, self.act = rank, act

    def forward(self, a, run):
        if run.step == 4 and run.group.rank == self.rank:
            self.act()
        return a, nn.Saved()

    def backward(self, saved, delta, run):
        return delta, {}


def fail():
    raise ZeroDivisionError


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize(
    ("act", "error"), [(fail, ZeroDivisionError), (press_ctrl_c, KeyboardInterrupt)]
)
def test_trouble_in_one_worker_stops_all_and_leaves_nothing_behind(rank, act, error, request):
    if act is press_ctrl_c and not hasattr(signal, "pthread_kill"):
        pytest.skip("no way to send a signal to one thread")
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threads, seen = threading.active_count(), []
    with threadpoolctl.threadpool_limits(2, "blas"):
        with pytest.raises(error):
            trained(
                [Trouble(rank, act), nn.BatchNorm()],
                3,
                callbacks=[lambda m, h: seen.append((m, m.theta.copy(), blas_threads()))],
            )
        assert set(blas_threads()) <= {2}
    ((model, after_one_epoch, inside),) = seen
    assert_array_equal(model.theta, after_one_epoch)
    assert set(inside) <= {1}
    assert threading.active_count() == threads


def test_a_sum_that_only_some_workers_join_is_an_error_not_a_hang():
    with Team(2) as team, pytest.raises(RuntimeError, match="equally often"):
        team.run(lambda group: group.rank and group.sum(np.ones(1)), 2)


def test_a_task_that_outlives_its_team_works_alone():
    with Team(1, threads=2):
        context, sizes = contextvars.copy_context(), []
        share_out(lambda group: sizes.append(group.size))
    context.run(share_out, lambda group: sizes.append(group.size))
    assert sizes == [2, 2, 1]


def test_ctrl_c_while_a_team_starts_leaves_nothing_behind(monkeypatch):
    threads, start = threading.active_count(), threading.Thread.start

    def interrupted(thread):
        start(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = blas_threads()
        with pytest.raises(KeyboardInterrupt), Team(2):
            pass
        assert (blas_threads(), threading.active_count()) == (before, threads)


def test_teams_that_overlap_put_blas_back():
    with threadpoolctl.threadpool_limits(2, "blas"):
        entered, leave = threading.Event(), threading.Event()

        def other():
            with Team(2):
                entered.set()
                leave.wait()

        thread = threading.Thread(target=other)
        with Team(2):
            thread.start()
            entered.wait()
        leave.set()
        thread.join()
        assert set(blas_threads()) <= {2}


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    for name in THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("name", THREAD_VARIABLES)
@pytest.mark.parametrize(("value", "cores"), [("3", 3), ("2,1", 2), ("64", 8), ("", 8), ("0", 8)])
def test_affinity_and_thread_variables_are_respected(name, value, cores, eight_cores, monkeypatch):
    monkeypatch.setenv(name, value)
    assert available_cores() == cores


class OfUnknownKind(nn.Layer):
    def forward(self, a, run):
        return a - a.mean(axis=0), nn.Saved()


def test_workers_are_used_where_they_pay_and_are_safe(eight_cores):
    def count(layers, shape):
        model = nn.Model(layers, nn.CrossEntropy(), input_shape=shape)
        return parallel.worker_count(model.state.network, 128)

    assert count([nn.Dense(30), nn.Sigmoid(), nn.Dense(10)], 784) == 1
    assert count(nn.architectures.mnist_convnet(), (28, 28)) == 8
    assert count([OfUnknownKind(), *nn.architectures.mnist_convnet()], (28, 28)) == 1


def traced(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_predicting_ten_times_the_images_needs_no_more_memory(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    model = nn.Model(nn.architectures.mnist_convnet(), nn.CrossEntropy(), input_shape=(28, 28))
    images = np.zeros((3840, 28, 28), np.uint8)
    model.predict(images[:1920])  # which sets aside the memory for a replay
    (_, few), (_, many) = (traced(lambda n=n: model.predict(images[:n])) for n in (384, 3840))
    assert many < few + 2**20


@pytest.mark.parametrize("epochs", [7, 12], ids=["in full", "replayed"])
def test_memory_stays_flat_over_epochs(epochs):
    model = nn.Model(nn.architectures.pyramidnet(8, 12, 2), nn.CrossEntropy(), seed=0)
    x, used = RNG.normal(size=(40, 16, 16, 3)), []
    note = [lambda *_: used.append(tracemalloc.get_traced_memory()[0])]
    traced(lambda: model.fit(x, np.arange(40) % 2, epochs=epochs, workers=1, callbacks=note))
    assert used[-1] < 1.03 * used[2]
