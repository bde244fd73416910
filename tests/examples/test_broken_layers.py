"""These tests hold the answers to the exercises."""

import numpy as np
import pytest

import nanonet as nn
from examples import broken_layers

ANSWERS = {
    "Gaussian": ("input", "sign"),
    "ChannelMeans": ("input", "factor"),
    "Softplus": ("input", "no derivative"),
    "Linear": ("w", "transpose"),
    "Mixer": ("input", "transpose"),
    "Block": ("input", "shortcut"),
    "Shift": ("b", "factor"),
    "Logistic": ("input", "wrong derivative"),
    "Shares": ("input", "diagonal"),
    "UnitLength": ("input", "constants"),
    "MovingAverage": ("input", "overwritten"),
}
every_exercise = pytest.mark.parametrize(("layer", "shape"), broken_layers.EXERCISES, ids=str)


def diagnoses(report):
    assert not report
    return [(fault.path, fault.finding.name, fault.cause) for fault in report.faults]


@every_exercise
def test_each_is_caught_and_diagnosed(layer, shape):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        x = rng.normal(0, [1, 0.2, 3][seed % 3], (rng.integers(2, 5), *shape))
        report = nn.check_gradients(layer, x, entries=8, seed=seed)
        assert diagnoses(report) == [("", *ANSWERS[type(layer).__name__])], seed


@every_exercise
def test_each_is_found_in_the_middle_of_a_model(layer, shape):
    first = nn.Dense(shape[0]) if len(shape) == 1 else nn.Conv2D(2, 1)
    for seed in range(3):
        layers = [first, nn.Tanh(), layer, nn.Dense(3), nn.ReLU(), nn.Dense(2)]
        model = nn.Model(layers, nn.CrossEntropy(), seed=seed)
        x = np.random.default_rng(seed).normal(size=(6, *shape))
        report = nn.check_gradients(model, x, [0, 1] * 3, entries=4, seed=seed)
        assert diagnoses(report) == [("2", *ANSWERS[type(layer).__name__])], seed


def test_the_list_gives_no_answer_away_and_a_number_gives_one(capsys):
    broken_layers.main([])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1:] for line in lines] == [[name, "broken"] for name in ANSWERS]
    broken_layers.main(["2"])
    assert "missing its 1/9" in " ".join(capsys.readouterr().out.split())
