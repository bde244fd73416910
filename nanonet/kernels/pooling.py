"""Maxima and sums over windows, and their transposes."""

import numpy as np

from nanonet.backend import Array, array_module, empty

from .copying import image_blocks
from .windows import Window, gather_cells, scatter_cells

BUDGET = 2**18


def max_pool(a: Array, window: Window, with_winners: bool = True) -> tuple[Array, Array]:
    """Each window's maximum, and the first cell that holds it, counted row by row."""
    xp, shape = array_module(a), (len(a), *window.output, a.shape[3])
    numbers = _cell_numbers(a, window)
    z = empty(xp, shape, a.dtype)
    winners = empty(xp, shape, numbers.dtype) if with_winners else None
    for block in _blocks(a, window):
        cells = gather_cells(a[block], window, fill=-np.inf)
        cells.max(axis=0, out=z[block])
        if winners is not None:
            # Much faster than argmax: the earliest equal cell has the highest countdown number.
            equal = xp.equal(cells, z[block], out=empty(xp, cells.shape, bool)).view(np.uint8)
            countdown = xp.multiply(equal, numbers[::-1], out=empty(xp, cells.shape, numbers.dtype))
            winners[block] = window.cells - 1 - countdown.max(axis=0)
    return z, winners


def route_to_winners(delta: Array, winners: Array, window: Window) -> Array:
    """Images that hold each window's δ at its winning cell, summed where a cell won several."""
    xp, numbers = array_module(delta), _cell_numbers(delta, window)
    images = empty(xp, (len(delta), *window.image, delta.shape[3]), delta.dtype)
    for block in _blocks(delta, window):
        shape = (window.cells, *delta[block].shape)
        won = xp.equal(winners[block], numbers, out=empty(xp, shape, bool))
        cells = xp.multiply(won, delta[block], out=empty(xp, shape, delta.dtype))
        scatter_cells(cells, window, images[block])
    return images


def window_sum(a: Array, window: Window) -> Array:
    sums = empty(array_module(a), (len(a), *window.output, a.shape[3]), a.dtype)
    for block in _blocks(a, window):
        gather_cells(a[block], window).sum(axis=0, out=sums[block])
    return sums


def spread_over_windows(delta: Array, window: Window) -> Array:
    """Images that hold each window's δ at all its cells, summed where windows overlap."""
    xp = array_module(delta)
    images = empty(xp, (len(delta), *window.image, delta.shape[3]), delta.dtype)
    for block in _blocks(delta, window):
        cells = xp.broadcast_to(delta[block], (window.cells, *delta[block].shape))
        scatter_cells(cells, window, images[block])
    return images


def _cell_numbers(like: Array, window: Window) -> Array:
    numbers = array_module(like).arange(window.cells, dtype=np.min_scalar_type(window.cells))
    return numbers.reshape(-1, 1, 1, 1, 1)


def _blocks(images: Array, window: Window) -> list[slice]:
    return image_blocks(images, window.cells * window.stops * images.shape[3], BUDGET)
