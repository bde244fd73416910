"""Element-wise formulas: written once as plain expressions, run without large temporaries.

NumPy makes a new array for every operator. For large arrays, a formula is instead called on
symbols, to find its steps. Those are then run in cache-sized blocks, or as one compiled loop, or
on a GPU as one kernel.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from .blocks import Blocks
from .compiled import run_compiled
from .devices import Array, on_cpu
from .fusion import run_fused
from .memory import empty
from .symbols import Steps, elementwise, steps_of
from .tracking import Tracked, in_one_call

SMALL = 2**14  # values; below this, a formula is simply called
BLOCK = 2**18
UPDATE_BLOCK = 2**16  # an optimiser has more arrays in play at once
ROW = 2**13  # NumPy is slow on shorter rows, so per-channel vectors are repeated to this length

F = TypeVar("F", bound=Callable[..., Any])


def formula(function: F) -> F:
    """Speed up a function of operators and ufuncs that returns one array like its first argument.

    The other arguments are arrays of that shape, or vectors along its last axis.
    """
    steps = functools.cache(functools.partial(steps_of, function, replaces=False))

    @elementwise
    def fill(*arrays: Array, out: Array) -> None:
        found, numbers = steps(len(arrays))
        # A replay may put the result over an argument that it has no more use for.
        over = tuple(i for i, each in enumerate(arrays) if np.may_share_memory(each, out))
        found, rows = found._replace(targets=over[:1]), _in_rows([*arrays, *[out] * (not over)])
        if not run_compiled(found, numbers, rows):
            Blocks(found, rows, BLOCK)(numbers)

    @functools.wraps(function)
    def run(first: Array, *others: Array) -> Array:
        if on_cpu(first) and not is_large(first):
            return function(first, *others)
        if first.dtype.kind != "f" or any(each.dtype != first.dtype for each in others):
            return function(first, *others)
        if not on_cpu(first):
            return run_fused(*steps(1 + len(others)), first, *others)
        if isinstance(first, Tracked) and first.size <= BLOCK:  # a replay has no temporaries
            return function(*_in_rows([first, *others])).reshape(first.shape)
        return in_one_call(fill, first, *others, out=empty(np, first.shape, first.dtype))

    return cast(F, run)


class InPlace:
    """Each call replaces `vectors` with a formula of `given` and them."""

    def __init__(self, given: Array, vectors: Sequence[Array]) -> None:
        self._arrays = [given, *vectors]
        self._rows = [each[None] for each in self._arrays]
        self._blocks: dict[Steps, Blocks] = {}

    def __call__(self, steps: Steps, numbers: list[Any]) -> None:
        if not on_cpu(self._arrays[0]):
            run_fused(steps, numbers, *self._arrays)
        elif self._arrays[0].size and not run_compiled(steps, numbers, self._rows):
            if steps not in self._blocks:
                self._blocks[steps] = Blocks(steps, [row.T for row in self._rows], UPDATE_BLOCK)
            self._blocks[steps](numbers)


def as_rows(array: Array, channels: int) -> Array:
    """`array` as a matrix with long rows, each a whole number of pixels."""
    return array.reshape(-1, _row_length(array.size, channels))


def _in_rows(arrays: list[Array]) -> list[Array]:
    """Those like the first as matrices with long rows, and the vectors repeated to match."""
    shape, size = arrays[0].shape, arrays[0].size
    length = _row_length(size, max((len(v) for v in arrays if v.shape != shape), default=1))
    return [
        each.reshape(-1, length) if each.shape == shape else _repeated(each, length)
        for each in arrays
    ]


@functools.lru_cache(1024)
def _row_length(size: int, channels: int) -> int:
    pixels, least = size // channels, -(-ROW // channels)
    candidates = itertools.chain(range(least, 4 * least), range(least, 0, -1))
    return channels * next(n for n in candidates if pixels % n == 0)


def _repeated(vector: Array, length: int) -> Array:
    return vector[None].repeat(length // len(vector), axis=0).ravel()


def is_large(array: Array) -> bool:
    return array.size >= SMALL and on_cpu(array) and array.dtype.kind == "f"
