"""NumPy or CuPy, chosen from the array in hand."""

import importlib
import sys
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from nanonet import checks

Array: TypeAlias = np.ndarray[Any, Any] | Any  # CuPy's arrays have no type information
ArrayModule: TypeAlias = ModuleType
Shape: TypeAlias = tuple[int, ...]


def array_module(array: object) -> ArrayModule:
    """`cupy` for an array on the GPU and `numpy` for anything else: the `xp` of the formulas."""
    if type(array) is np.ndarray:
        return np
    cupy = sys.modules.get("cupy")
    return cupy if cupy and isinstance(array, cupy.ndarray) else np


def device_module(device: str) -> ArrayModule:
    if checks.one_of("device", device, ("cpu", "gpu")) == "cpu":
        return np
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        raise RuntimeError(
            'device="gpu" needs CuPy: install cupy-cuda12x or cupy-cuda13x, to match the driver.'
        ) from error
    if not cupy.is_available():
        raise RuntimeError('device="gpu": CuPy is installed but finds no NVIDIA driver or card.')
    return cupy


def to_host(array: Any) -> Array:
    return np.asarray(array) if array_module(array) is np else array.get()
