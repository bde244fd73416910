"""Learning rates that change. Each states its own length, as `epochs=` or as `steps=`."""

import math
from collections.abc import Sequence
from typing import Any

from nanonet import checks
from nanonet.settings import Configurable


class Schedule(Configurable):
    """A rate as a function of time: the epochs (with fractions) or steps done so far.

    A subclass writes `__call__`. Its time is in steps, unless it sets `epochs` to its length.
    """

    epochs: Any = None
    steps: Any = None
    _length = math.inf

    def __call__(self, time: float) -> float:
        """The learning rate at this time."""
        raise NotImplementedError

    def has_ended(self, steps: int, epochs: int) -> bool:
        """Whether the rate stays as it is after so many steps and epochs."""
        return (steps if self.epochs is None else epochs) >= self._length

    def _set_unit(self, epochs: Any, steps: Any, may_be_several: bool = False) -> list[float]:
        """Keep whichever of the two was given, and return its checked values."""
        if (epochs is None) == (steps is None):
            raise ValueError(f"{type(self).__name__} needs one of epochs= and steps=.")
        unit, given = ("steps", steps) if epochs is None else ("epochs", epochs)
        several = may_be_several and hasattr(given, "__len__")
        times = [checks.positive(unit, time) for time in (given if several else [given])]
        setattr(self, unit, times if several else times[0])
        return times


class Milestones(Schedule):
    """`lr`, multiplied by `factor` at each milestone: `Milestones(0.1, epochs=[30, 45])`."""

    def __init__(
        self,
        lr: float,
        *,
        epochs: Sequence[float] | None = None,
        steps: Sequence[int] | None = None,
        factor: float = 0.1,
    ) -> None:
        self.lr = checks.number("lr", lr, least=0)
        self.factor = checks.number("factor", factor, least=0)
        self._milestones = self._set_unit(epochs, steps, may_be_several=True)

    def __call__(self, time: float) -> float:
        return self.lr * self.factor ** sum(time >= milestone for milestone in self._milestones)


class Cosine(Schedule):
    """Half a cosine wave from `lr` down to `final`, where it stays."""

    def __init__(
        self, lr: float, *, epochs: float | None = None, steps: int | None = None, final: float = 0
    ) -> None:
        self.lr = checks.number("lr", lr, least=0)
        self.final = checks.number("final", final, least=0)
        (self._length,) = self._set_unit(epochs, steps)

    def __call__(self, time: float) -> float:
        return _glide(self.lr, self.final, time / self._length)


class OneCycle(Schedule):
    """From lr / 25 up to `lr` in the first `rise` of its length, then down to lr / 10,000."""

    def __init__(
        self, lr: float, *, epochs: float | None = None, steps: int | None = None, rise: float = 0.3
    ) -> None:
        self.lr = checks.number("lr", lr, least=0)
        self.rise = checks.fraction("rise", rise)
        (self._length,) = self._set_unit(epochs, steps)

    def __call__(self, time: float) -> float:
        done = time / self._length
        if done < self.rise:
            return _glide(self.lr / 25, self.lr, done / self.rise)
        return _glide(self.lr, self.lr / 10_000, (done - self.rise) / (1 - self.rise))


def _glide(start: float, end: float, done: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * min(done, 1))) / 2
