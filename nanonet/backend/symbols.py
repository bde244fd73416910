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


class Recording(NamedTuple):
    given: list[Symbol]
    lines: list[Line]
    results: tuple[Symbol, ...]


def record(function: Callable[..., Any], arguments: int) -> Recording:
    lines: list[Line] = []
    given = [Symbol(lines) for _ in range(arguments)]
    returned = function(*given)
    return Recording(given, lines, returned if isinstance(returned, tuple) else (returned,))
