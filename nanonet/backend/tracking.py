"""Writing down every NumPy call that a piece of array code makes."""

from __future__ import annotations

import contextvars
import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .devices import Array, Shape
from .symbols import is_elementwise


@dataclass(eq=False, slots=True)
class Buffer:
    """A piece of memory. It has `memory` from the start if it belongs to someone else."""

    size: int
    memory: Array = None


class Region(NamedTuple):
    """An array, as its place in a buffer."""

    buffer: Buffer
    offset: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]


class Call(NamedTuple):
    """`function(*arguments, out=out)`, with regions in place of arrays."""

    function: Callable[..., object]
    arguments: tuple[Any, ...]
    out: Region

    @property
    def regions(self) -> list[Region]:
        return [*[each for each in self.arguments if type(each) is Region], self.out]


class Script(list[Call]):
    def __init__(self) -> None:
        self.outside: dict[int, Buffer] = {}
        self._blank = Tracked(np.zeros(1, np.uint8))

    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Tracked:
        """Nothing is written while recording, so all new arrays can lie on the same blank pages."""
        size = math.prod(shape) * dtype.itemsize
        if size > self._blank.size:
            self._blank = Tracked(np.zeros(size, np.uint8))
        return Tracked(np.ndarray(shape, dtype, self._blank.array), start=self._blank.start)


SCRIPT: contextvars.ContextVar[Script | None] = contextvars.ContextVar("script", default=None)

TAKE_OUT = {"clip", "dot", "einsum", "max", "mean", "sum"}
COPIES = {"astype", "copy"}
DESCRIPTIONS = {"dtype", "flags", "itemsize", "ndim", "shape", "size", "strides"}


class Tracked(np.lib.mixins.NDArrayOperatorsMixin):
    """An array whose every use goes into the script.

    It has a shape but no values, so code that depends on them fails rather than being misrecorded.
    """

    __slots__ = ("array", "buffer", "start")

    def __init__(self, array: Array, buffer: Buffer | None = None, start: int = 0) -> None:
        self.array = array
        self.buffer = buffer or Buffer(array.nbytes)
        self.start = start or address(array)  # of the buffer

    @property
    def region(self) -> Region:
        array = self.array
        return Region(
            self.buffer, address(array) - self.start, array.shape, array.strides, array.dtype
        )

    def viewed(self, view: Callable[[Array], Array]) -> Tracked:
        return Tracked(view(self.array), self.buffer, self.start)

    @property
    def T(self) -> Tracked:
        return self.viewed(np.transpose)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in DESCRIPTIONS:
            return getattr(self.array, name)
        return functools.partial(_apply, getattr(np.ndarray, name), self)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        return _apply(operator.getitem, self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        target = self[index]
        if target.buffer is not self.buffer:
            raise TypeError("Only an assignment to a slice can be recorded.")
        in_one_call(assign, value, out=target)

    def fill(self, value: Any) -> None:
        self[...] = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__":
            return NotImplemented
        if "out" in options:
            (options["out"],) = options["out"]
        return _apply(ufunc, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.stack:
            return _apply(lambda *parts: function(parts, **options), *arguments[0])
        return _apply(function, *arguments, **options)

    def __pow__(self, power: Any) -> Any:
        return np.square(self) if power == 2 else np.power(self, power)  # as an array does

    def __array__(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("A replay cannot depend on the values in an array.")

    __bool__ = __array__


def tracked(array: Array) -> Array:
    """While recording, a replay will read or write this very array. Otherwise it is itself."""
    script = SCRIPT.get()
    if script is None or not isinstance(array, np.ndarray):
        return array
    whole = _whole(array)
    buffer = script.outside.setdefault(id(whole), Buffer(whole.nbytes, whole))
    return Tracked(array, buffer, address(whole))


def in_one_call(function: Callable[..., object], *arguments: Any, out: Array) -> Array:
    """`function(*arguments, out=out)`. A replay calls it again, whatever it does inside."""
    script = SCRIPT.get()
    if script is None:
        function(*arguments, out=out)
    elif not out.size:
        pass
    elif isinstance(out, Tracked):
        given = (x.region if isinstance(x, Tracked) else x for x in map(tracked, arguments))
        script.append(Call(function, tuple(given), out.region))
    else:
        raise TypeError("A replay cannot write into an array that is not tracked.")
    return out


def assign(value: Array, out: Array) -> None:
    out[...] = value


def address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _apply(function: Any, *arguments: Any, out: Tracked | None = None, **options: Any) -> Any:
    name = function.__name__
    takes_out = isinstance(function, np.ufunc) or name in TAKE_OUT
    function = functools.partial(function, **options) if options else function
    if out is None and is_elementwise(function):
        out = _result_of(function, arguments)
    if out is not None:
        return in_one_call(function, *arguments, out=out)
    result, first = function(*map(_plain, arguments)), arguments[0]  # for its shape and type
    if not isinstance(result, np.ndarray | np.generic):
        raise TypeError(f"{function} does not give an array, so it cannot be recorded.")
    if isinstance(first, Tracked) and _whole(result) is _whole(first.array):
        return first.viewed(lambda _: result)  # a view costs a replay nothing
    if name in COPIES:
        function, arguments = assign, (first,)
    elif not takes_out:
        function = functools.partial(_store, function)
    return in_one_call(function, *arguments, out=Tracked(np.asarray(result)))


def _result_of(ufunc: np.ufunc, arguments: tuple[Any, ...]) -> Tracked | None:
    """An array for the result, if that can be had without the time and memory of making it."""
    script, arrays = SCRIPT.get(), [each for each in arguments if hasattr(each, "shape")]
    if script is None or not all(each.flags.c_contiguous for each in arrays):
        return None
    shape = np.broadcast_shapes(*(each.shape for each in arrays))
    return script.empty(shape, working_types(ufunc, arguments)[-1])


def working_types(ufunc: np.ufunc, arguments: Sequence[Any]) -> tuple[np.dtype[Any], ...]:
    """Those in which the ufunc takes these arguments, and then that of its result."""
    return ufunc.resolve_dtypes((*(getattr(each, "dtype", type(each)) for each in arguments), None))


def _store(function: Callable[..., Array], *arguments: Any, out: Array) -> None:
    out[...] = function(*arguments)


def _whole(array: Array) -> Array:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _plain(value: Any) -> Any:
    return value.array if isinstance(value, Tracked) else value
