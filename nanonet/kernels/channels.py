"""Work on each channel of a batch. Sums go in two stages, which is faster and rounds less."""

import numpy as np

from nanonet.backend import Array, array_module, as_rows, empty

from .copying import copy_runs


def channel_sum(a: Array, channels: int) -> Array:
    """The sum over samples and pixels: one value a channel."""
    rows = as_rows(a, channels)
    return (array_module(a).ones(len(rows), a.dtype) @ rows).reshape(-1, channels).sum(axis=0)


def channel_dot(a: Array, b: Array, channels: int) -> Array:
    """`channel_sum(a * b)`"""
    if not isinstance(a, np.ndarray):
        return channel_sum(a * b, channels)
    sums = np.einsum("ij,ij->j", as_rows(a, channels), as_rows(b, channels))
    return sums.reshape(-1, channels).sum(axis=0)


def with_channels(a: Array, channels: int) -> Array:
    """`a` with channels dropped from its end, or channels of zeros added there."""
    result = empty(array_module(a), (*a.shape[:-1], channels), a.dtype)
    if channels > a.shape[-1]:
        result.fill(0)
    copy_runs(result[..., : a.shape[-1]], a[..., :channels])
    return result
