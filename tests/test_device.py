"""Whole models on the stand-in for CuPy, and the strictness of the stand-in itself."""

import copy
import operator
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet.backend import to_host
from tests import stand_in

rng = np.random.default_rng(0)
X = rng.normal(2, 3, size=(40, 4))
TASKS = {
    "binary": (
        [nn.Dense(1)],
        nn.BinaryCrossEntropy({"yes": 2}),
        np.where(X[:, 0] > 2, "yes", "no"),
    ),
    "classes": ([nn.Dense(4)], nn.CrossEntropy([1, 2, 3, 4], 0.1), X.argmax(axis=1)),
    "multi-label": ([nn.Dense(4)], nn.BinaryCrossEntropy(), (X > 2).astype(int)),
    "bipolar": ([nn.Dense(1), nn.BipolarSigmoid()], nn.Quadratic(), X[:, 0] > 2),
    "amounts": ([nn.Dense(1), nn.Unstandardize()], nn.Huber(), 1000 * X.sum(axis=1)),
}
Y = TASKS["classes"][2]


def make(device, task="classes"):
    ending, loss, _ = TASKS[task]
    body = [nn.Standardize(), nn.GaussianNoise(0.1), nn.Dense(6), nn.ReLU(), nn.Dropout(0.2)]
    return nn.Model([*body, *ending], loss, seed=0, dtype="float64", device=device)


def assert_same(model, expected):
    assert_allclose(to_host(model.theta), to_host(expected.theta), atol=1e-10)
    assert_allclose(model(X), expected(X), 1e-9, 1e-10)


@pytest.mark.parametrize("task", TASKS)
def test_fit_predict_and_evaluate_match_the_cpu(task, cupy):
    y, (cpu, gpu) = TASKS[task][2], (make(device, task) for device in ("cpu", "gpu"))
    for model in (cpu, gpu):
        model.fit(X, y, epochs=3, batch_size=8, validation=0.25, sample_weight=abs(X[:, 1]))
    assert isinstance(gpu.theta, cupy.ndarray)
    assert_same(gpu, cpu)
    for name, values in cpu.history.items():
        assert_allclose(gpu.history[name], values, 1e-9, err_msg=name)
    assert type(gpu.predict(X)) is np.ndarray
    assert gpu.predict(X).ravel().tolist() == pytest.approx(cpu.predict(X).ravel().tolist())
    assert dict(gpu.evaluate(X, y)) == pytest.approx(dict(cpu.evaluate(X, y)))


@pytest.mark.parametrize("balance", ["replicate", "weights"])
def test_balancing_and_freezing_match_the_cpu(balance, cupy):
    cpu, gpu = make("cpu").build(X, Y), make("gpu").build(X, Y)
    for model in (cpu, gpu):
        model.freeze("2.b")
        model.fit(X, Y, epochs=2, balance=balance)
    assert_same(gpu, cpu)


def test_a_loop_of_ones_own_matches_the_cpu(cupy):
    cpu, gpu = make("cpu").build(X, Y), make("gpu").build(X, Y)
    for model in (cpu, gpu):
        model.parameters["2.b"] = np.linspace(-1, 1, 6)
        model.step(X, Y, nn.SGD(0.1))
    for get in (lambda model: model.gradients(X, Y)[1], lambda model: model.activations(X)):
        for name, expected in get(cpu).items():
            assert_allclose(get(gpu)[name], expected, atol=1e-10)
    assert gpu.summary() == cpu.summary()


def test_a_step_of_fit_never_waits_for_the_device(cupy):
    def waits(batch_size):
        model = make("gpu").build(X, Y)
        stand_in.waits.clear()
        model.fit(X, Y, epochs=2, batch_size=batch_size)
        return len(stand_in.waits)

    assert waits(1) == waits(40) > 0


@pytest.mark.parametrize("way", ["to", "file", "checkpoint", "copy"])
@pytest.mark.parametrize(("first", "second"), [("cpu", "gpu"), ("gpu", "cpu"), ("gpu", "gpu")])
def test_training_carries_on_across_devices(first, second, way, cupy, tmp_path):
    expected, model, path = make("cpu"), make(first), tmp_path / "model.npz"
    expected.fit(X, Y, epochs=4)
    model.fit(X, Y, epochs=2, checkpoint=path if way == "checkpoint" else None)
    if way == "checkpoint":
        model = make(second)
        model.fit(X, Y, epochs=4, checkpoint=path)
    else:
        if way == "file":
            model.save(path)
            model = nn.load(path, device=second)
        else:
            model = (copy.deepcopy(model) if way == "copy" else model).to(second)
        model.fit(X, Y, epochs=2)
    assert model.device == second
    assert isinstance(model.layers[2].w, cupy.ndarray) == (second == "gpu")
    assert_same(model, expected)


def test_check_gradients_runs_on_the_device(cupy):
    model = make("gpu").build(X, Y)
    assert nn.check_gradients(model, X[:5], Y[:5], entries=5)
    assert nn.check_gradients(model.layers[2], X[:5], entries=5)


def test_divergence_and_unknown_labels_are_reported_as_on_the_cpu(cupy):
    model = nn.Model([nn.Dense(1)], nn.Quadratic(), seed=0, device="gpu")
    with pytest.raises(nn.Diverged, match="Layer 0"):
        model.fit(X, X[:, 0], optimizer=nn.SGD(1e6))
    assert np.isfinite(model.theta.get()).all()
    with pytest.raises(ValueError, match="17"):
        make("gpu").fit(X, Y, validation=(X[:1], [17]))


def test_without_cupy_or_a_card_the_error_says_which(cupy, monkeypatch):
    model = make("cpu").build(X, Y)
    with monkeypatch.context() as patch:
        patch.setattr(cupy, "is_available", lambda: False)
        with pytest.raises(RuntimeError, match="no NVIDIA driver"):
            model.to("gpu")
        patch.setitem(sys.modules, "cupy", None)
        with pytest.raises(RuntimeError, match="needs CuPy"):
            model.to("gpu")
    assert model.device == "cpu"


@pytest.mark.parametrize(
    "slip",
    [
        lambda xp, a: a + np.ones(3),
        lambda xp, a: np.ones(3) * a,
        lambda xp, a: np.ones(3) @ a,
        lambda xp, a: operator.iadd(np.ones(3), a),
        lambda xp, a: a * [1, 2, 3],
        lambda xp, a: np.asarray(a),
        lambda xp, a: np.exp(a),
        lambda xp, a: np.sum(a),
        lambda xp, a: xp.exp(np.ones(3)),
        lambda xp, a: xp.exp(a, out=np.ones(3)),
        lambda xp, a: xp.exp(a, out=a, where=a > 0),
        lambda xp, a: xp.concatenate([a, np.ones(3)]),
        lambda xp, a: xp.lib.stride_tricks.as_strided(a, (2,), (8,), writeable=False),
        lambda xp, a: xp.errstate,
        lambda xp, a: a.flags.writeable,
        lambda xp, a: a.max(initial=0),
        lambda xp, a: a.clip(min=0),
        lambda xp, a: a[np.arange(2)],
        lambda xp, a: a[[0, 1]],
        lambda xp, a: operator.setitem(a, slice(None), np.ones(3)),
        lambda xp, a: range(a.argmax()),
    ],
)
def test_the_stand_in_refuses_what_numpy_would_let_pass(slip, cupy):
    slip(np, np.ones(3))
    with pytest.raises((TypeError, AttributeError)):
        slip(cupy, cupy.ones(3))


def test_the_stand_in_keeps_scalars_on_the_device_and_counts_waits(cupy):
    a = cupy.arange(3.0)
    assert [(type(each), each.shape) for each in (a.sum(), a[1])] == [(cupy.ndarray, ())] * 2
    assert stand_in.waits == []
    assert (float(a.sum()), bool(a[0]), a[1].item(), len(a[a > 0])) == (3, False, 1, 2)
    assert stand_in.waits == ["float", "bool", "item", "mask"]


def test_the_stand_in_writes_through_views_and_out(cupy):
    a, out = cupy.arange(4.0), cupy.empty((3, 1))
    windows = cupy.lib.stride_tricks.as_strided(a, (3, 2), (a.itemsize, a.itemsize))
    a[1:] *= 2
    assert cupy.matmul(windows, cupy.ones((2, 1)), out=out) is out
    assert_array_equal(out.get(), [[2], [6], [10]])
