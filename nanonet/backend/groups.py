"""A group is the workers that share one batch. Layers see only its `sum`."""

import numpy as np

from .devices import Array
from .memory import empty
from .tracking import Tracked, in_one_call


class Group:
    """One worker, alone. Larger groups override `sum`."""

    rank = 0
    size = 1

    def sum(self, array: Array, out: Array = None) -> Array:
        """The sum of every worker's `array`. All must call this, and not change `array` after.

        With `out`, a vector that the workers have in common, each adds up only its share, and
        the sum is whole once all have returned.
        """
        if out is not None and out is not array:
            out[...] = array
        return array if out is None else out

    def check_others(self) -> None:
        """Raise if another worker has failed. For long work that has no `sum` in it."""

    def share(self, length: int) -> slice:
        """This worker's part of `length` things."""
        return slice(length * self.rank // self.size, length * (self.rank + 1) // self.size)


ALONE = Group()


class CurrentGroup(Group):
    """Whichever group is `at_work`. Each step has a new one, and a replay must sum with that."""

    at_work = ALONE
    rank = property(lambda self: self.at_work.rank)
    size = property(lambda self: self.at_work.size)

    def sum(self, array: Array, out: Array = None) -> Array:
        if self.at_work is ALONE or not isinstance(array, Tracked):
            return self.at_work.sum(array, out)
        return in_one_call(self._sum, array, out=empty(np, array.shape, array.dtype))

    def _sum(self, array: Array, out: Array) -> None:
        out[...] = self.at_work.sum(array.copy())  # a replay may reuse it while others still read
