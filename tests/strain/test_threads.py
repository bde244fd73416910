"""Two threads predict with one model at once."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nanonet as nn
from tests.strain.common import FULL_SIZE, convolutional, dense


@pytest.fixture
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize(
    ("make", "rows"),
    [
        (dense, 1),
        (dense, 32),
        (dense, 8192),
        (convolutional, 1),
        (convolutional, 32),
        (convolutional, 1024),
    ],
)
def test_two_threads_agree_with_one(make, rows, tmp_path, frequent_switches):
    model, x, y = make(2 * rows + 8)
    model.fit(x[:8], y[:8], epochs=1)
    # The same shape invites a shared buffer, and other values show it.
    batches = x[:rows], x[rows : 2 * rows]
    expected = [model(batch) for batch in batches]
    assert not np.allclose(*expected, 0, 1e-4)
    model.save(tmp_path / "model.npz")
    fresh = nn.load(tmp_path / "model.npz")  # so that the threads also meet in its first call
    calls, start = (500 if FULL_SIZE else 20 if rows < 100 else 3), threading.Barrier(2)

    def wrong_answers(batch, right):
        start.wait()
        # The last bit depends on BLAS's threads, which a large call holds to one while it lasts.
        return sum(not np.allclose(fresh(batch), right, 0, 1e-6) for _ in range(calls))

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(wrong_answers, batches, expected)) == [0, 0]
    print(f"\n{make.__name__}, {rows} rows: 2 x {calls} calls agreed with one thread")
