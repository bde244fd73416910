"""Moving pixels about, in blocks of images that stay in the cache."""

import functools
import itertools
from typing import Any

import numpy as np

from nanonet.backend import Array, Tracked, array_module, empty, on_cpu

DEVICE_FACTOR = 2**9  # a GPU wants a few large pieces of work, not many small ones


def image_blocks(images: Array, values_each: int, budget: int, least: int = 1) -> list[slice]:
    """Equal runs of images, with about `budget` values of working memory to a run."""
    budget *= 1 if on_cpu(images) else DEVICE_FACTOR
    count = -(-len(images) // max(budget // values_each, least))
    edges = [len(images) * i // count for i in range(count + 1)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def copy_runs(target: Array, source: Array) -> None:
    """`target[...] = source`, quicker when the last axis is short: each run moves as one item."""
    if (
        on_cpu(target)
        and target.dtype == source.dtype
        and target.strides[-1] == source.strides[-1] == target.itemsize
    ):
        run = _opaque(target.shape[-1] * target.itemsize)
        target, source = target.view(run), source.view(run)
    target[...] = source


@functools.cache
def _opaque(size: int) -> np.dtype[Any]:
    return np.dtype((np.void, size))


def contiguous(array: Array) -> Array:
    return array if array.flags.c_contiguous else array.copy()


def clear(array: Array) -> Array:
    """Zero a contiguous array. As bytes, that is twice as fast."""
    array.view(np.uint8).fill(0)
    return array


def with_channels(a: Array, channels: int) -> Array:
    """`a` with channels dropped from its end, or channels of zeros added there."""
    result = empty(array_module(a), (*a.shape[:-1], channels), a.dtype)
    if channels > a.shape[-1]:
        clear(result)
    copy_runs(result[..., : a.shape[-1]], a[..., :channels])
    return result


def strided(array: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """Another view of a contiguous array, in which items may overlap."""
    if isinstance(array, Tracked):
        return array.viewed(lambda plain: strided(plain, shape, strides))
    if on_cpu(array):
        return np.ndarray(shape, array.dtype, array, 0, strides)  # also checks the bounds
    return array_module(array).lib.stride_tricks.as_strided(array, shape, strides)
