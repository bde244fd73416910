"""Giving a script's arrays their places in memory, so that a replay allocates nothing."""

import bisect
import math
import sys
from collections import defaultdict

import numpy as np

from .devices import Array
from .memory import ALIGNMENT, aligned
from .symbols import is_elementwise
from .tracking import Buffer, Call, Region, assign


class Plan:
    """`calls`, less needless copies. Their arrays lie in `room`, or else in a larger one."""

    def __init__(
        self, calls: list[Call], inputs: list[Region], result: Region, room: Array
    ) -> None:
        self._uses: defaultdict[Buffer, list[tuple[int, Region]]] = defaultdict(list)
        for i, regions in enumerate([inputs, *(call.regions for call in calls), [result]], -1):
            for region in regions:
                self._uses[region.buffer].append((i, region))
        # The first and the last call that uses each buffer which has no memory yet.
        self._spans = {
            buffer: (uses[0][0], uses[-1][0])
            for buffer, uses in self._uses.items()
            if buffer.memory is None
        }
        self._homes: dict[Buffer, tuple[Buffer, int]] = {}
        self.calls = [call for i, call in enumerate(calls) if not self._saves_copy(i, call)]
        whole = self._pack(calls)
        self.room = whole.memory = room if len(room) >= whole.size else aligned(whole.size)

    def array(self, region: Region) -> Array:
        buffer, start = self._homes.get(region.buffer, (region.buffer, 0))
        offset = start + region.offset
        return np.ndarray(region.shape, region.dtype, buffer.memory, offset, region.strides)

    def _saves_copy(self, i: int, call: Call) -> bool:
        """An array that ends by being copied out can be made there in the first place."""
        source, target = call.arguments[0] if call.function is assign else None, call.out
        if not isinstance(source, Region) or source.buffer not in self._spans:
            return False
        first, last = self._spans[source.buffer]
        if first < 0 or last > i or target.buffer.memory is None or not _alike(source, target):
            return False
        end = target.offset + source.buffer.size
        meanwhile = (_bounds(each) for when, each in self._uses[target.buffer] if first <= when < i)
        if any(low < end and target.offset < high for low, high in meanwhile):
            return False
        self._homes[source.buffer] = target.buffer, target.offset
        del self._spans[source.buffer]
        return True

    def _pack(self, calls: list[Call]) -> Buffer:
        """Each buffer takes the lowest gap that fits, which is likely to be in the cache."""
        whole, gaps = Buffer(0), Gaps()
        ending: defaultdict[int, dict[Buffer, tuple[int, int]]] = defaultdict(dict)
        freed = -1
        for buffer, (first, last) in self._spans.items():
            for i in range(freed, first):
                for place in ending.pop(i, {}).values():
                    gaps.add(*place)
            freed = first
            spent = _overwritable(calls[first], ending[first]) if first >= 0 else None
            place = ending[first].pop(spent) if spent else gaps.take(buffer.size)
            ending[last][buffer] = place
            self._homes[buffer], whole.size = (whole, place[0]), max(whole.size, place[1])
        return whole


class Gaps:
    """The free stretches of an endless memory."""

    def __init__(self) -> None:
        self._gaps = [(0, sys.maxsize)]

    def take(self, size: int) -> tuple[int, int]:
        size = -(-size // ALIGNMENT) * ALIGNMENT
        i = next(i for i, (low, high) in enumerate(self._gaps) if high - low >= size)
        low, high = self._gaps[i]
        self._gaps[i : i + 1] = [(low + size, high)] if low + size < high else []
        return low, low + size

    def add(self, low: int, high: int) -> None:
        gaps, i = self._gaps, bisect.bisect(self._gaps, (low, high))
        if gaps[i][0] == high:
            high = gaps.pop(i)[1]
        if i and gaps[i - 1][1] == low:
            low = gaps.pop(i := i - 1)[0]
        gaps.insert(i, (low, high))


def _overwritable(call: Call, ending: dict[Buffer, tuple[int, int]]) -> Buffer | None:
    """An element-wise result can go straight over an argument that is read no more."""
    *reads, out = call.regions
    for read in reads if is_elementwise(call.function) else ():
        alone = all(each == read for each in reads if each.buffer is read.buffer)
        if alone and read.buffer in ending and _alike(read, out) and _alike(out, read):
            return read.buffer
    return None


def _alike(whole: Region, other: Region) -> bool:
    """Whether the first fills its buffer, and the other is laid out in the same way."""
    if (whole.shape, whole.dtype, whole.offset) != (other.shape, other.dtype, 0):
        return False
    size = math.prod(whole.shape) * whole.dtype.itemsize
    steps = zip(whole.shape, whole.strides, other.strides, strict=True)
    fills = size == whole.buffer.size and _bounds(whole) == (0, size)
    return fills and all(length == 1 or one == two for length, one, two in steps)


def _bounds(region: Region) -> tuple[int, int]:
    reaches = [(n - 1) * step for n, step in zip(region.shape, region.strides, strict=True)]
    low = region.offset + sum(min(reach, 0) for reach in reaches)
    return low, low + sum(map(abs, reaches)) + region.dtype.itemsize
