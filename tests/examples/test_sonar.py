import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import nanonet as nn
from examples import sonar

X, Y = nn.datasets.sonar()
ROW = re.compile(r"^([MR]) +(-?\d) +([MR]) +(-?\d\.\d+)(  wrong)?$", re.MULTILINE)
QUICK = ["--epochs", "2", "--repeats", "1"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        sonar.main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def tuned():
    train, test = nn.split(X, Y, seed=0)
    return sonar.train_tuned(*train, seed=0), test


def percent(name, text):
    return float(re.search(rf"^{name} +([\d.]+)%", text, re.MULTILINE)[1])


def is_picture(path):
    return imread(path)[..., :3].std() > 0.05


def write(path, x, y):
    lines = [",".join([*map(str, row), label]) for row, label in zip(x, y, strict=True)]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(("units", "rock"), [("logistic", 0), ("bipolar", -1)])
def test_the_classroom_report_agrees_with_its_rows(run, units, rock):
    text = run("--units", units, "--epochs", 60, "--repeats", 1)
    rows = ROW.findall(text)
    assert len(rows) == 42
    for label, target, answer, output, wrong in rows:
        assert int(target) == {"M": 1, "R": rock}[label]
        assert (answer == "M") == (float(output) >= (rock + 1) / 2)
        assert bool(wrong) == (answer != label)
    pairs = [(label, answer) for label, _, answer, _, _ in rows]
    for label in "RM":
        counts = pairs.count((label, "R")), pairs.count((label, "M"))
        assert re.search(r"^{} +{} +{}$".format(label, *counts), text, re.MULTILINE)
    accuracy = 100 * np.mean([label == answer for label, answer in pairs])
    assert percent("accuracy", text) == percent("classroom", text) == round(accuracy, 1)
    assert 60 < accuracy < percent("tuned", text)
    assert is_picture("output/sonar-curves.png")


@pytest.mark.parametrize("option", [("--seed", 1), ("--lr", 1), ("--hidden", 0), ("--epochs", 4)])
def test_an_option_changes_the_outputs_and_a_rerun_does_not(option):
    def outputs(*arguments):
        options = sonar.parse([*QUICK, "--lr", "0.5", *map(str, arguments)])
        train, validation, _ = nn.split(X, Y, sonar.FRACTIONS)
        return sonar.train_classroom(train, validation, options.seed, options)(X)

    assert np.array_equal(outputs(), outputs())
    assert not np.allclose(outputs(), outputs(*option))


def test_the_sweep_shows_the_error_falling(run):
    text = run("--sweep", "--hidden", 0, 3, "--epochs", 40, "--repeats", 1, "--output", "a/b")
    rows = np.array(re.findall(r"(\d+) +(\d+) +([\d.]+)% +([\d.]+)", text), float)
    for hidden in (0, 3):
        first, *_, last = rows[rows[:, 0] == hidden, 1:]
        assert (first[0], last[0]) == (1, 40)
        assert last[1] > 60
        assert last[2] < first[2] - 0.03
    assert is_picture("a/b/sonar-sweep.png")


def test_the_table_stands_beside_the_published_one(run):
    text = run("--table", "--hidden", 3, 4, "--epochs", 5, "--repeats", 2)
    rows = [line.split() for line in text.splitlines()[2:]]
    assert [row[:2] for row in rows] == [["3", "82.0"], ["4", "-"]]
    for _, _, mean, *each in rows:
        assert len(each) == 2
        assert float(mean) == pytest.approx(np.array(each, float).mean(), abs=0.1)
        assert float(mean) > 60


def test_the_margin_ignores_small_errors():
    a, y = np.array([[0.9, 0.15], [0.5, 0.1]]), np.array([[1, 0], [1, 0]])
    assert sonar.Margin().cost(a, y).tolist() == [0, 0.125]
    assert sonar.Margin().gradient(a, y).tolist() == [[0, 0], [-0.5, 0]]


def test_the_examples_own_layers_and_loss_have_the_right_gradients():
    below = [nn.Dense(6), nn.Sigmoid()]  # whose gradients come through the two layers
    layers = [*below, sonar.SquareRoot(), sonar.RandomShift(), nn.Dense(2), nn.Sigmoid()]
    model = nn.Model(layers, sonar.Margin(), classes=sonar.CLASSES, seed=0)
    assert nn.check_gradients(model, X[::40], Y[::40])


def test_a_shift_moves_a_ramp_as_a_whole_and_only_in_training():
    ramps = np.tile(np.arange(60.0), (500, 1))
    moved = sonar.RandomShift().forward(ramps, nn.Run(training=True))[0] - ramps
    assert np.allclose(moved, moved[:, :1])
    assert moved.std() == pytest.approx(1, abs=0.15)
    assert np.array_equal(sonar.RandomShift().forward(ramps, nn.Run())[0], ramps)


def test_the_tuned_model_takes_raw_energies(tuned):
    model, test = tuned
    assert model.evaluate(*test)["accuracy"] > 0.75


def test_the_tuned_model_saves_and_loads(tuned, tmp_path):
    model, test = tuned
    model.save(tmp_path / "tuned.npz")
    loaded = nn.load(tmp_path / "tuned.npz", custom=[sonar.SquareRoot, sonar.RandomShift])
    assert np.array_equal(loaded(test.x), model(test.x))


def test_another_file_is_read(run, tmp_path):
    text = run("--data", write(tmp_path / "half.csv", X[::2], Y[::2]), *QUICK)
    assert len(ROW.findall(text)) == 21


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--data missing.csv", "missing.csv"),
        ("--data short.csv", "line 1"),
        ("--data negative.csv", "negative energy"),
        ("--data nan.csv", "line 1"),
        ("--data rocks.csv", "both mines and rocks"),
        ("--data two.csv", "too few"),
        ("--output two.csv", "two.csv"),
        ("--hidden -1", "--hidden"),
        ("--hidden 2 3", "--sweep"),
        ("--epochs 0", "--epochs"),
        ("--lr nan", "--lr"),
        ("--lr fast", "--lr"),
        ("--seed -1", "--seed"),
        ("--repeats 0", "--repeats"),
        ("--units tanh", "bipolar"),
        ("--sweep --table", "not allowed"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(run, capsys, arguments, cause):
    write(Path("short.csv"), X[:2, :59], "RM")
    write(Path("negative.csv"), -X[:2], "RM")
    write(Path("nan.csv"), X[:2] * np.nan, "RM")
    write(Path("rocks.csv"), X[:2], "RR")
    write(Path("two.csv"), X[:2], "RM")
    with pytest.raises(SystemExit) as stopped:
        run(*QUICK, *arguments.split())
    assert cause in stopped.value.code
    assert "\n" not in stopped.value.code
    assert capsys.readouterr() == ("", "")


def test_it_runs_as_a_script_in_an_ascii_terminal(tmp_path):
    command = [sys.executable, sonar.__file__, *QUICK, "--output", "é"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(ROW.findall(done.stdout)) == 42
    assert is_picture(tmp_path / "é" / "sonar-curves.png")
