"""Large arrays whose memory is used again once they are gone.

The system takes freed memory back, and handing it out afresh, page by page, costs more than the
arithmetic done in it. So while a worker is at work it keeps what it frees.
"""

import contextvars
import math
import weakref
from collections import defaultdict
from typing import Any

import numpy as np

from .devices import Array, ArrayModule, Shape
from .tracking import SCRIPT

SMALLEST = 2**16  # bytes; the system's allocator is quick enough below this
ALIGNMENT = 64


class Recycler:
    """One worker's spare blocks, by size."""

    def __init__(self) -> None:
        self._spare: defaultdict[int, list[Array]] = defaultdict(list)
        self._lent: dict[int, weakref.ref[Array]] = {}

    def empty(self, count: int, dtype: np.dtype[Any]) -> Array:
        needed = count * dtype.itemsize
        grain = 1 << (needed.bit_length() - 4)  # eight sizes to each doubling, so they recur
        size = -(-needed // grain) * grain
        spare = self._spare[size]
        block = spare.pop() if spare else aligned(size)
        # Made from a buffer, this array is the base of all its views: it dies with the last one.
        array = np.frombuffer(block.data, dtype, count)
        self._lent[id(block)] = weakref.ref(array, lambda _: spare.append(block))
        return array


def aligned(size: int) -> Array:
    block = np.empty(size + ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % ALIGNMENT :][:size]


RECYCLER: contextvars.ContextVar[Recycler | None] = contextvars.ContextVar("recycler", default=None)


def empty(xp: ArrayModule, shape: Shape, dtype: Any) -> Array:
    """Like `xp.empty`. CuPy has a pool of its own."""
    if (script := SCRIPT.get()) is not None:
        return script.empty(shape, np.dtype(dtype))
    recycler, count, dtype = RECYCLER.get(), math.prod(shape), np.dtype(dtype)
    if recycler is None or xp is not np or count * dtype.itemsize < SMALLEST:
        return xp.empty(shape, dtype)
    return recycler.empty(count, dtype).reshape(shape)
