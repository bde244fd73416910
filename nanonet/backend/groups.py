"""A group is the workers that share one batch. Layers see only its `sum`."""

from .devices import Array


class Group:
    """One worker, alone. Larger groups override `sum`."""

    rank = 0
    size = 1

    def sum(self, array: Array, part: slice | None = None) -> Array:
        """The sum of every worker's `array`, or just `part` of it. All workers must call this."""
        return array if part is None else array[part]

    def check_others(self) -> None:
        """Raise if another worker has failed. For long work that has no `sum` in it."""

    def share(self, length: int) -> slice:
        """This worker's part of `length` things."""
        return slice(length * self.rank // self.size, length * (self.rank + 1) // self.size)


ALONE = Group()
