"""NumPy or CuPy, chosen from the array in hand."""

import contextlib
import importlib
import sys
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from nanonet import checks

Array: TypeAlias = np.ndarray[Any, Any] | Any  # CuPy's arrays have no type information
ArrayModule: TypeAlias = ModuleType
Shape: TypeAlias = tuple[int, ...]

DLPACK_CUDA = (2, 13)  # plain and managed memory
NO_DRIVER = (34, 35)  # cudaErrorStubLibrary and cudaErrorInsufficientDriver
NO_CARD = 100  # cudaErrorNoDevice
UPLOAD = 2**26  # bytes at a time, as CuPy copies each piece to locked memory first

_turn: int | None = None  # this process's place among those that share the machine's cards


def array_module(array: object) -> ArrayModule:
    """`cupy` for an array on the GPU and `numpy` for anything else: the `xp` of the formulas."""
    if type(array) is np.ndarray:
        return np
    cupy = sys.modules.get("cupy")
    return cupy if cupy and isinstance(array, cupy.ndarray) else np


def on_cpu(array: object) -> bool:
    return array_module(array) is np


def device_module(device: str) -> ArrayModule:
    if checks.one_of("device", device, ("cpu", "gpu")) == "cpu":
        return np
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        raise RuntimeError(
            'device="gpu" needs CuPy: install cupy-cuda13x[ctk], or cupy-cuda12x[ctk] if '
            "nvidia-smi shows CUDA 12."
        ) from error
    try:
        cards = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise RuntimeError(f'device="gpu": {_trouble(error)}') from error
    if _turn is not None:
        cupy.cuda.runtime.setDevice(_turn % cards)
    return cupy


def _trouble(error: Any) -> str:
    if error.status in NO_DRIVER:
        return (
            "CuPy finds no NVIDIA driver, or one too old for it. Install the driver; if "
            "nvidia-smi shows CUDA 12, install cupy-cuda12x in place of cupy-cuda13x."
        )
    if error.status == NO_CARD:
        return "the NVIDIA driver finds no card. Check nvidia-smi and CUDA_VISIBLE_DEVICES."
    return f"CUDA could not start ({error})."


def take_card(turn: int) -> None:
    """From now on "gpu" is this card, counting round if the machine has fewer."""
    global _turn
    _turn = turn


def adopt(value: Any) -> Any:
    """Another library's array as CuPy's or NumPy's, by DLPack. Anything else as it is."""
    if not hasattr(value, "__dlpack_device__") or array_module(value) is not np:
        return value
    with contextlib.suppress(TypeError, BufferError):  # DLPack has no type for text, for one
        if value.__dlpack_device__()[0] in DLPACK_CUDA:
            return device_module("gpu").from_dlpack(value)
    return value if hasattr(value, "__array__") else np.from_dlpack(value)


def to_host(array: Any) -> Array:
    if type(array) is np.ndarray:
        return array
    array = adopt(array)
    return np.asarray(array) if array_module(array) is np else array.get()


def move(array: Array, xp: ArrayModule) -> Array:
    """`array` as one of `xp`. It is copied only if it is elsewhere."""
    return to_host(array) if xp is np else xp.asarray(array)


def resident(array: Array, xp: ArrayModule) -> Array:
    """`array` on the card if it takes a quarter of the free memory at most; else as it is."""
    if array_module(array) is xp or not array.dtype.isnative or array.itemsize > 8:
        return array
    if 4 * array.nbytes > xp.cuda.runtime.memGetInfo()[0]:
        return array
    result, rows = xp.empty(array.shape, array.dtype), max(UPLOAD // array[:1].nbytes, 1)
    for start in range(0, len(array), rows):
        result[start : start + rows] = xp.asarray(np.asarray(array[start : start + rows]))
    return result
