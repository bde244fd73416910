"""A strict stand-in for CuPy, so that code for the GPU can be tested without one.

NumPy does the arithmetic, but only the functions, methods and keywords listed here exist, and all
of them are in CuPy. Where CuPy would quietly upload an index or take over a call to `np.exp`, the
stand-in refuses. `waits` lists the calls that would have made the host wait for the card.

Under `pytest --gpu`, `installed` gives the real CuPy instead.
"""

import contextlib
import importlib
import operator
import sys
from types import ModuleType, SimpleNamespace

import numpy as np

UFUNCS = """
    abs absolute add bitwise_and bitwise_or bitwise_xor ceil cos divide equal exp expm1 floor
    floor_divide greater greater_equal invert isfinite isnan left_shift less less_equal log log1p
    logaddexp logical_and logical_not logical_or maximum minimum multiply negative not_equal power
    reciprocal remainder right_shift rint sign sin sqrt square subtract tanh true_divide
"""

# By name: how many leading arguments must be on the device, and the keywords allowed.
FUNCTIONS = {
    "arange": (0, "dtype"),
    "empty": (0, "dtype order"),
    "eye": (0, "dtype"),
    "full": (0, "dtype"),
    "ones": (0, "dtype"),
    "zeros": (0, "dtype order"),
    "empty_like": (1, "dtype order shape"),
    "full_like": (1, "dtype shape"),
    "ones_like": (1, "dtype shape"),
    "zeros_like": (1, "dtype order shape"),
    "angle": (1, ""),
    "ascontiguousarray": (1, "dtype"),
    "broadcast_to": (1, ""),
    "flip": (1, "axis"),
    "gradient": (1, "axis"),
    "moveaxis": (1, ""),
    "pad": (1, "mode constant_values"),
    "repeat": (1, "axis"),
    "tile": (1, ""),
    "take_along_axis": (2, "axis"),
    "matmul": (2, "out"),
    "copyto": (2, "casting where"),
    "where": (3, ""),
    "concatenate": (1, "axis out dtype"),
    "stack": (1, "axis out"),
}

METHODS = {
    "all": "axis out keepdims",
    "any": "axis out keepdims",
    "argmax": "axis out keepdims",
    "astype": "order copy",
    "clip": "out",
    "conj": "",
    "copy": "order",
    "dot": "out",
    "max": "axis out keepdims",
    "mean": "axis dtype out keepdims",
    "min": "axis out keepdims",
    "ravel": "order",
    "repeat": "axis",
    "reshape": "order",
    "squeeze": "axis",
    "sum": "axis dtype out keepdims",
    "swapaxes": "",
    "transpose": "",
    "var": "axis dtype out ddof keepdims",
    "view": "dtype",
}
ALSO_FUNCTIONS = "all any argmax clip max mean min sum var"
FFT_KEYWORDS = "s axes"

ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
OTHER_OPERATORS = "lt le gt ge eq ne neg abs invert"

waits = []
real = False  # set by --gpu


class ndarray:
    __slots__ = ("__weakref__", "_data")
    __array_ufunc__ = None  # NumPy's ufuncs refuse it, and NumPy's operators defer to it
    __hash__ = None

    def __init__(self, data):
        self._data = np.asarray(data)

    shape = property(lambda self: self._data.shape)
    ndim = property(lambda self: self._data.ndim)
    size = property(lambda self: self._data.size)
    dtype = property(lambda self: self._data.dtype)
    strides = property(lambda self: self._data.strides)
    itemsize = property(lambda self: self._data.itemsize)
    nbytes = property(lambda self: self._data.nbytes)
    T = property(lambda self: ndarray(self._data.T))
    real = property(lambda self: ndarray(self._data.real))

    @property
    def flags(self):
        flags = self._data.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    def __array__(self, *args, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed: use .get().")

    def __array_function__(self, function, types, args, keywords):
        if function in (np.shape, np.ndim):
            return function(self._data)
        raise TypeError(f"np.{function.__name__} was given a device array: use xp.")

    def __len__(self):
        return len(self._data)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index):
        return ndarray(self._data[_index(index)])

    def __setitem__(self, index, value):
        self._data[_index(index)] = _operand(value)

    def fill(self, value):
        self._data.fill(_operand(value))

    def _wait(self, why):
        waits.append(why)
        return self._data

    def get(self):
        return self._wait("get").copy()

    def item(self):
        return self._wait("item").item()

    def tolist(self):
        return self._wait("tolist").tolist()

    def __float__(self):
        return float(self._wait("float"))

    def __int__(self):
        return int(self._wait("int"))

    def __bool__(self):
        return bool(self._wait("bool"))

    def __repr__(self):
        return f"device {self._wait('repr')!r}"

    def __dlpack__(self):
        return self  # in place of a capsule

    def __dlpack_device__(self):
        return 2, 0

    def __reduce__(self):
        return ndarray, (self._data.copy(),)


def _operand(value):
    if isinstance(value, ndarray):
        return value._data
    if isinstance(value, int | float | complex | np.number | np.bool_):
        return value
    raise TypeError(f"An operand must be a device array or a number, not a host {type(value)}.")


def _option(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A host array was passed to a device function.")
    return value._data if isinstance(value, ndarray) else value


def _index(index):
    parts = index if isinstance(index, tuple) else (index,)
    for part in parts:
        if isinstance(part, np.ndarray | list | tuple | range):
            raise TypeError("A host index array would be uploaded on every call.")
        if isinstance(part, ndarray) and part.dtype == bool:
            waits.append("mask")
    parts = tuple(map(_option, parts))
    # With an ellipsis, one element is a view of no dimensions, as in CuPy.
    return parts if any(part is ... for part in parts) else (*parts, ...)


def _on_device(function, name, operands, allowed="", c_order=False):
    """`function` for device arrays. Its first `operands` arguments may not be on the host."""

    def call(*args, **keywords):
        if refused := keywords.keys() - set(allowed.split()):
            raise TypeError(f"{name} takes no keyword {min(refused)!r} on the device.")
        if len(args) < operands:
            raise TypeError(f"{name} needs {operands} operands on the device.")
        if name in ("concatenate", "stack"):
            leading = [[_operand(array) for array in args[0]]]
        else:
            leading = map(_operand, args[:operands])
        options = {key: _option(value) for key, value in keywords.items()}
        with np.errstate(all="ignore"):  # a GPU never warns
            result = function(*leading, *map(_option, args[operands:]), **options)
        for given in (*args, keywords.get("out")):
            if isinstance(given, ndarray) and result is given._data:
                return given
        if result is None:
            return None
        return ndarray(np.asarray(result, order="C" if c_order else None))

    return call


def _method(name):
    def method(data, *args, **keywords):
        if any(isinstance(arg, list) for arg in args) and name == "clip":
            raise TypeError("A host list was passed to a device function.")
        return getattr(data, name)(*args, **keywords)

    return _on_device(method, name, 2 if name == "dot" else 1, METHODS[name])


def _operator(name, reflected=False):
    function = getattr(operator, f"__{name}__")
    operands = 1 if name in ("neg", "abs", "invert") else 2
    # NumPy keeps the memory order of its operands; CuPy's results are in C order.
    call = _on_device(function, name, operands, c_order=True)
    return (lambda self, other: call(other, self)) if reflected else call


for _name in METHODS:
    setattr(ndarray, _name, _method(_name))
for _name in ARITHMETIC.split():
    setattr(ndarray, f"__{_name}__", _operator(_name))
    setattr(ndarray, f"__r{_name}__", _operator(_name, reflected=True))
    setattr(ndarray, f"__i{_name}__", _operator(f"i{_name}"))
for _name in OTHER_OPERATORS.split():
    setattr(ndarray, f"__{_name}__", _operator(_name))


def asarray(a, dtype=None):
    """With `array`, the only way onto the device."""
    if isinstance(a, ndarray):
        return a if dtype is None else a.astype(dtype, copy=False)
    data = np.array(a, dtype)
    if data.dtype.kind not in "biufc":
        raise ValueError(f"Unsupported dtype {data.dtype}")
    return ndarray(data)


def array(a, dtype=None):
    return asarray(a, dtype).copy()


def as_strided(x, shape=None, strides=None):
    return ndarray(np.lib.stride_tricks.as_strided(_operand(x), shape, strides))


def fuse(function):
    """Calls `function` as it is, but refuses the arguments that CuPy might round to float16."""

    def call(*args):
        if any(not isinstance(arg, ndarray | np.generic) for arg in args):
            raise TypeError("A fused function takes device arrays and typed scalars only.")
        return function(*args)

    return call


def from_dlpack(x):
    return x.__dlpack__()


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"status {status}")
        self.status = status


def _module():
    cupy = ModuleType("cupy")
    for name in UFUNCS.split():
        ufunc = getattr(np, name)
        setattr(cupy, name, _on_device(ufunc, name, ufunc.nin, "out dtype casting", c_order=True))
    for name, (operands, allowed) in FUNCTIONS.items():
        setattr(cupy, name, _on_device(getattr(np, name), name, operands, allowed))
    for name in ALSO_FUNCTIONS.split():
        setattr(cupy, name, _method(name))
    for name in ("bool_", "float32", "float64", "int8", "int32", "int64", "uint8", "uint32", "inf"):
        setattr(cupy, name, getattr(np, name))
    cupy.ndarray, cupy.asarray, cupy.array = ndarray, asarray, array
    cupy.lib = SimpleNamespace(stride_tricks=SimpleNamespace(as_strided=as_strided))
    cupy.fft = SimpleNamespace()
    for name in ("rfft2", "irfft2"):
        setattr(cupy.fft, name, _on_device(getattr(np.fft, name), name, 1, FFT_KEYWORDS))
    cupy.fuse, cupy.from_dlpack = fuse, from_dlpack
    runtime = SimpleNamespace(
        CUDARuntimeError=CUDARuntimeError,
        getDeviceCount=lambda: 2,
        memGetInfo=lambda: (2**33, 2**33),
        setDevice=lambda device: None,
    )
    cupy.cuda = SimpleNamespace(runtime=runtime)
    return cupy


cupy = _module()


@contextlib.contextmanager
def installed():
    """Be `cupy` for the length of the block."""
    waits.clear()
    if real:
        yield importlib.import_module("cupy")
        return
    before = sys.modules.get("cupy")
    sys.modules["cupy"] = cupy
    try:
        yield cupy
    finally:
        del sys.modules["cupy"]
        if before is not None:
            sys.modules["cupy"] = before
