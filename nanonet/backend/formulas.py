"""Running a formula of arrays in pieces that fit the processor's cache."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from .devices import Array

BLOCK = 32_768  # elements: a formula's operands and temporaries then stay in a 1 MB cache

F = TypeVar("F", bound=Callable[..., object])


def elementwise(formula: F) -> F:
    """Promise that entry i of each result depends only on entry i of each array argument.

    The formula may then be run a block at a time, and by several workers at once.
    """
    vars(formula)["elementwise"] = True
    return formula


def is_elementwise(formula: Callable[..., object]) -> bool:
    return hasattr(formula, "elementwise")


def in_blocks(
    formula: Callable[..., Sequence[Array]], inputs: Sequence[Array], outputs: Sequence[Array]
) -> None:
    """Write `formula(*inputs)` into `outputs`. All are vectors of one length."""
    size = len(inputs[0])
    step = BLOCK if isinstance(inputs[0], np.ndarray) else max(size, 1)
    for start in range(0, size, step):
        block = slice(start, start + step)
        results = formula(*[array[block] for array in inputs])
        for output, result in zip(outputs, results, strict=True):
            output[block] = result
