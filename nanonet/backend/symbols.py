"""Finding what a formula does, by calling it on symbols in place of arrays."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])
Line: TypeAlias = tuple[str, tuple[int, ...]]  # a ufunc's name, and the values that it reads


_ELEMENTWISE = weakref.WeakSet[Callable[..., object]]()


def elementwise(function: F) -> F:
    """Mark a function, such as an optimiser's `update`, as made of operators and ufuncs only."""
    _ELEMENTWISE.add(function)
    return function


def is_elementwise(function: Callable[..., object]) -> bool:
    is_ufunc = isinstance(function, np.ufunc) and function.signature is None
    return is_ufunc or getattr(function, "__func__", function) in _ELEMENTWISE


class Steps(NamedTuple):
    """Values count from 0: the arrays, then each line's result. The numbers are −1, −2, ...

    The numbers themselves are left out, so that a new learning rate is not a new formula.
    """

    arrays: int
    lines: tuple[Line, ...]
    results: tuple[int, ...]
    targets: tuple[int, ...]  # the arrays that the results replace, if any


class Varying:
    """Stands for a number that changes from call to call, such as the learning rate."""

    def __init__(self, value: Callable[..., float]) -> None:
        self.value = value

    @staticmethod
    def _operator(function: Callable[[float, float], float]) -> tuple[Any, Any]:
        def combine(left: Any, right: Any) -> Any:
            if isinstance(right, Symbol):
                return NotImplemented
            one, two = Varying.of(left).value, Varying.of(right).value
            return Varying(lambda *given: function(one(*given), two(*given)))

        return combine, lambda right, left: combine(left, right)

    @staticmethod
    def of(number: Varying | float) -> Varying:
        return number if isinstance(number, Varying) else Varying(lambda *_: number)

    __add__, __radd__ = _operator(operator.add)
    __sub__, __rsub__ = _operator(operator.sub)
    __mul__, __rmul__ = _operator(operator.mul)
    __truediv__, __rtruediv__ = _operator(operator.truediv)
    __pow__, __rpow__ = _operator(operator.pow)


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array. Operating on it adds a line."""

    def __init__(self, value: int, arrays: int, lines: list[Line], numbers: list[Any]) -> None:
        self.value, self.arrays, self.lines, self.numbers = value, arrays, lines, numbers

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        if ufunc is np.power and isinstance(inputs[1], int) and inputs[1] == 2:
            ufunc, inputs = np.square, inputs[:1]
        arrays, lines, numbers, reads = self.arrays, self.lines, self.numbers, []
        for each in inputs:
            if not isinstance(each, Symbol):
                numbers.append(each)
            reads.append(each.value if isinstance(each, Symbol) else -len(numbers))
        lines.append((ufunc.__name__, tuple(reads)))
        return Symbol(arrays + len(lines) - 1, arrays, lines, numbers)


def steps_of(function: Callable[..., Any], arrays: int, replaces: bool) -> tuple[Steps, list[Any]]:
    """A formula's steps and its numbers. With `replaces`, the results go over the last arrays."""
    lines: list[Line] = []
    numbers: list[Any] = []
    returned = function(*[Symbol(i, arrays, lines, numbers) for i in range(arrays)])
    results = tuple([each.value for each in returned]) if replaces else (returned.value,)
    targets = tuple(range(arrays - len(results), arrays)) if replaces else ()
    return Steps(arrays, tuple(lines), results, targets), numbers
