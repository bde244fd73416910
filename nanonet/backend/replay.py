"""Running array code again without its Python.

On small arrays, deciding what to call, making views and allocating take longer than the
arithmetic, and threads queue for the interpreter meanwhile. So the code is run once on `Tracked`
arrays, which note the NumPy calls. A replay makes just those calls, in memory of its own.
Nothing is differentiated or reordered, and the results are the same to the bit.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .blocks import EXTREMES, bind
from .devices import Array
from .planning import Plan
from .recomputing import with_recomputing
from .symbols import is_elementwise
from .tracking import SCRIPT, Call, Region, Script, Tracked, assign, working_types


class Replay:
    """`function`, for arrays like `inputs`.

    Any other array that may change between calls must go through `tracked` inside the function.
    It knows nothing of `np.errstate`, so its caller should silence floating-point warnings.
    It shares memory with the replays that it is `beside`, so only one of them may run at a time.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Array],
        beside: Iterable["Replay"] = (),
    ) -> None:
        given = [Tracked(np.array(each, order="C")) for each in inputs]
        token = SCRIPT.set(script := Script())
        try:
            with np.errstate(all="ignore"):
                result = function(*given)
        finally:
            SCRIPT.reset(token)
        room = max((each.room for each in beside), key=len, default=np.empty(0))
        plan = Plan(
            with_recomputing(script, result.region),
            [each.region for each in given],
            result.region,
            room,
        )
        self.room: Array = plan.room
        self._inputs = [(i, plan.array(each.region)) for i, each in enumerate(given)]
        self._calls = [_bind(call, plan) for call in plan.calls]
        self._result = plan.array(result.region)

    def run(self, inputs: Sequence[Array]) -> Array:
        for i, own in self._inputs:
            own[...] = inputs[i]
        for call in self._calls:
            call()
        return self._result.copy()


def _bind(call: Call, plan: Plan) -> Callable[[], object]:
    function, out = call.function, plan.array(call.out)
    arguments = [plan.array(each) if isinstance(each, Region) else each for each in call.arguments]
    if function is assign:
        return functools.partial(out.__setitem__, ..., *arguments)
    if isinstance(function, np.ufunc) and is_elementwise(function):
        return bind(function, _simplest(function, [*arguments, out]))
    if function is np.ndarray.dot:
        return functools.partial(arguments[0].dot, arguments[1], out)
    return functools.partial(function, *arguments, out=out)


def _simplest(ufunc: np.ufunc, operands: list[Any]) -> list[Array]:
    """NumPy starts soonest on vectors and on numbers that are already arrays of the right type."""
    types, out = working_types(ufunc, operands[:-1]), operands[-1]
    row = out.shape[-1:] if ufunc in EXTREMES else ()
    arrays = [
        each if isinstance(each, np.ndarray) else _constant(each, row, dtype)
        for each, dtype in zip(operands, types, strict=True)
    ]
    if all(each.size in (1, out.size) and each.flags.c_contiguous for each in arrays):
        return [each.reshape(-1 if each.size == out.size else ()) for each in arrays]
    return arrays


_constant = functools.lru_cache(256, typed=True)(
    lambda value, shape, dtype: np.full(shape, value, dtype)
)
