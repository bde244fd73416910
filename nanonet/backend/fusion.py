"""A recorded formula as one CUDA kernel, through `cupy.fuse`.

CuPy is not shown the formula itself. It would freeze the numbers in it, of which the learning rate
changes with every step, and it may work out 1 − β in another precision, even float16. Instead it
is shown the recorded ufunc calls, with every number as an argument in the arrays' own type.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from .devices import Array, ArrayModule, array_module
from .symbols import Recording, Symbol


class Steps(NamedTuple):
    """Values are numbered: the arrays, the numbers, then the result of each call."""

    calls: tuple[tuple[str, tuple[int, ...]], ...]
    results: tuple[int, ...]
    targets: tuple[int, ...]  # the arrays that the results replace, if any


class Fused:
    """With `replaces`, the results are written over the last arguments. Otherwise there is one."""

    def __init__(self, recording: Recording, replaces: bool) -> None:
        given, lines, results = recording
        self.numbers = [x for _, inputs, _ in lines for x in inputs if not isinstance(x, Symbol)]
        place = {id(symbol): i for i, symbol in enumerate(given)}
        first_result = len(given) + len(self.numbers)
        place |= {id(symbol): i for i, (*_, symbol) in enumerate(lines, first_result)}
        number = iter(range(len(given), first_result))

        def find(value: Any) -> int:
            return place[id(value)] if isinstance(value, Symbol) else next(number)

        self.steps = Steps(
            tuple((ufunc.__name__, tuple(map(find, inputs))) for ufunc, inputs, _ in lines),
            tuple(map(find, results)),
            tuple(range(len(given) - len(results), len(given))) if replaces else (),
        )

    def __call__(self, *arrays: Array) -> Array:
        typed = map(arrays[0].dtype.type, self.numbers)
        return kernel(array_module(arrays[0]), self.steps)(*arrays, *typed)


@functools.cache
def kernel(cupy: ArrayModule, steps: Steps) -> Callable[..., Array]:
    def nanonet_formula(*arguments: Any) -> Array:
        values = list(arguments)
        for name, reads in steps.calls:
            values.append(getattr(cupy, name)(*(values[i] for i in reads)))
        if not steps.targets:
            return values[steps.results[0]]
        for target, result in zip(steps.targets, steps.results, strict=True):
            values[target][...] = values[result]
        return None

    fused: Callable[..., Array] = cupy.fuse(nanonet_formula)
    return fused
