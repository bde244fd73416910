"""A recorded formula as one CUDA kernel, through `cupy.fuse`.

CuPy is not shown the formula itself. It would freeze the numbers in it, of which the learning rate
changes with every step, and it may work out 1 − β in another precision, even float16. Instead it
is shown the recorded ufunc calls, with every number as an argument in the arrays' own type.
"""

import functools
from collections.abc import Callable
from typing import Any

from .devices import Array, ArrayModule, array_module
from .symbols import Steps


def run_fused(steps: Steps, numbers: list[Any], *arrays: Array) -> Array:
    return kernel(array_module(arrays[0]), steps)(*arrays, *map(arrays[0].dtype.type, numbers))


@functools.cache
def kernel(cupy: ArrayModule, steps: Steps) -> Callable[..., Array]:
    def nanonet_formula(*arguments: Any) -> Array:
        values, numbers = list(arguments[: steps.arrays]), arguments[steps.arrays :]
        for name, reads in steps.lines:
            operands = (values[i] if i >= 0 else numbers[~i] for i in reads)
            values.append(getattr(cupy, name)(*operands))
        if not steps.targets:
            return values[steps.results[0]]
        for target, result in zip(steps.targets, steps.results, strict=True):
            values[target][...] = values[result]
        return None

    fused: Callable[..., Array] = cupy.fuse(nanonet_formula)
    return fused
