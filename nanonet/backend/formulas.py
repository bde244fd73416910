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
from .symbols import Varying, elementwise, steps_of
from .tracking import Tracked, in_one_call

SMALL = 2**15  # values; below this, a formula is simply called
BLOCK = 2**18
UPDATE_BLOCK = 2**17  # an optimiser has more arrays in play at once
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
        found = found._replace(targets=over[:1])
        rows = _in_rows([*arrays] if over else [*arrays, out])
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
        one_block = first.size <= BLOCK or len(steps(1 + len(others))[0].lines) == 1
        if isinstance(first, Tracked) and one_block:  # a replay works in place anyway
            return function(*_in_rows([first, *others])).reshape(first.shape)
        return in_one_call(fill, first, *others, out=empty(np, first.shape, first.dtype))

    return cast(F, run)


class InPlace:
    """Replaces all but the first of `vectors` with `function(*vectors)`, each time it is called.

    The function may hold `Varying` numbers, which are worked out from the call's arguments.
    """

    def __init__(self, function: Callable[..., Sequence[Array]], vectors: list[Array]) -> None:
        self._steps, self._numbers = steps_of(function, len(vectors), replaces=True)
        self._varying = [
            (i, x.value) for i, x in enumerate(self._numbers) if isinstance(x, Varying)
        ]
        self._vectors, self._rows = vectors, [each[None] for each in vectors]
        self._large, self._blocks = is_large(vectors[0]), None
        if on_cpu(vectors[0]):
            self._blocks = Blocks(self._steps, [row.T for row in self._rows], UPDATE_BLOCK)

    def __call__(self, *given: float) -> None:
        numbers = self._numbers
        for i, value in self._varying:
            numbers[i] = value(*given)
        if not self._blocks:
            run_fused(self._steps, numbers, *self._vectors)
        elif not (self._large and run_compiled(self._steps, numbers, self._rows)):
            self._blocks(numbers)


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
    return np.broadcast_to(vector, (length // len(vector), len(vector))).copy().ravel()


def is_large(array: Array) -> bool:
    return array.size >= SMALL and on_cpu(array) and array.dtype.kind == "f"
