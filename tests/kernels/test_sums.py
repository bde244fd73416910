import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nanonet import kernels
from tests.kernels.cases import lay_out, layouts

sizes = st.sampled_from([1, 2, 7, 31, 64])


@given(st.tuples(sizes, sizes, st.sampled_from([1, 9]), sizes), layouts)
def test_channel_sums(shape, layout):
    a, b = (lay_out(x, layout) for x in np.random.default_rng(0).normal(size=(2, *shape)))
    assert_allclose(kernels.channel_sum(a, shape[-1]), a.sum(axis=(0, 1, 2)), atol=1e-10)
    assert_allclose(kernels.channel_dot(a, b, shape[-1]), (a * b).sum(axis=(0, 1, 2)), atol=1e-10)


def test_a_long_float32_sum_keeps_its_digits():
    a = np.full((128, 64, 64, 3), 0.1, np.float32)
    assert_allclose(kernels.channel_sum(a, 3), 128 * 64 * 64 * 0.1, rtol=2e-5)


@pytest.mark.parametrize(
    "shape",
    [
        (1, 1, 1),
        (3, 4, 5),
        (1, 300, 400),
        (8, 300, 400),
        (40, 300, 400),
        (400, 70, 300),
        (400, 1, 300),
        (400, 9, 300),
    ],
)
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_every_way_of_multiplying(shape, layout):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=shape[:2]), lay_out(rng.normal(size=shape[1:]), layout)
    assert_allclose(kernels.dot(left, right), np.einsum("ij,jk", left, right), atol=1e-11)


@pytest.mark.parametrize("shape", [(1, 5), (4, 5), (200, 1), (200, 5), (2, 3, 4)])
def test_sums_and_maxima_of_rows(shape):
    a = np.random.default_rng(0).normal(size=shape)
    assert_allclose(a - kernels.row_max(a), a - a.max(axis=-1, keepdims=True), strict=True)
    assert_allclose(a / kernels.row_sum(a), a / a.sum(axis=-1, keepdims=True), strict=True)
