import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from matplotlib.image import imread

import nanonet as nn
from examples import fft_study

BOTH = "high-pass 2 and sharpness 5"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return fft_study.study("smoke", tmp_path_factory.mktemp("study"), seeds=1, workers=1)


def test_ten_arms_take_the_same_steps(results):
    assert len(results) == 10
    assert {result["steps"] for result in results} == {20}
    assert {len(result["curve"]) for result in results} == {4}


def test_appending_adds_steps(tmp_path):
    arms = ["baseline", "sharpen", BOTH]
    with ThreadPoolExecutor(1) as pool:
        results = fft_study.study("smoke", tmp_path, pool, seeds=1, arms=arms, append=True)
    assert [result["steps"] for result in results] == [20, 40, 60]


def test_a_stopped_run_carries_on_to_the_same_result(results, tmp_path, monkeypatch, capsys):
    def interrupt(model, history):
        if history.epochs == 2:
            raise KeyboardInterrupt

    fit = nn.Model.fit
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(nn.Model, "fit", lambda *a, **k: fit(*a, **k, callbacks=[interrupt]))
        fft_study.run(("cutmix", 0), "smoke", tmp_path, workers=1)
    assert fft_study.run(("cutmix", 0), "smoke", tmp_path, workers=1) == results[-1]
    assert "after epoch 2" in capsys.readouterr().err


def test_the_command_runs_in_processes_and_writes_its_report(results, tmp_path):
    command = [sys.executable, fft_study.__file__, "smoke", "--jobs", "2", "--arms", "cutout"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    folder = tmp_path / "output" / "fft-smoke"
    saved = json.loads((folder / "results.json").read_text())
    order = [("baseline", 0), ("cutout", 0), ("baseline", 1), ("cutout", 1)]
    assert [(each["arm"], each["seed"]) for each in saved] == order
    assert saved[0] == results[0]
    assert (folder / "table.md").read_text() in done.stdout
    assert imread(folder / "errors.png").std() > 0


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (2, 4.303), (9, 2.262), (100, 1.984)])
def test_student_t_agrees_with_the_printed_tables(freedom, t):
    assert fft_study.student_t(freedom) == pytest.approx(t, abs=1e-3)


def test_differences_are_paired_by_seed():
    errors = [("baseline", 0, 10), ("baseline", 1, 20), ("baseline", 2, 30)]
    errors += [("cutout", 2, 27), ("cutout", 0, 9), ("cutout", 1, 18)]
    results = [{"arm": a, "seed": s, "error": e, "steps": 5} for a, s, e in errors]
    row = "| cutout | 5 | 18.00 | 9.00, 18.00, 27.00 | -2.00 | -4.48 to +0.48 |"
    assert row in fft_study.table(results)
    assert np.isnan(fft_study.paired_difference([1], [2])[1])
