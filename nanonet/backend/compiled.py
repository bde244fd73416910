"""A recorded formula as one loop, compiled by Numba, if that is installed.

The loop makes one pass over memory where NumPy makes one for each operation. It is used only for
operations that IEEE 754 defines to the last bit, so it never changes a result, only the time.
"""

import functools
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from .devices import Array
from .symbols import Steps

# Operations that a formula must have cost before it is compiled: about as long as compiling takes.
WORTHWHILE = 2**31
EXACT = {
    "add",
    "subtract",
    "multiply",
    "divide",
    "negative",
    "square",
    "sqrt",
    "maximum",
    "greater",
}

_spent: Counter[Steps] = Counter()
_compiling = threading.Lock()


def run_compiled(
    steps: Steps, numbers: list[Any], arrays: list[Array], result: Array = None
) -> bool:
    """Run the formula and return true, or return false if NumPy should.

    `arrays` are matrices of one shape, the first at least, or vectors that stand for every row.
    """
    _spent[steps] += arrays[0].size * len(steps.calls)
    if _spent[steps] < WORTHWHILE:
        return False
    with _compiling:
        loop = _loop(steps, tuple(each.ndim for each in arrays), len(numbers))
    if loop:
        loop(result, *arrays, *map(arrays[0].dtype.type, numbers))
    return bool(loop)


@functools.cache
def _loop(steps: Steps, dimensions: tuple[int, ...], numbers: int) -> Callable[..., None] | None:
    try:
        import numba
    except ImportError:
        return None
    if not {name for name, _ in steps.calls} <= EXACT:
        return None
    given = len(dimensions) + numbers
    places = [f"a{i}[row, i]" if n == 2 else f"a{i}[i]" for i, n in enumerate(dimensions)]
    values = places + [f"a{i}" for i in range(len(places), given)]
    values += [f"np.{name}({', '.join(f'x{i}' for i in reads)})" for name, reads in steps.calls]
    targets = [places[i] for i in steps.targets] or ["result[row, i]"]
    body = [f"x{i} = {value}" for i, value in enumerate(values)]
    body += [f"{target} = x{i}" for target, i in zip(targets, steps.results, strict=True)]
    source = f"""
def loop(result, {", ".join(f"a{i}" for i in range(given))}):
    for row in range(a0.shape[0]):
        for i in range(a0.shape[1]):
            {"; ".join(body)}
"""
    names: dict[str, Any] = {"np": np}
    exec(source, names)  # made of the numbers and the ufunc names above, and nothing from outside
    loop: Callable[..., None] = numba.njit(names["loop"], nogil=True, error_model="numpy")
    return loop
