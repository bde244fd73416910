import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nanonet as nn
from nanonet.backend import InPlace, Team, compiled, empty, formula, formulas


@pytest.fixture(params=["blocks", pytest.param("compiled", marks=pytest.mark.needs("numba"))])
def either_way(request, monkeypatch):
    monkeypatch.setattr(compiled, "WORTHWHILE", 0 if request.param == "compiled" else np.inf)


FORMULAS = [
    lambda a, b, v: a * v + b,
    lambda a, b, v: (t := a * b) * t + t - (a + v) * (b - v),
    lambda a, b, v: np.maximum(a, 0) * (b > 0.5) + v**2,
    lambda a, b, v: (v + 1) * (a + a) / (1 + b**2),
    lambda a, b, v: a,
]


@pytest.mark.parametrize("function", FORMULAS)
@pytest.mark.parametrize("shape", [(3, 5), (40_009, 3), (9, 33, 37, 41), (40_000, 1), (5, 9000)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_formula_gives_the_bits_of_the_plain_expression(function, shape, dtype, either_way):
    rng = np.random.default_rng(0)
    arguments = [rng.standard_normal(each, dtype) for each in (shape, shape, shape[-1])]
    arguments[1] = np.asfortranarray(arguments[1])
    for each in arguments:
        each.flags.writeable = False
    assert_array_equal(formula(function)(*arguments), function(*arguments), strict=True)


@pytest.mark.parametrize(
    "rule",
    [
        lambda g, a, b: (a - g, b + a),  # the old a is read after the new one is made
        lambda g, a, b: (a - (new := b * 0.5 + g), new),
        lambda g, a, b: ((new := b + g) + b * a, new),
        lambda g, a, b: (b * 1, a * 1),
    ],
)
@pytest.mark.parametrize("size", [5, 300_007])
def test_results_replace_their_arguments_only_when_those_are_done_with(rule, size, either_way):
    g, *vectors = np.random.default_rng(0).normal(size=(3, size))
    expected = rule(g, *vectors)
    InPlace(rule, [g, *vectors])()
    assert_array_equal(vectors, expected)


def test_memory_is_used_again_but_only_after_its_last_view_is_gone():
    with Team(1):
        first = empty(np, (300, 300), float)
        address, view = first.ctypes.data, first.T[5:].reshape(295, 300)[::2]
        del first
        second = empty(np, (300, 300), float)
        assert second.ctypes.data != address
        del view
        assert empty(np, (299, 300), float).ctypes.data == address


@pytest.mark.needs("numba")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_compiling_changes_no_bit_of_a_training_run(dtype, monkeypatch):
    x, y = np.random.default_rng(0).normal(size=(12, 6, 6, 2)), np.arange(12) % 3

    def trained(optimizer):
        layers = [nn.Standardize(), *nn.architectures.pyramidnet(8, 3, 3)]
        model = nn.Model(layers, nn.CrossEntropy(), seed=0, dtype=dtype)
        model.fit(x, y, optimizer=optimizer, epochs=3, workers=2)
        return model.theta

    optimizers = [nn.AdamW(), nn.SGD(0.1, 0.9, nesterov=True, weight_decay=0.01)]
    monkeypatch.setattr(compiled, "WORTHWHILE", np.inf)
    plain = [trained(each) for each in optimizers]
    monkeypatch.setattr(formulas, "SMALL", 1)
    monkeypatch.setattr(compiled, "WORTHWHILE", 0)
    monkeypatch.setattr(formulas.Blocks, "__call__", None)  # so that nothing can fall back on it
    assert_array_equal([trained(each) for each in optimizers], plain)


def test_without_numba_a_formula_still_runs(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.setattr(compiled, "WORTHWHILE", 0)
    a = np.arange(40_000.0)
    assert_array_equal(formula(lambda a: -(a * 3 - a) / 2)(a), -a)
