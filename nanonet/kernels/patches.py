"""Convolution as a dense layer on patches ("im2col"), a few images at a time.

With each stop of the window laid out as a row of a matrix P, and each kernel as a row of w:

    z = P wᵀ        ∂C/∂w = δᵀ P        ∂C/∂P = δ w, added back to where each patch came from
"""

import numpy as np

from nanonet.backend import Array, array_module, empty, on_cpu

from .copying import clear, copy_runs, image_blocks, strided
from .windows import Window, cell_view, pad, scatter_cells

BUDGET = 2**18
SHORT_RUN = 12  # values in a row of the window; fewer are slow to copy


def correlate(a: Array, w: Array, window: Window) -> Array:
    xp, kernels = array_module(a), w.reshape(len(w), -1)
    z = empty(xp, (len(a), *window.output, len(w)), a.dtype)
    for block in _blocks(a, w, window):
        xp.matmul(_patches(a[block], window), kernels.T, out=z[block].reshape(-1, len(w)))
    return z


def gradients(
    a: Array, w: Array, delta: Array, window: Window, to_input: bool
) -> tuple[Array, Array]:
    xp, filters = array_module(a), len(w)
    dw = clear(empty(xp, (w[0].size, filters), a.dtype))
    da = empty(xp, a.shape, a.dtype) if to_input else None
    for block in _blocks(a, w, window):
        errors = delta[block].reshape(-1, filters)
        dw += _patches(a[block], window).T @ errors
        if da is not None:
            scatter_cells(_errors_by_cell(errors, w), window, da[block])
    return da, dw.T.reshape(w.shape)


def _errors_by_cell(errors: Array, w: Array) -> Array:
    """δ w, as (cells, stops, channels)."""
    filters, *_, channels = w.shape
    if not on_cpu(errors):  # CuPy is quick only at 2-D products
        return (errors @ w.reshape(filters, -1)).reshape(len(errors), -1, channels).swapaxes(0, 1)
    by_cell = w.reshape(filters, -1, channels).swapaxes(0, 1)
    return np.matmul(errors, by_cell, out=empty(np, (len(by_cell), len(errors), channels), w.dtype))


def _blocks(a: Array, w: Array, window: Window) -> list[slice]:
    # With fewer rows than there are filters, reading w would cost more than making P.
    return image_blocks(a, window.stops * w[0].size, BUDGET, least=-(-2 * len(w) // window.stops))


def _patches(images: Array, window: Window) -> Array:
    xp, padded, channels = array_module(images), pad(images, window), images.shape[3]
    if window.cells == 1 and window.stride == (1, 1):
        return padded.reshape(-1, channels)
    view = cell_view(padded, window)
    if window.size[1] * channels < SHORT_RUN:  # build Pᵀ, whose runs are rows of the image
        columns = empty(xp, (*window.size, channels, *view.shape[2:5]), images.dtype)
        copy_runs(columns, view.transpose(0, 1, 5, 2, 3, 4))
        return columns.reshape(window.cells * channels, -1).T
    view = view.transpose(2, 3, 4, 0, 1, 5)
    if window.dilation[1] == 1:  # a row of the window is one run in memory
        shape = (*view.shape[:4], window.size[1] * channels)
        view = strided(padded, shape, (*view.strides[:4], padded.itemsize))
    rows = empty(xp, view.shape, images.dtype)
    copy_runs(rows, view)
    return rows.reshape(-1, window.cells * channels)
