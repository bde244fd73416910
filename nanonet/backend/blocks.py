"""A formula's steps run by NumPy, a cache-sized block at a time, in place."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .devices import Array
from .memory import empty
from .symbols import Steps

COMPARISONS = (np.greater, np.greater_equal, np.less, np.less_equal, np.equal, np.not_equal)
EXTREMES = (np.maximum, np.minimum)  # several times faster against a row than against one number


class Blocks:
    """The ufunc calls that run `steps` on these very arrays.

    Matrices are taken some rows at a time, and a vector stands for every row. The last array
    takes the result, unless the steps have targets.
    """

    def __init__(self, steps: Steps, arrays: list[Array], block: int) -> None:
        lines, temporaries = _with_slots(steps)
        (count, length), dtype = arrays[0].shape, arrays[0].dtype
        step = -(-count // -(-count * length // block)) if count else 1
        scratch = [empty(np, (step, length), kind or dtype) for kind in temporaries]
        self._numbers = [
            np.empty(length if ufunc in EXTREMES else (), dtype)
            for ufunc, slots in lines
            for slot in slots
            if slot < 0
        ]
        self._given: list[Any] = []
        self._calls: list[Callable[[], object]] = []
        for start in range(0, count, step):
            own = [each[start : start + step] if each.ndim == 2 else each for each in arrays]
            own += [each[: count - start] for each in scratch] + self._numbers[::-1]
            self._calls += [bind(ufunc, [own[slot] for slot in slots]) for ufunc, slots in lines]

    def __call__(self, numbers: list[Any]) -> None:
        if numbers != self._given:
            self._given = list(numbers)
            for place, number in zip(self._numbers, numbers, strict=True):
                place[...] = number
        for call in self._calls:
            call()


def bind(ufunc: np.ufunc, operands: list[Array]) -> Callable[[], object]:
    """A call that writes into the last operand. Only the extremes insist on the slower keyword."""
    if ufunc in EXTREMES:
        return functools.partial(ufunc, *operands[:-1], out=operands[-1])
    return functools.partial(ufunc, *operands)


@functools.cache
def _with_slots(steps: Steps) -> tuple[list[tuple[np.ufunc, list[int]]], list[type | None]]:
    """Each line's ufunc and slots, and the type of each temporary if it is not the arrays' own.

    The slots are the arrays, a result that replaces none of them, then the temporaries.
    """
    homes = steps.targets or (steps.arrays,)
    first_temporary, temporaries = steps.arrays + (not steps.targets), list[type | None]()
    last_read = {value: i for i, (_, reads) in enumerate(steps.lines) for value in reads}
    slot = {value: value for value in last_read if value < steps.arrays}
    # A new array can hold a temporary until the last line writes the result into it.
    free = [] if steps.targets else list(homes)
    reusable, lines = set(free), []
    for i, (name, reads) in enumerate(steps.lines):
        ufunc, value = getattr(np, name), steps.arrays + i
        free += sorted(reusable & {slot[each] for each in reads if last_read[each] == i})
        home = homes[steps.results.index(value)] if value in steps.results else None
        # A result that replaces an array goes straight there only if that is read no more.
        if home is not None and (not steps.targets or last_read.get(home, 0) <= i):
            slot[value] = home
        elif free and ufunc not in COMPARISONS:
            slot[value] = free.pop()
            reusable -= {slot[value]} if home is not None else set()
        else:
            slot[value] = first_temporary + len(temporaries)
            temporaries.append(bool if ufunc in COMPARISONS else None)
            reusable |= {slot[value]} if home is None and ufunc not in COMPARISONS else set()
        lines.append((ufunc, [*(slot[each] for each in reads), slot[value]]))
    for home, value in zip(homes, steps.results, strict=True):
        if slot.get(value, value) != home:
            lines.append((np.positive, [slot.get(value, value), home]))
    return lines, temporaries
