"""Element-wise formulas: written once as plain expressions, run without large temporaries.

NumPy makes a new array for every operator. For large arrays, a formula is instead called on
symbols, which record its operations. Those are then run in cache-sized blocks, or as one
compiled loop, or on a GPU as one kernel.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from .blocks import Program
from .compiled import run_compiled
from .devices import Array, array_module
from .fusion import run_fused
from .memory import empty
from .symbols import Steps, record

SMALL = 2**15  # values; below this, a formula is simply called
BLOCK = 2**18
UPDATE_BLOCK = 2**16  # an optimiser has more arrays in play at once
ROW = 2**13  # NumPy is slow on shorter rows, so per-channel vectors are repeated to this length

F = TypeVar("F", bound=Callable[..., Any])


def formula(function: F) -> F:
    """Speed up a function of operators and ufuncs that returns one array like its first argument.

    The other arguments are arrays of that shape, or vectors along its last axis.
    """

    @functools.cache
    def program(arguments: int) -> Program:
        return Program(record(function, arguments), replaces=False)

    @functools.cache
    def numbered(arguments: int) -> tuple[Steps, list[Any]]:
        return record(function, arguments).numbered(replaces=False)

    @functools.wraps(function)
    def run(first: Array, *others: Array) -> Array:
        if type(first) is np.ndarray and first.size < SMALL:
            return function(first, *others)
        if first.dtype.kind != "f" or any(each.dtype != first.dtype for each in others):
            return function(first, *others)
        if array_module(first) is not np:
            return run_fused(*numbered(1 + len(others)), first, *others)
        if not is_large(first):
            return function(first, *others)
        result = empty(np, first.shape, first.dtype)
        rows = as_rows(result, max((len(v) for v in others if v.shape != first.shape), default=1))
        operands = [
            each.reshape(rows.shape) if each.shape == first.shape else repeated(each, rows.shape[1])
            for each in (first, *others)
        ]
        if not run_compiled(*numbered(len(operands)), operands, rows):
            program(len(operands)).run(operands, [rows], BLOCK)
        return result

    return cast(F, run)


def elementwise(function: F) -> F:
    """Mark an optimiser's `update` as made of operators and ufuncs only, fit for `write_back`."""
    vars(function)["elementwise"] = True
    return function


def is_elementwise(function: Callable[..., object]) -> bool:
    return hasattr(function, "elementwise")


def write_back(
    function: Callable[..., Sequence[Array]], given: Array, vectors: Sequence[Array]
) -> None:
    """Replace `vectors` with `function(given, *vectors)`."""
    if is_large(given):
        recording, rows = record(function, 1 + len(vectors)), [v[None] for v in (given, *vectors)]
        if not run_compiled(*recording.numbered(replaces=True), rows):
            columns = [row.T for row in rows]
            Program(recording, replaces=True).run(columns, columns[1:], UPDATE_BLOCK)
    elif array_module(given) is not np:
        run_fused(*record(function, 1 + len(vectors)).numbered(replaces=True), given, *vectors)
    else:
        for vector, new in zip(vectors, function(given, *vectors), strict=True):
            vector[...] = new


def as_rows(array: Array, channels: int) -> Array:
    """`array` as a matrix with long rows, each a whole number of pixels."""
    return array.reshape(-1, _row_length(array.size, channels))


@functools.lru_cache(1024)
def _row_length(size: int, channels: int) -> int:
    pixels, least = size // channels, -(-ROW // channels)
    candidates = itertools.chain(range(least, 4 * least), range(least, 0, -1))
    return channels * next(n for n in candidates if pixels % n == 0)


def repeated(vector: Array, length: int) -> Array:
    return vector[None].repeat(length // len(vector), axis=0).ravel()


def is_large(array: Array) -> bool:
    return array.size >= SMALL and type(array) is np.ndarray and array.dtype.kind == "f"
