"""A recorded formula run by NumPy, a cache-sized block at a time, in place."""

from typing import Any

import numpy as np

from .devices import Array
from .memory import empty
from .symbols import Recording, Symbol

COMPARISONS = (np.greater, np.greater_equal, np.less, np.less_equal, np.equal, np.not_equal)


class Program:
    """A formula as ufunc calls on numbered slots: its arguments, its results, then the rest."""

    def __init__(self, recording: Recording, replaces: bool) -> None:
        given, lines, results = recording
        arguments = len(given)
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
