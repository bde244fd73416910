"""Files written in each version of the format. They are never rewritten: every later release must
open them whole. For a new version, run this file to add its folder.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nanonet as nn
from nanonet.archive import VERSION

FILES = Path(__file__).with_name("files")
ROWS = np.arange(12)
IMAGES = (np.arange(12 * 8 * 8).reshape(12, 8, 8) ** 2 % 251).astype(np.uint8)
NAMES = np.array(["a", "b", "c"])[ROWS % 3]
TABLE = pd.DataFrame(
    {
        "size": np.where(ROWS == 3, np.nan, ROWS**2 % 7 + 0.5),
        "kind": NAMES,
        "price": 1000 + 37.5 * (ROWS**2 % 11),
    }
)


def train_on_images(checkpoint, epochs):
    layers = [
        nn.Standardize(),
        nn.Conv2D(2, 3, padding="same"),
        nn.Residual([nn.BatchNorm(), nn.ReLU(), nn.Conv2D(3, 3, 2, 1, bias=False)], "pad"),
        nn.MaxPool2D(2),
        nn.GlobalAvgPool2D(),
        nn.Dropout(0.1),
        nn.Dense(3),
    ]
    model = nn.Model(layers, nn.CrossEntropy({"a": 2}, 0.1), seed=0, dtype="float64")
    model.fit(
        IMAGES,
        NAMES,
        optimizer=nn.SGD(nn.schedules.Cosine(0.1, epochs=6), momentum=0.9),
        epochs=epochs,
        batch_size=4,
        validation=0.25,
        augment=[nn.augment.RandomCrop(1), nn.augment.RandomFlip()],
        checkpoint=checkpoint,
    )
    return model


def train_on_a_table():
    hidden = [nn.GaussianNoise(0.1), nn.Dense(4), nn.LayerNorm(), nn.GELU(), nn.Flatten()]
    layers = [nn.Standardize(), *hidden, nn.Dense(1), nn.Unstandardize()]
    model = nn.Model(layers, nn.Huber(), seed=0)
    model.fit(*nn.read_table(TABLE, "price", verbose=False), optimizer=nn.AdamW(0.01), epochs=3)
    return model


@pytest.fixture(params=range(1, VERSION + 1))
def folder(request):
    return FILES / f"format-{request.param}"


def test_the_files_predict_as_they_did(folder):
    expected = np.load(folder / "expected.npz")
    assert_allclose(nn.load(folder / "table.npz").predict(TABLE), expected["table"], rtol=1e-5)
    classifier = nn.load(folder / "checkpoint.npz")
    assert_allclose(classifier(IMAGES), expected["images"], rtol=1e-9)
    assert classifier.classes == ["a", "b", "c"]


def test_the_checkpoint_resumes_to_where_the_whole_run_ended(folder, tmp_path, capsys):
    model = train_on_images(shutil.copy(folder / "checkpoint.npz", tmp_path), 4)
    expected = np.load(folder / "expected.npz")
    assert "after epoch 2" in capsys.readouterr().err
    assert_allclose(model.history["loss"], expected["loss"], rtol=1e-9)
    assert_allclose(model.theta, expected["theta"], atol=1e-9)


if __name__ == "__main__":
    (new := FILES / f"format-{VERSION}").mkdir(parents=True)
    table, half = train_on_a_table(), train_on_images(new / "checkpoint.npz", 2)
    table.save(new / "table.npz")
    whole = train_on_images(None, 4)
    outputs = {"table": table.predict(TABLE), "images": half(IMAGES)}
    np.savez(new / "expected.npz", loss=whole.history["loss"], theta=whole.theta, **outputs)
