"""The benchmark's counting, judging and reporting, none of which needs PyTorch or JAX."""

import importlib
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
MACHINE = {"processor": "A chip", "cores": 2, "software": ["Python"], "rounds": 3}

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs process groups")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    names = ("chart", "race", "report", "results", "workloads")
    return SimpleNamespace(**{name: importlib.import_module(name) for name in names})


def way(contestant, name, ms, failure=None):
    measured = {"ms": ms, "megabytes": 100.0, "cold": 1.0}
    return {"contestant": contestant, "way": name, "failure": failure, **measured}


ROW = {
    "workload": "net",
    "job": "fit",
    "about": "2-2; 1; SGD",
    "tuned": True,
    "rows": 10,
    "dtype": "float32",
    "operations": 10**6,
    "peak": 10**9,
    "ways": [
        way("nanonet", "default", [4, 5, 9]),
        way("with Numba", "fast", [2, 2, 2]),
        way("PyTorch", "eager", [9, 30, 30]),
        way("PyTorch", "not fused", [10, 10, 11]),
        way("PyTorch", "compiled", [], "not ready in 45 s"),
        way("JAX", "jitted", [], "failed: no jax"),
    ],
}


def test_operations_are_counted_as_in_a_textbook(bench):
    forward = 2 * (784 * 30 + 30 * 10)
    counts = bench.workloads.MAIN["nielsen"].operations()
    assert counts["one"] == forward
    assert counts["fit"] == 10 * (2 * forward + 2 * 30 * 10)


def test_tables_give_the_best_way_and_hide_no_failure(bench):
    text = bench.report.markdown(MACHINE, [ROW])
    assert (
        "| 5.00 (4.00–9.00) | **2.00×** | 2.00 (2.00–2.00) | **5.00×** | 10.0 (10.0–11.0) "
        "| not fused | failed: no jax | 20.0%; 50.0% |"
    ) in text
    assert "PyTorch, compiled: not ready in 45 s on `net`." in text


def test_the_chart_shows_both_speeds(bench):
    (axes,) = bench.chart.chart([ROW]).axes
    assert [line.get_xdata()[0] for line in axes.lines[:2]] == [2, 5]
    assert axes.get_xlim()[1] > 5


def test_a_race_times_those_that_run_and_names_those_that_cannot(bench):
    Way = bench.race.Way
    ways = [
        Way("nanonet", "default", "contestants:Nanonet", {}),
        Way("scikit-learn", "MLP", "peer_sklearn:Sklearn", {}),
        Way("absent", "", "no_such_peer:Peer", {}),
        Way("late", "", "contestants:Nanonet", {}, limit=0),
    ]
    ballast = np.ones(2**26)  # which no contestant's peak may include
    fit, one = bench.race.race("sonar", ["fit", "one"], ways, rounds=2, cold=True)
    for row in (fit, one):
        assert [len(each["ms"]) for each in row["ways"]] == [2, 2, 0, 0]
        assert "no_such_peer" in row["ways"][2]["failure"]
        assert row["ways"][3]["failure"] == "not ready in 0 s"
    assert 10 < fit["ways"][0]["megabytes"] < ballast.nbytes / 1e6


def test_contestants_must_agree_on_the_cost(bench):
    runners = [
        SimpleNamespace(way=bench.race.Way(name, "", "", {}), greeting={"cost": cost})
        for name, cost in (("one", 2.302), ("other", 2.304))
    ]
    with pytest.raises(SystemExit, match="disagree on the cost"):
        bench.race.check_costs("net", runners)


def test_a_past_run_can_be_drawn_again(bench, tmp_path):
    for row in (MACHINE, ROW):
        bench.results.append(tmp_path, row)
    command = [sys.executable, "-X", "utf8", FOLDER / "speed.py", "--redraw", tmp_path]
    printed = subprocess.check_output(command, encoding="utf-8")
    assert "**5.00×**" in printed
    assert (tmp_path / "tables.md").read_text(encoding="utf-8").strip() == printed.strip()
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")
