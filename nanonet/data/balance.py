"""Two ways to give rare classes their due: repeat their rows, or weigh their costs."""

from __future__ import annotations

import numpy as np

from nanonet.backend import Array


def balancing_weights(class_numbers: Array) -> Array:
    """A weight for each row, such that the classes weigh the same and the mean weight is 1."""
    counts = np.bincount(class_numbers)
    return len(class_numbers) / (np.count_nonzero(counts) * counts[class_numbers])


def replicated(class_numbers: Array, rng: np.random.Generator) -> Array:
    """Row numbers in which every class is repeated up to the size of the largest."""
    counts = np.bincount(class_numbers)
    by_class = np.split(np.argsort(class_numbers, kind="stable"), np.cumsum(counts)[:-1])
    repeated = [np.resize(rng.permutation(rows), counts.max()) for rows in by_class if len(rows)]
    return np.sort(np.concatenate(repeated))
