from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nanonet import kernels
from nanonet.kernels import pooling
from tests.kernels.cases import lay_out, layouts, visits, windows


@given(
    windows(pools=True), st.integers(1, 3), st.integers(1, 3), st.sampled_from([1, 2**20]), layouts
)
def test_pooling_equals_plain_loops_ties_included(window, count, channels, budget, layout):
    rng = np.random.default_rng(0)
    a = lay_out(rng.integers(-4, 0, (count, *window.image, channels)).astype(float), layout)
    delta = lay_out(rng.integers(1, 9, (count, *window.output, channels)).astype(float), layout)
    largest, sums = np.full(delta.shape, -np.inf), np.zeros(delta.shape)
    routed, spread, winner = np.zeros(a.shape), np.zeros(a.shape), {}
    for stop, _, pixel in visits(window):
        sums[:, *stop] += a[:, *pixel]
        spread[:, *pixel] += delta[:, *stop]
        for n, c in np.ndindex(count, channels):
            if a[n, *pixel, c] > largest[n, *stop, c]:
                largest[n, *stop, c], winner[n, *stop, c] = a[n, *pixel, c], (n, *pixel, c)
    for output, source in winner.items():
        routed[source] += delta[output]

    with mock.patch.object(pooling, "BUDGET", budget):
        z, winners = kernels.max_pool(a, window)
        assert_array_equal(z, largest)
        assert_array_equal(kernels.max_pool(a, window, with_winners=False)[0], largest)
        assert_array_equal(kernels.route_to_winners(delta, winners, window), routed)
        assert_array_equal(kernels.window_sum(a, window), sums)
        assert_array_equal(kernels.spread_over_windows(delta, window), spread)


def test_a_window_of_more_cells_than_a_byte_can_number():
    a = np.zeros((1, 20, 20, 1))
    a[0, 17, 3] = 1
    window = kernels.window((20, 20), (20, 20), (20, 20), "valid")
    z, winners = kernels.max_pool(a, window)
    assert_array_equal(kernels.route_to_winners(z, winners, window), a)
