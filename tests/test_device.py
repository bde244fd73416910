"""Whole models on the stand-in for CuPy, and the strictness of the stand-in itself."""

import copy
import operator
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet import augment
from nanonet.backend import devices, fusion, to_host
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


IMAGES = rng.integers(256, size=(40, 8, 8, 3), dtype=np.uint8)


def convolutional(device):
    layers = [nn.Standardize(), *nn.architectures.pyramidnet(8, 6, 4)]
    layers[1:1] = [nn.Conv2D(3, 3, padding=1), nn.MaxPool2D(2, 1, "same"), nn.Dropout(0.1)]
    model = nn.Model(layers, nn.CrossEntropy([1, 2, 3, 4]), seed=0, device=device)
    return model.build(IMAGES, Y)


def fit_images(model, batch_size):
    transforms = [augment.RandomCrop(1), augment.RandomFlip(), augment.CutMix()]
    optimizer = nn.SGD(nn.schedules.Cosine(0.01, epochs=1), momentum=0.9, weight_decay=0.01)
    model.fit(IMAGES, Y, epochs=1, batch_size=batch_size, augment=transforms, optimizer=optimizer)
    return model


def test_an_augmented_convolutional_network_matches_the_cpu_in_float32(cupy):
    cpu, gpu = (fit_images(convolutional(device), 20) for device in ("cpu", "gpu"))
    assert gpu.theta.dtype == np.float32
    assert_allclose(gpu.theta.get(), cpu.theta, atol=1e-4)


@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("model", "fit"),
    [
        (lambda: make("gpu").build(X, Y), lambda m, size: m.fit(X, Y, epochs=2, batch_size=size)),
        (lambda: convolutional("gpu"), fit_images),
    ],
    ids=["dense", "convolutional"],
)
def test_a_step_of_fit_never_waits_for_the_device(model, fit, cupy):
    def waits(batch_size):
        built = model()
        stand_in.waits.clear()
        fit(built, batch_size)
        return len(stand_in.waits)

    assert waits(4) == waits(40) > 0


@pytest.mark.parametrize("optimizer", [nn.SGD, nn.RMSProp, nn.AdamW])
def test_a_changing_rate_needs_no_new_kernel(optimizer, cupy):
    model = nn.Model([nn.Dense(4)], nn.CrossEntropy(), device="gpu")
    fusion.kernel.cache_clear()
    model.fit(X, Y, epochs=2, batch_size=8, optimizer=optimizer(nn.schedules.Cosine(0.1, epochs=2)))
    assert fusion.kernel.cache_info()[:2] == (9, 1)  # used again, and made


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


def test_without_cupy_the_error_says_what_to_install(monkeypatch):
    model = make("cpu").build(X, Y)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(RuntimeError, match=r"needs CuPy: install cupy-cuda13x"):
        model.to("gpu")
    assert model.device == "cpu"


@pytest.mark.parametrize(
    ("status", "message"), [(35, "no NVIDIA driver"), (100, "no card"), (999, "could not start")]
)
def test_without_a_driver_or_a_card_the_error_says_which(status, message, cupy, monkeypatch):
    runtime = cupy.cuda.runtime
    monkeypatch.setattr(
        runtime, "getDeviceCount", Mock(side_effect=runtime.CUDARuntimeError(status))
    )
    with pytest.raises(RuntimeError, match=message):
        make("gpu")


@pytest.mark.stand_in
def test_ranks_take_the_cards_of_their_machine_in_turn(cupy, monkeypatch):
    monkeypatch.setattr(cupy.cuda.runtime, "setDevice", chosen := Mock())
    make("gpu")
    chosen.assert_not_called()  # a lone process keeps the card that its user chose
    monkeypatch.setattr(devices, "_turn", None)
    for turn in range(3):
        devices.take_card(turn)
        devices.device_module("gpu")
    assert [call.args for call in chosen.call_args_list] == [(0,), (1,), (0,)]


class Greedy(nn.Layer):
    def forward(self, a, run):
        if run.training:
            raise MemoryError  # CuPy's OutOfMemoryError is one
        return a, nn.Saved()


def test_running_out_of_memory_names_the_batch_size(cupy):
    model = nn.Model([nn.Dense(4), Greedy()], nn.CrossEntropy(), device="gpu")
    with pytest.raises(MemoryError, match="GPU ran out of memory on a batch of 16 rows"):
        model.fit(X, Y, batch_size=16)
    with pytest.raises(MemoryError, match="batch of 40 rows"):
        model.step(X, Y, nn.SGD(0.1))


class Foreign:
    """Another library's array, which speaks DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __len__(self):
        return len(self.array)

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("wrap", [lambda array: array, Foreign], ids=["cupy", "dlpack"])
def test_device_arrays_give_device_arrays(wrap, cupy):
    cpu, gpu, x, y = make("cpu"), make("gpu"), wrap(cupy.asarray(X)), wrap(cupy.asarray(Y))
    cpu.fit(X, Y, epochs=2, validation=0.25)
    gpu.fit(x, y, epochs=2, validation=0.25)
    for get in (
        lambda model, x: model(x),
        nn.Model.predict,
        nn.Model.predict_proba,
        nn.Model.prepare,
        lambda model, x: model.activations(x)["2"],
        lambda model, x: model.gradients(x, y)[1]["2.w"],
    ):
        assert isinstance(get(gpu, x), cupy.ndarray)
        assert_allclose(get(gpu, x).get(), get(cpu, X), atol=1e-9)
        assert type(get(cpu, x)) is np.ndarray
    assert dict(gpu.evaluate(x, y)) == pytest.approx(dict(cpu.evaluate(X, Y)))
    assert nn.check_gradients(gpu, x, y, entries=2)


def test_a_host_array_may_speak_dlpack_too():
    model = make("cpu").build(X, Y)
    assert_array_equal(model(Foreign(X)), model(X))


def test_device_arrays_can_be_split_cross_validated_and_explained(cupy):
    x, y = cupy.asarray(X), cupy.asarray(Y)
    assert_array_equal(nn.split(x, y)[1].x.get(), nn.split(X, Y)[1].x)
    there = nn.cross_validate(make("gpu"), x, y, folds=2, epochs=1)
    assert_allclose(there["loss"], nn.cross_validate(make("cpu"), X, Y, folds=2, epochs=1)["loss"])
    model = make("gpu").build(x, y)
    assert str(nn.explain(model, x[:1], y[:1])) == str(nn.explain(model, X[:1], Y[:1]))


def test_text_labels_come_back_on_the_host(cupy):
    model = make("gpu", "binary").build(X, TASKS["binary"][2])
    assert_array_equal(model.predict(cupy.asarray(X)), model.predict(X))


@pytest.mark.parametrize("bad", [np.nan, -np.inf, 1e300])
def test_a_bad_value_on_the_device_is_named(bad, cupy):
    x = X.copy()
    x[7, 2] = bad
    with pytest.raises(ValueError, match="row 7, column 2"):
        nn.Model([nn.Dense(4)], nn.CrossEntropy(), device="gpu").fit(cupy.asarray(x), Y)


@pytest.mark.stand_in
def test_inputs_on_the_device_never_come_to_the_host(cupy, monkeypatch):
    x, fetched = cupy.asarray(np.tile(X, 25)), []
    get = cupy.ndarray.get
    monkeypatch.setattr(cupy.ndarray, "get", lambda a: fetched.append(a.shape) or get(a))
    model = nn.Model([nn.Dense(4)], nn.CrossEntropy(), device="gpu")
    model.fit(x, Y, epochs=1, validation=0.25)
    model.predict(x)
    assert fetched
    assert all(shape[1:] != (100,) for shape in fetched)


@pytest.mark.stand_in
@pytest.mark.parametrize(("free", "rows_sent"), [(2**30, 40), (X.nbytes, 3 * 40)])
def test_the_data_is_uploaded_once_if_it_fits(free, rows_sent, cupy, monkeypatch):
    cpu, gpu = make("cpu", "amounts").build(X, X[:, 0]), make("gpu", "amounts").build(X, X[:, 0])
    monkeypatch.setattr(cupy.cuda.runtime, "memGetInfo", lambda: (free, free))
    monkeypatch.setattr(devices, "UPLOAD", 7 * X[0].nbytes)
    monkeypatch.setattr(cupy, "asarray", upload := Mock(wraps=cupy.asarray))
    for model in (cpu, gpu):
        model.fit(X, X[:, 0], epochs=3, validation=0.25)
    sent = [call.args[0] for call in upload.call_args_list if type(call.args[0]) is np.ndarray]
    assert sum(len(each) for each in sent if each.shape[1:] == (4,)) == rows_sent
    assert_same(gpu, cpu)


@pytest.mark.stand_in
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


@pytest.mark.stand_in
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
