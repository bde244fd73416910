"""Layers whose formulas are right, but which break a rule that every layer must keep."""

import io
import sys

import numpy as np
import pytest

import nanonet as nn
from tests.gradcheck.test_causes import diagnoses
from tests.gradcheck.test_check import X, faulty


class Scale(nn.Layer):
    def initial_parameters(self, shape, rng):
        return {"w": np.full(shape, 1.5)}

    def forward(self, a, run):
        return a * self.w, nn.Saved(a=a)

    def backward(self, saved, delta, run):
        return delta * self.w, {"w": (delta * saved.a).sum(axis=0)}


class Random(nn.Layer):
    def forward(self, a, run):
        mask = np.random.default_rng().random(a.shape)
        return a * mask, nn.Saved(mask=mask)

    def backward(self, saved, delta, run):
        return delta * saved.mask, {}


class Single(Scale):
    def forward(self, a, run):
        return (a * self.w).astype(np.float32), nn.Saved(a=a)


class Learner(Scale):
    def backward(self, saved, delta, run):
        below, gradients = super().backward(saved, delta, run)
        self.w -= 0.001 * gradients["w"]
        return below, gradients


class Hoarder(Scale):
    def forward(self, a, run):
        self.a = a
        return a * self.w, nn.Saved()

    def backward(self, saved, delta, run):
        return super().backward(nn.Saved(a=self.a), delta, run)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [(Random, "random"), (Single, "precision"), (Learner, "updates"), (Hoarder, "state")],
)
def test_the_rule_and_the_layer_are_named_and_no_other_is_blamed(kind, cause):
    assert diagnoses(kind(), X) == [("", "", cause)]
    layers = [nn.Dense(4), nn.Residual([kind(), nn.Tanh()]), nn.Dense(4)]
    model = nn.Model(layers, nn.Quadratic(), seed=0)
    assert diagnoses(model, X, X) == [("1.layers.0", "", cause)]


def test_the_layers_above_are_not_blamed_for_a_nan():
    class Root(nn.Layer):
        def forward(self, a, run):
            return np.sqrt(a), nn.Saved(a=a)

        def backward(self, saved, delta, run):
            return delta / (2 * np.sqrt(saved.a)), {}

    model = nn.Model([nn.Dense(4), Root(), nn.Dense(4)], nn.Quadratic(), seed=0)
    assert diagnoses(model, X, X) == [("1", "input", "forward")]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_report_prints_where_there_is_no_unicode(encoding, monkeypatch):
    report = nn.check_gradients(faulty(nn.Tanh, lambda delta, saved: delta * saved.a)(), X)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    print(report, *report.faults, flush=True)
    assert sys.stdout.buffer.getvalue().count(b"dC/dinput") == 2
