"""3×3 convolution with a quarter of the multiplications: Winograd's F(4×4, 3×3).

A 4×4 tile of the output comes from a 6×6 tile d of the input and a kernel g by

    Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A

which is 36 products where the definition has 144. Summed over the channels, ⊙ becomes 36 matrix
products. A block of images is held as (H, W, n·C), so that each transform is a matrix product
with long rows too.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from nanonet.backend import Array, ArrayModule, array_module, empty

from .copying import clear, copy_runs, image_blocks, strided
from .windows import Pair, Window

BUDGET = 2**19
POINTS = (0, 0.625, -0.625, 1.5, -1.5)  # these round less than the customary 0, ±1, ±2


class Transforms(NamedTuple):
    A: Array  # (6, 4)
    AT: Array
    BT: Array  # (6, 6)
    GG: Array  # (36, 9): g → G g Gᵀ, flattened


@functools.cache
def _transforms(xp: ArrayModule, dtype: np.dtype[Any]) -> Transforms:
    """A and G evaluate a polynomial at the points and at infinity; B interpolates from there."""

    def evaluate(terms: int) -> Array:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    A, G, BT = evaluate(4), evaluate(3), np.linalg.inv(evaluate(6)).T
    return Transforms(*(xp.asarray(m.copy(), dtype) for m in (A, A.T, BT, np.kron(G, G))))


def correlate(a: Array, w: Array, window: Window) -> Array:
    xp, tiles = array_module(a), tile_counts(window.output)
    t = _transforms(xp, a.dtype)
    kernels = _transform_kernels(t, w.transpose(1, 2, 3, 0))
    z = empty(xp, (len(a), *window.output, len(w)), a.dtype)
    for block in _blocks(a, w, tiles):
        inputs = _to_tiles(t.BT, a[block], window.before, tiles)
        _from_tiles(t.AT, _product(inputs, kernels), tiles, z[block])
    return z


def gradients(
    a: Array, w: Array, delta: Array, window: Window, to_input: bool
) -> tuple[Array, Array]:
    """∂C/∂a is δ correlated with the flipped kernels. ∂C/∂w shares that transform of δ."""
    xp, tiles = array_module(a), tile_counts(window.image)
    t, (filters, *_, channels) = _transforms(xp, a.dtype), w.shape
    flipped = _transform_kernels(t, w[:, ::-1, ::-1].transpose(1, 2, 0, 3)) if to_input else None
    before = (2 - window.before[0], 2 - window.before[1])
    da = empty(xp, a.shape, a.dtype) if to_input else None
    total = None
    for block in _blocks(a, w, tiles):
        errors = _to_tiles(t.BT, delta[block], before, tiles)
        if da is not None:
            _from_tiles(t.AT, _product(errors, flipped), tiles, da[block])
        part = _product(errors.transpose(0, 2, 1), _to_tiles(t.A, a[block], (0, 0), tiles))
        total = part if total is None else xp.add(total, part, out=total)
    assert total is not None
    dw = (t.GG.T @ total.reshape(36, -1)).reshape(3, 3, filters, channels)
    return da, dw[::-1, ::-1].transpose(2, 0, 1, 3)


def tile_counts(size: Pair) -> Pair:
    return -(-size[0] // 4), -(-size[1] // 4)


def _blocks(a: Array, w: Array, tiles: Pair) -> list[slice]:
    count, channels = tiles[0] * tiles[1], max(len(w), w.shape[3])
    return image_blocks(a, 36 * count * channels, BUDGET, least=-(-2 * channels // count))


def _product(left: Array, right: Array) -> Array:
    xp = array_module(left)
    return xp.matmul(left, right, out=empty(xp, (*left.shape[:-1], right.shape[-1]), left.dtype))


def _transform_kernels(t: Transforms, kernels: Array) -> Array:
    """(3, 3, from, to) → (36, from, to)"""
    flat = array_module(kernels).ascontiguousarray(kernels).reshape(9, -1)
    return _product(t.GG, flat).reshape(36, *kernels.shape[2:])


def _to_tiles(matrix: Array, images: Array, before: Pair, tiles: Pair) -> Array:
    """M d Mᵀ for every tile d: (n, H, W, C) → (36, tiles·n, C)."""
    xp, dtype, item = array_module(images), images.dtype, images.itemsize
    (n, height, width, channels), (top, left), (down, across) = images.shape, before, tiles
    side = matrix.shape[1]
    rows, columns, run = 4 * down + side - 4, 4 * across + side - 4, n * channels

    padded = empty(xp, (rows, columns, n, channels), dtype)
    if (rows, columns) != (height, width):
        clear(padded)
    copy_runs(padded[top : top + height, left : left + width], images.transpose(1, 2, 0, 3))

    steps = (columns * run * item, 4 * run * item, run * item, item)
    half = empty(xp, (6, rows, across, run), dtype)
    xp.matmul(
        matrix, strided(padded, (rows, across, side, run), steps), out=half.transpose(1, 2, 0, 3)
    )

    run *= across
    steps = (rows * run * item, 4 * run * item, run * item, item)
    whole = empty(xp, (6, 6, down, run), dtype)
    xp.matmul(matrix, strided(half, (6, down, side, run), steps), out=whole.transpose(1, 2, 0, 3))
    return whole.reshape(36, -1, channels)


def _from_tiles(matrix: Array, products: Array, tiles: Pair, images: Array) -> None:
    """M m Mᵀ for every tile m, written into `images`: (36, tiles·n, C) → (n, H, W, C)."""
    xp, (n, height, width, channels), (down, across) = array_module(images), images.shape, tiles
    run = n * channels
    half = empty(xp, (4, 6, down, across * run), images.dtype)
    source = products.reshape(6, 6, down, across * run)
    xp.matmul(matrix, source.transpose(1, 2, 0, 3), out=half.transpose(1, 2, 0, 3))
    whole = empty(xp, (down, 4, across, 4, run), images.dtype)
    xp.matmul(matrix, half.reshape(4, 6, down, across, run).transpose(2, 0, 3, 1, 4), out=whole)
    whole = whole.reshape(4 * down, 4 * across, n, channels)
    copy_runs(images.transpose(1, 2, 0, 3), whole[:height, :width])
