import gc
import json
import os
import threading
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import nanonet as nn
from nanonet import files

X = np.random.default_rng(0).normal(size=(20, 3))
Y = np.where(X[:, 0] > 0, "yes", "no")


@pytest.fixture
def model():
    layers = [nn.Standardize(), nn.Sequential([nn.Dense(4), nn.LeakyReLU(0.3), nn.Dropout(0.2)])]
    loss = nn.BinaryCrossEntropy(class_weight={"yes": 2}, label_smoothing=0.1)
    model = nn.Model([*layers, nn.Dense(1)], loss, classes=["yes", "no"], seed=0)
    model.fit(X, Y, optimizer=nn.Adam(nn.schedules.OneCycle(0.1, epochs=4)), epochs=2)
    return model


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_loaded_model_answers_and_trains_on_as_the_original_does(model, path):
    model.threshold = 0.3
    model.freeze("2.b")
    model.save(path)
    loaded = nn.load(path)
    assert repr(loaded) == repr(model)
    assert str(loaded.evaluate(X, Y)) == str(model.evaluate(X, Y))
    assert loaded.history == model.history
    assert loaded.fit(X, Y, epochs=2) == model.fit(X, Y, epochs=2)
    assert (loaded.theta == model.theta).all()


def test_the_file_is_plain_arrays_and_json_under_the_name_given(model, tmp_path):
    model.save(tmp_path / "model")
    with np.load(tmp_path / "model", allow_pickle=False) as file:
        header = json.loads(file["header"].tobytes())
        assert (file["parameters/2.w"] == model.parameters["2.w"]).all()
    assert (header["format"], header["version"]) == ("nanonet", 1)


class Gain(nn.Layer):
    def __init__(self, percent):
        self.start = percent / 100

    def initial_parameters(self, shape, rng):
        return {"g": np.full(shape, self.start)}

    def forward(self, a, run):
        return a * self.g, nn.Saved(a=a)

    def backward(self, saved, delta, run):
        return delta * self.g, {"g": (delta * saved.a).sum(axis=0)}


class Power(nn.Loss):
    def __init__(self, power):
        self.power = power

    def cost(self, a, y):
        return ((a - y) ** self.power).sum(axis=1)

    def gradient(self, a, y):
        return self.power * (a - y) ** (self.power - 1)


class AdaGrad(nn.Optimizer):
    state = ("total",)

    def update(self, theta, gradient, lr, t, total):
        total = total + gradient**2
        return theta - lr * gradient / (total**0.5 + 1e-8), total


def own(epochs, **keywords):
    model = nn.Model([Gain(50), nn.Dense(1)], Power(4), seed=0)
    model.fit(X, X[:, 0], optimizer=AdaGrad(0.1), epochs=epochs, **keywords)
    return model


def test_your_own_classes_save_load_and_resume(tmp_path):
    own(2).save(tmp_path / "m.npz")
    loaded = nn.load(tmp_path / "m.npz", custom=[Gain, Power, AdaGrad])
    loaded.fit(X, X[:, 0], epochs=2)
    own(2, checkpoint=tmp_path / "c.npz")
    resumed = own(4, checkpoint=tmp_path / "c.npz")
    assert loaded.theta.tolist() == resumed.theta.tolist() == own(4).theta.tolist()


def test_your_own_classes_must_be_given(tmp_path):
    own(1).save(tmp_path / "m.npz")
    with pytest.raises(ValueError, match=r"custom=\[Gain\]"):
        nn.load(tmp_path / "m.npz")


def test_your_own_optimiser_is_needed_only_to_train_on(tmp_path):
    own(1).save(tmp_path / "m.npz")
    loaded = nn.load(tmp_path / "m.npz", custom=[Gain, Power])
    assert (loaded(X) == own(1)(X)).all()
    with pytest.raises(ValueError, match=r"AdaGrad.*optimizer="):
        loaded.fit(X, X[:, 0])  # and not with Adam in silence
    assert loaded.fit(X, X[:, 0], optimizer=nn.SGD(0.01), epochs=1).epochs == 1


def test_an_attribute_that_cannot_be_saved_is_named(path):
    model, before = own(1), path.read_bytes()
    model.layers[0].lock = threading.Lock()
    with pytest.raises(TypeError, match=r"Gain\.lock"):
        model.save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("error", [OSError("No space left"), KeyboardInterrupt()])
def test_a_save_that_dies_halfway_leaves_the_previous_file(model, path, monkeypatch, error):
    def die(file, *_, **__):
        file.write(b"PK half")
        raise error

    monkeypatch.setattr(np.lib.format, "write_array", die)
    with pytest.raises(type(error)):
        own(1).save(path)
    assert (nn.load(path).theta == model.theta).all()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # zipfile's __del__
def test_ctrl_c_inside_the_archive_stays_ctrl_c(model, path, monkeypatch):
    handles, real = [], zipfile.ZipFile.open

    def interrupted(*arguments, **keywords):
        handles.append(real(*arguments, **keywords))
        raise KeyboardInterrupt

    monkeypatch.setattr(zipfile.ZipFile, "open", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(path)
    handles.clear()
    gc.collect()


def test_a_read_only_file_is_not_replaced(model, path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # chmod would not stop the superuser
    with pytest.raises(PermissionError, match="read-only"):
        model.save(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_what_is_not_a_file_is_not_replaced(model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="a device or a pipe"):
        model.save(pipe)
    assert pipe.is_fifo()


def test_a_save_waits_for_a_file_that_windows_holds_open(path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    other, before = own(1), path.read_bytes()
    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with pytest.raises(PermissionError, match=r"denied\. The earlier file is unchanged"):
        other.save(path)
    assert path.read_bytes() == before
    monkeypatch.setattr(time, "sleep", lambda _: monkeypatch.undo())  # the reader lets go
    other.save(path)
    assert (nn.load(path, [Gain, Power]).theta == other.theta).all()


def test_a_save_removes_only_its_own_abandoned_drafts(model, tmp_path):
    path, sibling = (tmp_path / f"[{'long' * 30}]-{seed}.npz" for seed in (0, 1))
    with files._draft(path) as (old, file), files._draft(sibling) as (foreign, _):
        file.close()
        for draft in (old, foreign):
            os.utime(draft, (0, 0))
        with files.replacing(path):  # another save, which is still under way
            model.save(path)
        assert set(tmp_path.iterdir()) == {path, foreign}


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_file_cut_short_is_refused(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"model\.npz: it is damaged"):
        nn.load(path)


def rewrite(path, header=(), **arrays):
    with np.load(path) as file:
        members = dict(file)
    text = json.dumps(json.loads(members["header"].tobytes()) | dict(header))
    np.savez(path, **members | arrays | {"header": np.frombuffer(text.encode(), np.uint8)})


def test_a_pickle_is_refused_and_never_run(path, capsys):
    class Noisy:
        def __reduce__(self):
            return print, ("it ran",)

    rewrite(path, **{"parameters/2.b": np.array([Noisy()])})
    with pytest.raises(ValueError, match="pickle"):
        nn.load(path)
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"version": 2}, {}, "version 2.*newer"),
        ({"format": "other"}, {}, "another program"),
        ({"loss": {"function": "os.getcwd"}}, {}, "not part of nanonet"),
        ({}, {"parameters/2.w": np.zeros(1)}, r"2\.w has shape \(1,\)"),
        ({}, {"parameters/9.w": np.zeros(1)}, "no place for"),
    ],
)
def test_a_foreign_file_is_refused(path, header, arrays, message):
    rewrite(path, header, **arrays)
    with pytest.raises(ValueError, match=message):
        nn.load(path)


def test_labels_of_any_bytes_are_saved(tmp_path):
    x, y = np.eye(2), np.array(["é".encode(), b"\xff"])
    nn.Model([nn.Dense(2)], nn.CrossEntropy()).build(x, y).save(tmp_path / "model.npz")
    assert nn.load(tmp_path / "model.npz").classes == y.tolist()
