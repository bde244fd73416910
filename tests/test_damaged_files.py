"""A damaged model or checkpoint is refused with a ValueError that names it, or loads whole."""

import contextlib
import functools
import io
import json
import tempfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nanonet as nn
from nanonet import archive, vetting
from nanonet.network import Network
from tests.strategies import LAYERS, layer_cases

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(12, 3)), columns=list("abc"))
RUNS = {
    "images": (
        [
            nn.Standardize(),
            nn.Conv2D(2, 3, padding="same"),
            nn.Residual([nn.BatchNorm(), nn.LeakyReLU(0.3), nn.Conv2D(3, 1, 2)], "pad"),
            nn.MaxPool2D(2),
            nn.Flatten(),
            nn.Dense(1),
        ],
        nn.BinaryCrossEntropy(class_weight={"yes": 2}),
        RNG.normal(size=(12, 4, 4)),
        np.array(["no", "yes"] * 6),
    ),
    "table": (
        [nn.Dense(3), nn.LayerNorm(), nn.Dropout(0.1), nn.Dense(2), nn.Unstandardize()],
        nn.Huber(),
        TABLE,
        TABLE[["a", "b"]] * 100,
    ),
}


def train(name, epochs, checkpoint=None):
    layers, loss, x, y = RUNS[name]
    model = nn.Model(layers, loss, seed=0)
    model.fit(x, y, epochs=epochs, validation=1 / 3, checkpoint=checkpoint)
    return model


@contextlib.contextmanager
def file_of(content=None):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "file.npz"
        if content is not None:
            path.write_bytes(content)
        yield path


@functools.cache
def original(name, kind):
    """The bytes of a saved model or of its checkpoint, the model, and that model an epoch later."""
    with file_of() as path:
        model = train(name, 2, path)
        if kind == "model":
            model.save(path)
        return path.read_bytes(), model, train(name, 3)


def unpack(content):
    with np.load(io.BytesIO(content)) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").tobytes()), arrays


def pack(header, arrays, save=np.savez):
    text = header if isinstance(header, str) else json.dumps(header)
    save(file := io.BytesIO(), header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return file.getvalue()


def attempt(action, content):
    """What `action(path)` gives, or None if the file was refused by name and left alone."""
    with file_of(content) as path:
        try:
            return action(path)
        except ValueError as error:
            assert str(path) in str(error)
            assert path.read_bytes() == content
            return None


def weights(model):
    return model.theta.tolist(), model.state.network.statistics.tolist()


files = st.sampled_from([(name, kind) for name in RUNS for kind in ("model", "checkpoint")])
many = settings(max_examples=3 * settings().max_examples)


@st.composite
def accidents(draw, content):
    how = draw(st.sampled_from(["cut", "flip", "flip the directory", "drop"]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))  # Hypothesis favours the first bytes
    if how == "cut":
        return content[: rng.integers(len(content))]
    if how == "drop":
        header, arrays = unpack(content)
        lost = draw(st.sets(st.sampled_from(sorted(arrays)), min_size=1, max_size=3))
        return pack(header, {name: arrays[name] for name in arrays if name not in lost})
    start = 0 if how == "flip" else content.index(b"PK\x01\x02")
    damaged = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        damaged[rng.integers(start, len(content))] ^= int(rng.integers(1, 256))
    return bytes(damaged)


@many
@given(files, st.data())
def test_after_an_accident_a_file_is_refused_or_the_same(file, data):
    (content, model, later), (name, kind) = original(*file), file
    damaged, x = data.draw(accidents(content)), RUNS[name][2]
    if loaded := attempt(nn.load, damaged):
        assert weights(loaded) == weights(model)
        assert (loaded.predict(x) == model.predict(x)).all()
        assert loaded.history == model.history
    if kind == "checkpoint" and (resumed := attempt(functools.partial(train, name, 3), damaged)):
        assert (weights(resumed), resumed.history) == (weights(later), later.history)


def places(value, place=()):
    """The keys that lead to each value inside a header."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*place, key)
            yield from places(value[key], (*place, key))


def changed(header, place, value):
    header = json.loads(json.dumps(header))
    holder = functools.reduce(lambda outer, key: outer[key], place[:-1], header)
    if value is ...:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return header


# ... removes the value.
VALUES = [..., None, True, -1, 0, 1, 3, 10**9, 0.5, float("nan"), "", "x", [], [1], ["x"], {}]
VALUES += ["Loss", "Layer", "Optimizer", "Tanh", {"class": "ReLU", "settings": {}}]


def check_changed_header(file, place, value):
    (content, model, _), (name, kind) = original(*file), file
    header, arrays = unpack(content)
    damaged, (x, y) = pack(changed(header, place, value), arrays), RUNS[name][2:]
    if loaded := attempt(nn.load, damaged):
        # The header may now describe another model, but it must be one, with all the weights.
        assert weights(loaded) == weights(model)
        shape = loaded.state.network.chain.input_shape
        x = np.resize(np.asarray(x), (len(x), *shape))
        y = np.resize(loaded.classes, len(y)) if loaded.classes else np.asarray(y)
        assert len(loaded.predict(x)) == len(x)
        assert str(loaded.evaluate(x, y)) and loaded.summary() and repr(loaded.history)
        with contextlib.suppress(nn.Diverged):  # a rate of 10⁹ is a rate
            loaded.fit(x, y, epochs=1, optimizer=loaded.state.optimizer or nn.Adam())
    if kind == "checkpoint":
        with contextlib.suppress(nn.Diverged):
            resumed = attempt(functools.partial(train, name, 3), damaged)
            assert resumed is None or len(resumed.predict(RUNS[name][2])) == len(y)


@many
@given(files, st.integers(0, 2**32), st.sampled_from(VALUES))
def test_with_a_header_value_changed_a_file_is_refused_or_works(file, seed, value):
    found = list(places(unpack(original(*file)[0])[0]))
    check_changed_header(file, found[np.random.default_rng(seed).integers(len(found))], value)


def assert_refused_cheaply(content, message):
    with file_of(content) as path:
        tracemalloc.start()
        try:
            with pytest.raises(ValueError, match=message):
                nn.load(path)
            assert tracemalloc.get_traced_memory()[1] < 2**22
        finally:
            tracemalloc.stop()


def setting(position, name):
    return "layers", position, "settings", name


PADDING = (*setting(2, "shortcut"), "settings", *setting(1, "channels"))


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("table", setting(0, "units"), 10**7, r"0\.w has shape \(3, 3\), not \(10000000, 3\)"),
        ("table", ("input_shape",), [10**7], r"0\.w has shape"),
        ("table", ("input_shape",), [10**12], "limit is 268,435,456 values"),
        ("table", ("layers", 1), {"class": "Dense", "settings": {"units": 9}}, "lacks its bias"),
        ("table", ("columns",), ["a", "b"], "columns"),
        ("images", ("input_shape",), [2000, 2000], r"5\.w has shape"),
        ("images", ("input_shape",), [4, 4, 10**6], r"0\.mean has shape"),
        ("images", setting(1, "filters"), 10**6, r"1\.w has shape"),
        ("images", setting(1, "size"), 2001, r"1\.w has shape"),
        ("images", setting(1, "padding"), 1000, r"5\.w has shape"),
        ("images", setting(1, "dilation"), 10**5, "limit"),
        ("images", PADDING, 10**7, "cannot add"),
        ("images", ("classes",), {"array": ["a", "b"], "dtype": "<U99999999"}, "text.*limit"),
        ("images", ("classes",), {"array": ["a"], "dtype": "<U"}, "has the type"),
        ("images", ("classes",), {"array": [1], "dtype": "(9999,9999)f8"}, "has the type"),
        ("images", ("chosen_threshold",), 7.0, "threshold"),
        ("images", ("frozen",), ["9.w"], "frozen"),
    ],
)
def test_a_header_cannot_ask_for_what_the_file_lacks(name, place, value, message):
    header, arrays = unpack(original(name, "model")[0])
    assert_refused_cheaply(pack(changed(header, place, value), arrays), message)


def with_member(content, method=zipfile.ZIP_STORED):
    file = io.BytesIO(original("table", "model")[0])
    with zipfile.ZipFile(file, "a", method, compresslevel=1) as zipped:
        zipped.writestr("extra.npy", content)
    return file.getvalue()


def test_an_array_cannot_state_a_shape_that_it_does_not_hold():
    stated = {"descr": "<f8", "fortran_order": False, "shape": (10**8,)}
    np.lib.format.write_array_header_1_0(member := io.BytesIO(), stated)
    assert_refused_cheaply(with_member(member.getvalue()), "does not hold the shape")


def test_a_file_may_be_compressed_but_not_unpack_without_end():
    content, model, _ = original("table", "model")
    assert weights(attempt(nn.load, pack(*unpack(content), np.savez_compressed))) == weights(model)
    assert_refused_cheaply(with_member(bytes(65 << 20), zipfile.ZIP_DEFLATED), "unpack to 65 MiB")
    assert_refused_cheaply(with_member(b"small", zipfile.ZIP_BZIP2), "compressed")


def test_a_saved_file_is_never_too_large(monkeypatch):
    monkeypatch.setattr(archive, "MOST_GROWTH", 0)
    assert attempt(nn.load, original("images", "checkpoint")[0])


@pytest.mark.parametrize("depth", [129, 100_000])
def test_deep_nesting_is_refused(depth):
    assert_refused_cheaply(pack("[" * depth + "]" * depth, {}), "nested deeper")


def test_what_can_be_saved_can_be_loaded_however_nested(tmp_path):
    def nested(depth):
        layer = nn.Dense(2)
        for _ in range(depth):
            layer = nn.Residual([layer])
        return nn.Model([layer], nn.Quadratic(), input_shape=2, seed=0)

    nested(24).save(path := tmp_path / "model.npz")
    with pytest.raises(ValueError, match="nested deeper"):
        nested(25).save(path)
    assert weights(nn.load(path)) == weights(nested(24))


@pytest.mark.parametrize("kind", LAYERS, ids=lambda kind: kind.__name__)
@settings(max_examples=settings().max_examples // 5)
@given(data=st.data())
def test_the_arithmetic_on_shapes_agrees_with_each_layer(kind, data):
    case = data.draw(layer_cases(kind))
    network = Network([nn.Sequential([case.layer])], nn.Quadratic(), "float64", "cpu")
    network.build(shape := case.x.shape[1:], np.random.default_rng(0))
    arrays = nn.storage.weight_arrays(network, network.snapshot())
    assert vetting.check_sizes(network, shape, arrays) == case.delta.shape[1:]


def test_the_limit_on_a_sample_can_be_raised(monkeypatch):
    content = original("images", "model")[0]
    monkeypatch.setattr(vetting, "LARGEST_ARRAY", 143)  # the 3×3 patches of a 4×4 image are 144
    assert_refused_cheaply(content, "raise nanonet.vetting.LARGEST_ARRAY")
    monkeypatch.setattr(vetting, "LARGEST_ARRAY", 144)
    assert attempt(nn.load, content)
