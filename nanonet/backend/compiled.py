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


def run_compiled(steps: Steps, numbers: list[Any], arrays: list[Array]) -> bool:
    """Run the formula on arrays such as `Blocks` takes, or return false if NumPy should."""
    _spent[steps] += arrays[0].size * len(steps.lines)
    if _spent[steps] < WORTHWHILE:
        return False
    with _compiling:
        loop = _loop(steps, tuple([each.ndim for each in arrays]), len(numbers))
    if loop:
        loop(np.array(numbers, arrays[0].dtype), *arrays)
    return bool(loop)


@functools.cache
def _loop(steps: Steps, dimensions: tuple[int, ...], numbers: int) -> Callable[..., None] | None:
    try:
        import numba
    except ImportError:
        return None
    if not {name for name, _ in steps.lines} <= EXACT:
        return None
    places = [f"a{i}[row, i]" if n == 2 else f"a{i}[i]" for i, n in enumerate(dimensions)]
    values = places[: steps.arrays]
    for name, reads in steps.lines:
        values.append(f"np.{name}({', '.join(f'x{i}' if i >= 0 else f'n{~i}' for i in reads)})")
    targets = [places[i] for i in steps.targets or [-1]]
    body = [f"x{i} = {value}" for i, value in enumerate(values)]
    body += [f"{target} = x{i}" for target, i in zip(targets, steps.results, strict=True)]
    source = f"""
def loop(numbers, {", ".join(f"a{i}" for i in range(len(places)))}):
    {"; ".join(f"n{i} = numbers[{i}]" for i in range(numbers))}
    for row in range(a0.shape[0]):
        for i in range(a0.shape[1]):
            {"; ".join(body)}
"""
    names: dict[str, Any] = {"np": np}
    exec(source, names)  # made of the numbers and the ufunc names above, and nothing from outside
    loop: Callable[..., None] = numba.njit(names["loop"], nogil=True, error_model="numpy")
    return loop
