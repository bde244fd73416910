"""Element-wise formulas: written once as plain expressions, run without large temporaries.

NumPy makes a new array for every operator. For large arrays, a formula is instead called on
symbols, which record its operations. Those are then run a cache-sized block at a time, in place.
On a GPU they become one kernel.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from .devices import Array, array_module
from .fusion import Fused
from .memory import empty
from .symbols import Symbol, record

SMALL = 2**15  # values; below this, a formula is simply called
BLOCK = 2**18
UPDATE_BLOCK = 2**17  # an optimiser has more arrays in play at once
ROW = 2**13  # NumPy is slow on shorter rows, so per-channel vectors are repeated to this length

F = TypeVar("F", bound=Callable[..., Any])


def formula(function: F) -> F:
    """Speed up a function of operators and ufuncs that returns one array like its first argument.

    The other arguments are arrays of that shape, or vectors along its last axis.
    """

    @functools.cache
    def program(arguments: int) -> Program:
        return Program(function, arguments, replaces=False)

    @functools.cache
    def fused(arguments: int) -> Fused:
        return Fused(record(function, arguments), replaces=False)

    @functools.wraps(function)
    def run(first: Array, *others: Array) -> Array:
        if type(first) is np.ndarray and first.size < SMALL:
            return function(first, *others)
        if first.dtype.kind != "f" or any(each.dtype != first.dtype for each in others):
            return function(first, *others)
        if array_module(first) is not np:
            return fused(1 + len(others))(first, *others)
        if not is_large(first):
            return function(first, *others)
        result = empty(np, first.shape, first.dtype)
        rows = as_rows(result, max((len(v) for v in others if v.shape != first.shape), default=1))
        operands = [
            each.reshape(rows.shape) if each.shape == first.shape else repeated(each, rows.shape[1])
            for each in (first, *others)
        ]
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
        columns = [each[:, None] for each in (given, *vectors)]
        Program(function, len(columns), replaces=True).run(columns, columns[1:], UPDATE_BLOCK)
    elif array_module(given) is not np:
        Fused(record(function, 1 + len(vectors)), replaces=True)(given, *vectors)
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


COMPARISONS = (np.greater, np.greater_equal, np.less, np.less_equal, np.equal, np.not_equal)


class Program:
    """A formula as ufunc calls on numbered slots: its arguments, its results, then the rest."""

    def __init__(self, function: Callable[..., Any], arguments: int, replaces: bool) -> None:
        given, lines, results = record(function, arguments)
        last_read = {id(each): i for i, (_, inputs, _) in enumerate(lines) for each in inputs}
        slot = {id(symbol): i for i, symbol in enumerate(given)}
        self.extras: list[Any] = []  # constants, and None or bool where a temporary is needed
        self.calls: list[tuple[np.ufunc, list[int]]] = []

        def new_slot(content: Any) -> int:
            self.extras.append(content)
            return arguments + len(results) + len(self.extras) - 1

        # A new array can hold a temporary until the last line writes the result into it.
        free = [] if replaces else [arguments]
        temporaries = set(free)
        # A result that replaces an argument goes straight there only if that is read no more.
        replaced = given[arguments - len(results) :]
        for i, (ufunc, inputs, result) in enumerate(lines):
            reads = [slot[id(x)] if isinstance(x, Symbol) else new_slot(x) for x in inputs]
            done = {slot.get(id(x)) for x in inputs if last_read[id(x)] == i}
            free += sorted(temporaries & done)
            place = next((k for k, each in enumerate(results) if each is result), None)
            if place is not None and last_read.get(id(replaced[place]), 0) <= i:
                slot[id(result)] = arguments + place
            elif ufunc in COMPARISONS:
                slot[id(result)] = new_slot(bool)
            else:
                slot[id(result)] = free.pop() if free else new_slot(None)
                if place is None:
                    temporaries.add(slot[id(result)])
            self.calls.append((ufunc, [*reads, slot[id(result)]]))
        for place, result in enumerate(results, start=arguments):
            if slot[id(result)] != place:
                self.calls.append((np.positive, [slot[id(result)], place]))
        # NumPy compares with a row several times faster than with one number.
        self.as_row = {s for f, slots in self.calls if f in (np.maximum, np.minimum) for s in slots}

    def run(self, arguments: list[Array], results: list[Array], block: int) -> None:
        """Matrices are taken some rows at a time; a vector stands for every row."""
        (count, length), dtype = results[0].shape, results[0].dtype
        step = -(-count // -(-count * length // block))
        arrays, extras = [*arguments, *results], []
        for slot, extra in enumerate(self.extras, start=len(arrays)):
            if extra is None or extra is bool:
                extras.append(empty(np, (step, length), extra or dtype))
            else:
                extras.append(np.full(length if slot in self.as_row else (), extra, dtype))
        for start in range(0, count, step):
            slots = [each[start : start + step] if each.ndim == 2 else each for each in arrays]
            slots += [each[: count - start] if each.ndim == 2 else each for each in extras]
            for ufunc, numbers in self.calls:
                ufunc(*[slots[number] for number in numbers[:-1]], out=slots[numbers[-1]])
