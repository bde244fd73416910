import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nanonet.backend import Team, empty, formula, write_back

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
def test_a_formula_gives_the_bits_of_the_plain_expression(function, shape, dtype):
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
def test_results_replace_their_arguments_only_when_those_are_done_with(rule, size):
    g, *vectors = np.random.default_rng(0).normal(size=(3, size))
    expected = rule(g, *vectors)
    write_back(rule, g, vectors)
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
