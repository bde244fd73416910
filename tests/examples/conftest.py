import numpy as np
import pytest

import nanonet as nn
from nanonet.data.splits import Part


def striped(count, shape, seed):
    """Noisy images whose class is the brightness of their stripes: easy, but not given away."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 10
    x = rng.integers(20, size=(count, *shape), dtype=np.uint8)
    for i, label in enumerate(y):
        x[i, label::10] += np.uint8(40 + 20 * label)
    return Part(x, y)


@pytest.fixture
def small_images(monkeypatch):
    """Small made-up data sets in place of the real ones, which would need a download."""
    for name, shape in [("mnist", (28, 28)), ("cifar10", (16, 16, 3))]:
        parts = striped(400, shape, 0), striped(100, shape, 1)
        monkeypatch.setattr(nn.datasets, name, lambda root=None, parts=parts: parts)
