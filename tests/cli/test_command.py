import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import nanonet as nn
from nanonet import cli

QUICK = "--epochs 40 --hidden 16 --no-plots"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        result = Result(cli.main(line.split()), *capsys.readouterr())
        assert bool(result.status) == fails, result.err
        return result

    return run


@pytest.fixture
def houses(run):
    rng = np.random.default_rng(0)
    area, town = rng.uniform(40, 200, 150).round(1), rng.choice(["Ely", "Rye"], 150)
    price = 1500 * area + 100_000 * (town == "Rye")
    frame = pd.DataFrame({"id": range(150), "area": area, "town": town})
    frame.assign(price=price).to_csv("prices.csv", index=False)
    frame["class"] = np.where(price > 230_000, "dear", "cheap")
    frame.to_csv("houses.csv", index=False)
    return frame


@pytest.fixture
def pictures(run):
    rng = np.random.default_rng(0)
    for i in range(40):
        pixels = rng.integers(3000, size=(12, 10), dtype=np.uint16)
        pixels[: 6 * (i % 2)] += 40_000
        folder = Path("pictures", ["flat", "step"][i % 2])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{i:02}.png")


def test_the_defaults_train_report_and_draw(run, houses):
    result = run("train houses.csv")
    assert "30 samples" in result.out and "always" in result.out
    assert "left out: an id" in result.err
    assert Image.open("model.png").width > 500
    answers = [row["prediction"] for row in run("predict model.npz houses.csv").rows]
    assert (answers == houses["class"]).mean() > 0.9


def test_large_amounts_are_a_regression(run, houses):
    report = run("train prices.csv --target PRICE --json").json
    assert report["task"] == "regression"
    assert report["held_out"]["metrics"]["r2"] > 0.98
    Path("new.csv").write_text("town,area\nRye,100\n")
    (row,) = run("predict model.npz new.csv").rows
    assert float(row["prediction"]) == pytest.approx(250_000, rel=0.03)


def test_nothing_is_learnt_from_the_held_out_rows(run, houses):
    report = run("train houses.csv --hidden 4 --no-plots --seed 3 --json").json["held_out"]
    _, (x, y) = nn.split(*nn.read_table("houses.csv"), seed=3)
    assert report["metrics"] == dict(nn.load("model.npz").evaluate(x, y))

    houses.loc[x.index, ["area", "town"]] = 9999.5, "Elsewhere"
    houses.to_csv("spoilt.csv", index=False)
    run("train spoilt.csv --hidden 4 --no-plots --seed 3 --out spoilt.npz")
    assert_array_equal(nn.load("spoilt.npz")(x), nn.load("model.npz")(x))


def test_options_shape_the_model(run, houses):
    run("train houses.csv --hidden 5,3 --epochs 2 --test 0 --positive cheap --balance --drop town")
    model = nn.load("model.npz")
    assert [p.shape for p in model.parameters.values()][::2] == [(5, 1), (3, 5), (1, 3)]
    assert (model.classes, model.history.epochs) == (["dear", "cheap"], 2)
    assert "weighted_loss" in model.history


def test_predict_gives_a_row_for_each_row_in_order(run, houses):
    run(f"train houses.csv {QUICK}")
    Path("new.csv").write_text("ID;Town;Area;class\n007;Rye;199,5;\n\n8;Oz;;?\n9;ely;41;oops\n")
    result = run("predict model.npz new.csv --keep id")
    assert list(result.rows[0]) == ["ID", "prediction", "p(cheap)", "p(dear)"]
    assert [row["ID"] for row in result.rows] == ["007", "8", "9"]
    assert [row["prediction"] for row in result.rows[::2]] == ["dear", "cheap"]
    assert "'Oz'" in result.err and "Missing numbers: 1" in result.err
    as_json = run("predict model.npz new.csv --json").json
    assert [row["p(dear)"] for row in as_json] == [float(row["p(dear)"]) for row in result.rows]


def test_text_in_the_csv_is_no_formula(run, houses):
    houses["class"] = houses["class"].map({"dear": "=1+1", "cheap": "-1"})
    houses["@note"] = ["+A1", "x;=A1", "-2.5"] * 50
    houses.to_csv("odd.csv", index=False)
    run(f"train odd.csv --target class --categories class {QUICK}")
    rows = run("predict model.npz odd.csv --keep @note").rows
    assert {row["prediction"] for row in rows} == {"'=1+1", "-1"}
    assert [row["'@note"] for row in rows[:3]] == ["'+A1", "x;'=A1", "-2.5"]


def test_evaluate_and_explain(run, houses):
    run(f"train houses.csv {QUICK}")
    report = run("evaluate model.npz houses.csv --json").json
    assert np.sum(report["confusion"], axis=1).tolist() == [
        (houses["class"] == name).sum() for name in report["classes"]
    ]
    step = run("explain model.npz houses.csv --row 3 --json --out step.html").json
    scaled = nn.load("model.npz").activations(houses[3:4])["0"]
    assert step["steps"]["a0"] == scaled.tolist()
    assert "area" in Path("step.html").read_text("utf-8")
    assert run("explain --seed 1").out != run("explain --seed 2").out


def test_a_model_that_was_fitted_on_arrays_takes_a_file(run):
    x, y = nn.datasets.sonar()
    model = nn.Model([nn.Dense(1)], nn.BinaryCrossEntropy(), seed=0)
    model.fit(x, y, epochs=20)
    model.save("model.npz")
    pd.DataFrame(x).assign(y=y).to_csv("sonar.csv", index=False, header=False)
    assert [r["prediction"] for r in run("predict model.npz sonar.csv").rows] == list(
        model.predict(x)
    )
    assert run("evaluate model.npz sonar.csv --json").json["metrics"] == dict(model.evaluate(x, y))


def test_a_folder_of_images(run, pictures):
    run("train pictures --epochs 30 --augment random-flip --no-plots")
    assert run("evaluate model.npz pictures --json").json["metrics"]["accuracy"] == 1
    Image.open("pictures/step/01.png").resize((50, 60), Image.Resampling.NEAREST).save("big.png")
    (row,) = run("predict model.npz big.png").rows
    assert (row["file"], row["prediction"]) == ("big.png", "step")
    assert nn.load("model.npz").predict("big.png").tolist() == ["step"]
    assert run("explain model.npz pictures --json").json["cost"] > 0


def test_copies_of_an_image_are_never_held_out_from_it(run, pictures):
    for path in sorted(Path("pictures/step").iterdir()):
        shutil.copy(path, path.with_suffix(".copy.png"))
    report = run(f"train pictures {QUICK} --epochs 1 --json").json
    assert report["notes"] == ["Exact copies of other images: 20."]
    read = nn.read_images("pictures")
    training, held_out = nn.split(*read, groups=read.groups)
    assert not {a.tobytes() for a in training.x} & {a.tobytes() for a in held_out.x}
    assert report["held_out"]["metrics"] == dict(nn.load("model.npz").evaluate(*held_out))


def test_repeated_rows_are_told_with_the_score_of_the_others(run, houses):
    pd.concat([houses, houses]).to_csv("twice.csv", index=False)
    (note,) = run(f"train twice.csv --drop id {QUICK} --json").json["notes"]
    training, (x, y) = nn.split(*nn.read_table("twice.csv", drop="id"))
    seen = set(training.x.itertuples(index=False))
    new = [row not in seen for row in x.itertuples(index=False)]
    accuracy = (nn.load("model.npz").predict(x[new]) == y[new]).mean()
    assert note.startswith(f"{60 - sum(new)} of the 60") and note.endswith(f"{accuracy:.1%}.")


def test_a_class_that_the_report_lacks_is_named(run, houses):
    houses.assign(**{"class": ["rare"] * 2 + ["usual"] * 148}).to_csv("rare.csv", index=False)
    assert "says nothing of them: 'rare'" in run(f"train rare.csv {QUICK}").err


def test_export_gives_the_models_outputs(run, houses):
    run(f"train houses.csv {QUICK}")
    run("export model.npz")
    model, session = nn.load("model.npz"), onnxruntime.InferenceSession("model.onnx")
    (output,) = session.run(None, {"input": model.prepare(houses)})
    assert output == pytest.approx(model(houses), abs=1e-5)
    assert "--force" in run("export model.npz", fails=True).err


def test_names_survive_an_ascii_locale(run, pictures):
    Path("pictures/step").rename("pictures/défaut")
    run(f"train pictures {QUICK} --epochs 1")
    script = "from nanonet.cli import main\nfor verb in 'evaluate', 'predict':"
    script += " assert not main([verb, 'model.npz', 'pictures'])"
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    env = os.environ | plain | {"PYTHONPATH": str(Path(nn.__file__).parents[1])}
    out = subprocess.check_output([sys.executable, "-c", script], env=env).decode()
    assert "Positive class" in out and str(Path("pictures/défaut/01.png")) in out


def test_augment_writes_copies_at_full_range(run, pictures):
    line = "augment pictures --with random-flip:vertical,p=1 --out more --copies 2"
    assert len(run(f"{line} --contact-sheet sheet.png --json").json["files"]) == 81
    original = np.asarray(Image.open("pictures/step/01.png"))
    assert_array_equal(Image.open("more/step/01.png.2.png"), original[::-1])
    assert "--force" in run(line, fails=True).err
    assert "inside" in run("augment pictures --out pictures/more", fails=True).err


@pytest.mark.parametrize("name", ["model.npz", "model.png"])
def test_no_file_is_replaced_unasked(run, houses, name):
    Path(name).write_text("mine")
    assert f"{name} exists" in run("train houses.csv", fails=True).err
    assert Path(name).read_text() == "mine"
    run("train houses.csv --epochs 1 --force")
    assert Path(name).read_bytes() != b"mine"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train nowhere.csv", "nowhere.csv: No such file"),
        ("train houses.csv --target size", "no column 'size'"),
        ("train houses.csv --hidden 8,none", "--hidden"),
        ("train houses.csv --task regression", "needs numbers"),
        ("train prices.csv --task classification", "too many to be classes"),
        ("train houses.csv --out houses.csv --force", "ends in .npz"),
        ("train houses.csv --out model.onnx", "ends in .npz"),
        ("explain model.npz page.md --out page.md --force", "in use"),
        ("train houses.csv --out houses.csv/m.npz", "houses.csv"),
        ("train houses.csv --size 8", "folder of images"),
        ("train typo.csv", "line 3 has '4x' in 'a b', .*--numbers 'a b'"),
        ("train houses.csv --bogus", "--bogus"),
        ("predict houses.csv houses.csv", "not a nanonet model"),
        ("predict", "MODEL"),
        ("augment . --contact-sheet s.png --with blur", "no transform 'blur'.*high-pass"),
        ("augment . --contact-sheet s.png --with cutout", "cutout takes size"),
    ],
)
def test_a_failure_is_one_line(run, houses, line, cause):
    Path("typo.csv").write_text("a b,y\n1,p\n4x,q\n2,p\n")
    result = run(line, fails=True)
    assert result.out == ""
    assert re.match(f"error: .*{cause}", result.err.splitlines()[-1])


def test_it_runs_as_a_module(tmp_path):
    command = [sys.executable, "-m", "nanonet", "predict", str(tmp_path / "no.npz"), "no.csv"]
    root = Path(nn.__file__).parent.parent
    done = subprocess.run(command, capture_output=True, text=True, cwd=root)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)


def test_help_loads_no_heavy_library():
    script = "import sys; from nanonet.cli import main; main(['--help']); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", script], cwd=Path(nn.__file__).parents[1])
    assert not set(out.decode().split()) & {"PIL", "jinja2", "matplotlib", "onnx", "pandas", "rich"}
