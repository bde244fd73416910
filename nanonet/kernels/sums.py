"""Sums and maxima along an axis. NumPy's own are slow to start, and slow across short rows.

A sum is taken as a product with ones. Those over a whole batch of images go in two stages,
which also rounds less.
"""

import functools
from typing import Any

import numpy as np

from nanonet.backend import Array, ArrayModule, array_module, as_rows, formula, on_cpu, tracked


@formula
def add(a: Array, b: Array) -> Array:
    return a + b


def sample_sum(a: Array) -> Array:
    """`a.sum(axis=0)` for a matrix."""
    return a[0] if len(a) == 1 else tracked(_ones(array_module(a), len(a), a.dtype)).dot(a)


def row_sum(a: Array) -> Array:
    """The sum along the last axis, in a shape that broadcasts against `a`."""
    if a.ndim != 2:
        return a.sum(axis=-1, keepdims=True)
    return a.dot(_ones(array_module(a), a.shape[1], a.dtype))[:, None]


def row_max(a: Array) -> Array:
    """The maximum along the last axis, in a shape that broadcasts against `a`."""
    if a.ndim == 2 and a.shape[1] <= max(len(a) // 32, 3) and on_cpu(a):  # short rows
        return functools.reduce(np.maximum, a.T)[:, None]
    return a.max(axis=-1, keepdims=True)


def channel_sum(a: Array, channels: int) -> Array:
    """The sum over samples and pixels: one value a channel."""
    return sample_sum(sample_sum(as_rows(a, channels)).reshape(-1, channels))


def channel_dot(a: Array, b: Array, channels: int) -> Array:
    """`channel_sum(a * b)`"""
    if not on_cpu(a):
        return channel_sum(a * b, channels)
    sums = np.einsum("ij,ij->j", as_rows(a, channels), as_rows(b, channels))
    return sample_sum(sums.reshape(-1, channels))


@functools.lru_cache(256)
def _ones(xp: ArrayModule, length: int, dtype: np.dtype[Any]) -> Array:
    return xp.ones(length, dtype)
