"""A long run does not grow. Memory is read after each tenth of it, in a process of its own.

The median tenth is judged, since a leak shows in all of them and a compilation in only one.
"""

import gc
import mmap
import sys
from pathlib import Path

import numpy as np
import pytest

import nanonet as nn
from tests.strain.common import FULL_SIZE, convolutional, dense, in_new_process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

STEPS = {dense: 100_000, convolutional: 5_000} if FULL_SIZE else {dense: 500, convolutional: 500}
BATCH = 16


def reading(model):
    """Resident bytes, and Python's objects other than the history's values."""
    recorded = len({id(value) for values in model.history.values() for value in values})
    gc.collect()
    # The interpreter's cache of attribute names takes thousands of steps to fill.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * mmap.PAGESIZE, sys.getallocatedblocks() - recorded


def fit(make, steps, folder):
    (model, x, y), readings = make(51 * BATCH), []

    def read(model, history):
        if model.state.steps % (steps // 10) == 0:
            readings.append(reading(model))

    model.fit(
        x[BATCH:],
        y[BATCH:],
        epochs=steps // 50,
        batch_size=BATCH,
        validation=(x[:BATCH], y[:BATCH]),
        augment=[nn.augment.RandomCrop(1)] if x.ndim == 4 else None,
        checkpoint=folder / "run.npz",
        callbacks=[read],
    )
    return readings


def step_and_predict(make, steps, folder):
    (model, x, y), optimizer, readings = make(2 * BATCH), nn.Adam(), []
    model.build(x, y)
    for step in range(1, steps + 1):
        rows = slice(1 + step % len(x))  # every size, for whatever is kept by shape
        model.step(x[:BATCH], y[:BATCH], optimizer)
        model.predict(x[rows])
        if step % (steps // 10) == 0:
            readings.append(reading(model))
    return readings


@pytest.mark.parametrize("make", [dense, convolutional])
@pytest.mark.parametrize("work", [fit, step_and_predict])
def test_a_long_run_does_not_grow(work, make, tmp_path):
    code, readings = in_new_process(work, make, STEPS[make], tmp_path)
    assert code == 0 and len(readings) == 10
    size, objects = np.median(np.diff(readings, axis=0), axis=0)
    mebibytes = " ".join(f"{size / 2**20:.1f}" for size, _ in readings)
    print(
        f"\n{work.__name__}, {make.__name__}, {STEPS[make]:,} steps: {mebibytes} MiB; "
        f"the median tenth added {size:.0f} bytes and {objects:.0f} objects"
    )
    assert size < 2**19 and objects < 40
