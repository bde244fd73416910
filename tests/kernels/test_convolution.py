from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nanonet import kernels
from nanonet.backend import Team, to_host
from nanonet.kernels import convolution, patches, winograd
from tests import stand_in
from tests.kernels.cases import lay_out, layouts, visits, windows

WINDOWS = {patches: windows(), winograd: windows(st.just((3, 3)), st.just((1, 1)), st.just((1, 1)))}


def by_loops(a, w, delta, window):
    z, da, dw = np.zeros(delta.shape), np.zeros(a.shape), np.zeros(w.shape)
    for stop, cell, pixel in visits(window):
        z[:, *stop] += a[:, *pixel] @ w[:, *cell].T
        da[:, *pixel] += delta[:, *stop] @ w[:, *cell]
        dw[:, *cell] += delta[:, *stop].T @ a[:, *pixel]
    return z, da, dw


def arrays(window, count, channels, filters, seed=0):
    rng = np.random.default_rng(seed)
    shapes = (
        (count, *window.image, channels),
        (filters, *window.size, channels),
        (count, *window.output, filters),
    )
    return [rng.normal(size=shape) for shape in shapes]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("method", WINDOWS, ids=["patches", "winograd"])
@given(
    data=st.data(),
    count=st.integers(1, 5),
    channels=st.sampled_from([1, 2, 3, 7, 13]),
    filters=st.integers(1, 4),
    budget=st.sampled_from([1, 2000, 2**20]),
    layout=layouts,
)
def test_each_method_equals_plain_loops(
    method, device, data, count, channels, filters, budget, layout
):
    window = data.draw(WINDOWS[method])
    host = arrays(window, count, channels, filters)
    with stand_in.installed() as cupy, mock.patch.object(method, "BUDGET", budget):
        a, w, delta = (cupy.asarray(x) if device == "gpu" else lay_out(x, layout) for x in host)
        results = method.correlate(a, w, window), *method.gradients(a, w, delta, window, True)
        for result, expected in zip(results, by_loops(*host, window), strict=True):
            assert_allclose(to_host(result), expected, atol=1e-11, strict=True)
        da, dw = method.gradients(a, w, delta, window, False)
        assert da is None
        assert_allclose(to_host(dw), to_host(results[2]), atol=1e-11)


@pytest.mark.parametrize(
    ("size", "stride", "channels", "method"),
    [(3, 1, 24, winograd), (3, 2, 24, patches), (5, 1, 24, patches), (3, 1, 3, patches)],
)
@pytest.mark.parametrize("offset", [0, 100])
def test_float32_is_accurate_at_full_size_in_used_memory(size, stride, channels, method, offset):
    window = kernels.window((19, 22), (size, size), (stride, stride), "same")
    a, w, delta = (x.astype(np.float32) for x in arrays(window, 40, channels, 17))
    a += offset
    assert convolution.method(a, w, window) is method
    with Team(1):
        kernels.correlate_gradients(a * np.nan, w, delta * np.nan, window)  # leaves NaNs behind
        results = (
            kernels.correlate(a, w, window),
            *kernels.correlate_gradients(a, w, delta, window),
        )
    exact = by_loops(*(x.astype(float) for x in (a, w, delta)), window)
    for result, expected in zip(results, exact, strict=True):
        assert result.dtype == np.float32
        assert np.abs(result - expected).max() < 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("length", "size", "stride", "padding", "dilation", "before", "output"),
    [
        (7, 3, 1, "same", 1, 1, 7),
        (7, 2, 1, "same", 1, 0, 7),
        (8, 3, 2, "same", 1, 0, 4),
        (7, 3, 2, "same", 1, 1, 4),
        (7, 3, 1, "same", 2, 2, 7),
        (8, 1, 3, "same", 1, 0, 3),
        (58, 3, 3, "valid", 1, 0, 19),
        (32, 3, 2, (1, 1), 1, 1, 16),
    ],
)
def test_where_a_window_stops(length, size, stride, padding, dilation, before, output):
    window = kernels.window((length,) * 2, (size,) * 2, (stride,) * 2, padding, (dilation,) * 2)
    assert (window.before, window.output) == ((before,) * 2, (output,) * 2)
