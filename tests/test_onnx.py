import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nanonet as nn
from nanonet.onnx.rules import RULES
from tests.strategies import LAYERS, concrete, layer_cases

RNG = np.random.default_rng(0)


def exported(model):
    with tempfile.TemporaryDirectory() as folder:
        nn.export_onnx(model, path := Path(folder) / "model.onnx")
        content = path.read_bytes()
    onnx.checker.check_model(content, full_check=True)  # also infers and compares the shapes
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def run(session, x):
    return session.run(["output"], {"input": x})[0]


def metadata(model):
    return exported(model).get_modelmeta().custom_metadata_map


def test_every_built_in_layer_has_a_rule():
    assert set(RULES) == concrete(nn.Layer, "forward")


def check(case, dtype):
    model = nn.Model([case.layer], nn.Quadratic(), input_shape=case.x.shape[1:], dtype=dtype)
    x = case.x.astype(dtype)
    tolerance = {"float32": 1e-4, "float64": 1e-10}[dtype]
    np.testing.assert_allclose(run(exported(model), x), model(x), tolerance, tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", LAYERS, ids=lambda kind: kind.__name__)
def test_each_layer_runs_as_in_nanonet(kind, dtype):
    has_many_options = kind in (nn.Conv2D, nn.MaxPool2D, nn.AvgPool2D, nn.Residual)

    @settings(max_examples=settings().max_examples // (1 if has_many_options else 5))
    @given(layer_cases(kind))
    def holds(case):
        check(case, dtype)

    holds()


@settings(max_examples=2 * settings().max_examples)
@given(layer_cases(), st.sampled_from(["float32", "float64"]))
def test_a_random_stack_runs_as_in_nanonet(case, dtype):
    check(case, dtype)


MLP = [nn.Standardize(), nn.Dense(32), nn.GELU(), nn.Dropout(0.2), nn.Dense(3)]


@pytest.mark.parametrize(
    ("layers", "shape", "classes"),
    [
        (MLP, (60,), 3),
        (nn.architectures.depth_cnn(), (60, 60), 2),
        (nn.architectures.pyramidnet(20), (32, 32, 3), 10),
    ],
    ids=["mlp", "cnn", "pyramidnet"],
)
def test_a_trained_network_agrees_at_any_batch_size(layers, shape, classes):
    x = np.random.default_rng(0).normal(size=(20, *shape)).astype(np.float32)
    model = nn.Model(layers, nn.BinaryCrossEntropy() if classes == 2 else nn.CrossEntropy(), seed=0)
    model.fit(x[:10], np.arange(10) % classes, epochs=3)
    session, wanted = exported(model), model(x)
    assert wanted.std(axis=0).max() > 1e-3  # or any constant would pass
    for rows in (1, 7, 20):
        np.testing.assert_allclose(run(session, x[:rows]), wanted[:rows], 0, 1e-4, strict=True)


def test_float64_keeps_digits_that_float32_would_lose():
    x = 1e9 + RNG.normal(size=(8, 3))
    layers = [nn.Standardize(), nn.Dense(1), nn.Unstandardize()]
    model = nn.Model(layers, nn.Quadratic(), dtype="float64", seed=0).build(x, x[:, 0])
    np.testing.assert_allclose(run(exported(model), x), model(x), 0, 1e-5)
    assert metadata(model) == {"task": "regression"}


def test_a_model_on_a_gpu_is_exported_too(cupy):
    layers = [nn.Conv2D(2, 2), nn.BatchNorm(), nn.Flatten(), nn.Dense(2)]
    model = nn.Model(layers, nn.CrossEntropy(), input_shape=(3, 3), seed=0, device="gpu")
    x = RNG.normal(size=(2, 3, 3)).astype(np.float32)
    np.testing.assert_allclose(run(exported(model), x), model(x), 0, 1e-5)


def test_the_metadata_is_enough_to_classify():
    x, y = nn.datasets.sonar()
    frame = pd.DataFrame(x).add_prefix("band ")
    layers = [nn.Standardize(), nn.Dense(1), nn.Tanh()]
    model = nn.Model(layers, nn.Quadratic(), classes=["R", "M"], seed=0)
    model.fit(frame, y, epochs=2)
    model.threshold = -0.3
    facts = metadata(model)
    positive = run(exported(model), x)[:, 0] >= float(facts["threshold"])
    assert [facts[f"class_{int(each)}"] for each in positive] == model.predict(frame).tolist()
    assert facts["task"] == "classification"
    assert json.loads(facts["classes"]) == ["R", "M"]
    assert json.loads(facts["bounds"]) == [-1, 1]
    assert json.loads(facts["columns"]) == list(frame.columns)


@pytest.mark.parametrize(
    ("classes", "texts", "values"),
    [
        ([5, -1, 7], ["5", "-1", "7"], [5, -1, 7]),
        ([False, True], ["False", "True"], [False, True]),
        (['a "b"', "maçã, 🍎"], None, None),
        (np.array(["2020-01-02", "2021-03-04"], "M8[D]"), None, None),
    ],
)
def test_labels_of_any_type_are_recorded(classes, texts, values):
    model = nn.Model([nn.Dense(len(classes))], nn.CrossEntropy(), input_shape=2, classes=classes)
    facts, texts = metadata(model), texts or [str(label) for label in classes]
    assert [facts[f"class_{i}"] for i in range(len(classes))] == texts
    assert json.loads(facts["classes"]) == (values or texts)
    assert ("threshold" in facts) == (len(classes) == 2)


def test_a_model_of_a_raw_table_records_its_prepared_columns():
    rows = {"age": [20, None, 40, 60] * 5, "town": ["Ely", "Rye"] * 10, "y": [0, 1, 1, 0] * 5}
    x, y = nn.read_table(pd.DataFrame(rows), target="y")
    model = nn.Model([nn.Standardize(), nn.Dense(1)], nn.BinaryCrossEntropy(), seed=0).build(x, y)
    facts, prepared = metadata(model), model.prepare(x)
    np.testing.assert_allclose(run(exported(model), prepared), model(x), 0, 1e-5)
    columns = dict(zip(json.loads(facts["columns"]), prepared.T.tolist(), strict=True))
    assert columns["age"][:4] == [20, 40, 40, 60]
    assert [each[:2] for name, each in columns.items() if "Rye" in name] == [[0, 1]]
    assert '"fill": 40' in facts["preparation"]


def test_several_labels_a_sample():
    model = nn.Model([nn.Dense(2)], nn.BinaryCrossEntropy())
    model.build(np.eye(2), pd.DataFrame({"wet": [0, 1], "cold": [1, 1]}))
    wanted = {"task": "multilabel", "threshold": "0.5", "target_columns": '["wet", "cold"]'}
    assert metadata(model) == wanted


class Double(nn.Layer):
    def forward(self, a, run):
        return 2 * a, nn.Saved()


class ReLU(nn.ReLU):
    def forward(self, z, run):
        return z.clip(0, 6), nn.Saved()


@pytest.mark.parametrize("kind", [Double, ReLU])
def test_your_own_layer_is_refused_by_name(kind, tmp_path):
    model = nn.Model([nn.Dense(2), nn.Residual([kind()])], nn.Quadratic(), input_shape=2)
    with pytest.raises(TypeError, match=rf"layer 1\.layers\.0, {kind.__name__}: only"):
        nn.export_onnx(model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("shape", "message"), [(None, "no shapes"), (2, "has not seen")])
def test_a_model_that_cannot_predict_is_refused(shape, message):
    with pytest.raises(RuntimeError, match=message):
        exported(nn.Model([nn.Standardize()], nn.Quadratic(), input_shape=shape))


def test_an_export_that_fails_leaves_the_previous_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left")

    (path := tmp_path / "model.onnx").write_bytes(b"before")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"model\.onnx: No space"):
        nn.export_onnx(nn.Model([nn.Dense(1)], nn.Quadratic(), input_shape=2), path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"before"]


def test_without_onnx_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="pip install onnx"):
        exported(nn.Model([nn.Dense(1)], nn.Quadratic(), input_shape=2))
