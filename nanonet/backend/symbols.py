"""Recording what a formula does, by calling it on symbols in place of arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array. Operating on it adds a line to `lines`."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        if ufunc is np.power and isinstance(inputs[1], int) and inputs[1] == 2:
            ufunc, inputs = np.square, inputs[:1]
        self.lines.append((ufunc, inputs, result := Symbol(self.lines)))
        return result


Line = tuple[np.ufunc, tuple[Any, ...], Symbol]


class Steps(NamedTuple):
    """Values are numbered: the arrays, the numbers, then the result of each call."""

    calls: tuple[tuple[str, tuple[int, ...]], ...]
    results: tuple[int, ...]
    targets: tuple[int, ...]  # the arrays that the results replace, if any


class Recording(NamedTuple):
    given: list[Symbol]
    lines: list[Line]
    results: tuple[Symbol, ...]

    def numbered(self, replaces: bool) -> tuple[Steps, list[Any]]:
        """The calls apart from the numbers in them, so that a new rate is not a new formula.

        With `replaces`, the results go over the last arguments. Otherwise there is one.
        """
        given, lines, results = self
        numbers = [x for _, inputs, _ in lines for x in inputs if not isinstance(x, Symbol)]
        place = {id(symbol): i for i, symbol in enumerate(given)}
        first_result = len(given) + len(numbers)
        place |= {id(symbol): i for i, (*_, symbol) in enumerate(lines, first_result)}
        number = iter(range(len(given), first_result))

        def find(value: Any) -> int:
            return place[id(value)] if isinstance(value, Symbol) else next(number)

        calls = tuple((ufunc.__name__, tuple(map(find, inputs))) for ufunc, inputs, _ in lines)
        targets = tuple(range(len(given) - len(results), len(given))) if replaces else ()
        return Steps(calls, tuple(map(find, results)), targets), numbers


def record(function: Callable[..., Any], arguments: int) -> Recording:
    lines: list[Line] = []
    given = [Symbol(lines) for _ in range(arguments)]
    returned = function(*given)
    return Recording(given, lines, returned if isinstance(returned, tuple) else (returned,))
