import tracemalloc

import numpy as np
import pandas as pd
import pytest

import nanonet as nn

X = np.random.default_rng(0).normal(size=(12, 2))
Y = [0, 1] * 6
TABLE = pd.DataFrame(X, columns=["a", "b"])


def fitted(x, y=Y):
    model = nn.Model([nn.Dense(1)], nn.BinaryCrossEntropy(), seed=0)
    model.fit(x, y, epochs=2)
    return model


@pytest.mark.parametrize(
    "x", [X.tolist(), TABLE, TABLE.astype("Float64"), np.asfortranarray(X), X.astype(object)]
)
def test_every_container_trains_alike(x):
    assert (fitted(x).theta == fitted(X).theta).all()


def test_columns_are_matched_by_name_even_after_loading(tmp_path):
    fitted(TABLE).save(tmp_path / "m.npz")
    model = nn.load(tmp_path / "m.npz")
    assert (model(TABLE.assign(note="text")[["b", "note", "a"]]) == model(X)).all()
    with pytest.raises(ValueError, match="lacks the columns 'b'"):
        model(TABLE.rename(columns={"b": "B"}))


def test_target_columns_are_matched_by_name():
    model = nn.Model([nn.Dense(2)], nn.MeanSquaredError(), seed=0).build(X, TABLE)
    assert model.evaluate(X, TABLE[["b", "a"]])["loss"] == model.evaluate(X, X)["loss"]


def test_integer_images_are_cast_and_not_rescaled():
    images = np.full((1, 2, 2), 255, np.uint8)
    outputs = nn.Model([nn.Flatten()], nn.Quadratic())(images)
    assert outputs.dtype == np.float32
    assert outputs.tolist() == [[255] * 4]


def test_a_vector_is_one_feature():
    assert (fitted(X[:, 0]).theta == fitted(X[:, :1]).theta).all()


def test_a_memory_map_is_never_copied_whole(tmp_path):
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (16000, 2000)).flush()
    x, y = np.load(tmp_path / "x.npy", mmap_mode="r"), np.arange(16000) % 2
    model = nn.Model([nn.Standardize(), nn.Dense(1)], nn.BinaryCrossEntropy(), seed=0)
    tracemalloc.start()
    try:
        model.fit(x, y, epochs=1, validation=0.2, balance="replicate", checkpoint=tmp_path / "c")
        model.evaluate(x, y)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < x.nbytes / 4


def spoilt(value):
    x = X.copy()
    x[7, 1] = value
    return x


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (spoilt(np.nan), "nan at row 7, column 1"),
        (spoilt(-np.inf), "-inf at row 7, column 1"),
        (spoilt(1e300), "too large for float32"),
        (pd.DataFrame(spoilt(np.nan), columns=["a", "b"]), "row 7, column 'b'"),
        (np.ma.masked_equal(spoilt(9), 9), "row 7, column 1"),
        (TABLE.assign(town="Oslo"), "not numbers: 'town'"),
        (X.astype(complex), "real numbers"),
        ([[1, 2], [3]], "one length"),
        (X[:0], r"shape \(0, 2\)"),
        (X[:5], "5 samples, but y has 12"),
    ],
)
def test_bad_input_is_named(x, message):
    with pytest.raises(ValueError, match=message):
        fitted(x)


def test_one_sample_without_its_batch_axis_gets_the_fix():
    with pytest.raises(ValueError, match=r"x\[None\]"):
        fitted(X).predict(X[0])
