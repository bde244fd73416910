"""A group is the workers that share one batch. Layers see only its `sum`."""

from .devices import Array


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
