"""Choosing a method of convolution by the shapes."""

from types import ModuleType

import numpy as np

from nanonet.backend import Array, on_cpu

from . import patches, winograd
from .windows import Window


def correlate(a: Array, w: Array, window: Window) -> Array:
    """z[n, y, x, k] = Σ w[k, i, j, c] · a[n, the pixel under cell (i, j) at (y, x), c]"""
    a = a.astype(np.result_type(a.dtype, w.dtype), copy=False)
    return method(a, w, window).correlate(a, w, window)


def correlate_gradients(
    a: Array, w: Array, delta: Array, window: Window, to_input: bool = True
) -> tuple[Array, Array]:
    """∂C/∂a (or None) and ∂C/∂w, from δ = ∂C/∂z. One call, because the two share work."""
    a = a.astype(np.result_type(a.dtype, w.dtype), copy=False)
    da, dw = method(a, w, window).gradients(a, w, delta, window, to_input)
    return da, dw


def method(a: Array, w: Array, window: Window) -> ModuleType:
    """Winograd where its transforms are repaid: enough channels and tiles, and little overhang."""
    plain = window.size == (3, 3) and window.stride == window.dilation == (1, 1)
    if not plain or max(window.before) > 2 or not on_cpu(a):
        return patches
    down, across = winograd.tile_counts(window.output)
    enough = min(len(w), w.shape[3]) >= 8 and len(a) * down * across >= 32
    return winograd if enough and 2 * window.stops > 16 * down * across else patches
