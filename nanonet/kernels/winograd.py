"""3×3 convolution with a quarter of the multiplications: Winograd's F(4×4, 3×3).

A 4×4 tile of the output comes from a 6×6 tile d of the input and a kernel g by

    Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A

which is 36 products where the definition has 144. Summed over the channels, ⊙ becomes 36 matrix
products. A block of images is held with the samples next to the channels, so that each transform is
a matrix product with long rows too.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nanonet.backend import Array, ArrayModule, array_module, empty

from .copying import clear, contiguous, copy_runs, image_blocks, strided
from .windows import Pair, Window

BUDGET = 2**19
POINTS = (0, 0.625, -0.625, 1.5, -1.5)  # these round less than the customary 0, ±1, ±2


class Transforms(NamedTuple):
    A: Array  # (6, 4)
    B: Array  # (6, 6)
    GG: Array  # (36, 9): g → G g Gᵀ, flattened


@functools.cache
def _transforms(xp: ArrayModule, dtype: np.dtype[Any]) -> Transforms:
    """A and G evaluate a polynomial at the points and at infinity; B interpolates from there."""

    def evaluate(terms: int) -> Array:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    A, G, B = evaluate(4), evaluate(3), np.linalg.inv(evaluate(6))
    return Transforms(*(xp.asarray(m.copy(), dtype) for m in (A, B, np.kron(G, G))))


def correlate(a: Array, w: Array, window: Window) -> Array:
    xp, tiles = array_module(a), tile_counts(window.output)
    t = _transforms(xp, a.dtype)
    kernels = _transform_kernels(t, w.transpose(1, 2, 3, 0))
    z = empty(xp, (len(a), *window.output, len(w)), a.dtype)
    for block in _blocks(a, w, tiles):
        inputs = _to_tiles(t.B.T, a[block], window.before, tiles)
        _from_tiles(t.A.T, _product(inputs, kernels), (0, 0), tiles, z[block])
    return z


def gradients(
    a: Array, w: Array, delta: Array, window: Window, to_input: bool
) -> tuple[Array, Array]:
    """Both gradients share one transform of δ.

    Where the output has fewer tiles than the image, this is `correlate` transposed. Otherwise it is
    δ correlated with the flipped kernels, whose tiles of ∂C/∂a need no adding up.
    """
    xp, (filters, *_, channels) = array_module(a), w.shape
    t, tiles = _transforms(xp, a.dtype), tile_counts(window.output)
    way, for_delta, for_a, above_delta, above_a = 1, t.A, t.B.T, (0, 0), window.before
    if tile_counts(window.image) <= tiles:
        way, for_delta, for_a, above_a = -1, t.B.T, t.A, (0, 0)
        tiles, above_delta = tile_counts(window.image), (2 - window.before[0], 2 - window.before[1])
    kernels = _transform_kernels(t, w[:, ::way, ::way].transpose(1, 2, 0, 3)) if to_input else None
    da = empty(xp, a.shape, a.dtype) if to_input else None
    total = None
    for block in _blocks(a, w, tiles):
        errors = _to_tiles(for_delta, delta[block], above_delta, tiles)
        if da is not None:
            _from_tiles(for_a.T, _product(errors, kernels), above_a, tiles, da[block])
        part = _product(errors.transpose(0, 2, 1), _to_tiles(for_a, a[block], above_a, tiles))
        total = part if total is None else xp.add(total, part, out=total)
    assert total is not None
    dw = _product(t.GG.T, total.reshape(36, -1)).reshape(3, 3, filters, channels)
    return da, dw[::way, ::way].transpose(2, 0, 1, 3)


def tile_counts(size: Pair) -> Pair:
    return -(-size[0] // 4), -(-size[1] // 4)


def _blocks(a: Array, w: Array, tiles: Pair) -> list[slice]:
    count, channels = tiles[0] * tiles[1], max(len(w), w.shape[3])
    return image_blocks(a, 36 * count * channels, BUDGET, least=-(-2 * channels // count))


def _product(left: Array, right: Array) -> Array:
    xp = array_module(left)
    shape = (*right.shape[:-2], left.shape[-2], right.shape[-1])
    return xp.matmul(left, right, out=empty(xp, shape, left.dtype))


def _transform_kernels(t: Transforms, kernels: Array) -> Array:
    """(3, 3, from, to) → (36, from, to)"""
    flat = contiguous(kernels).reshape(9, -1)
    return _product(t.GG, flat).reshape(36, *kernels.shape[2:])


def _to_tiles(matrix: Array, images: Array, before: Pair, tiles: Pair) -> Array:
    """M d Mᵀ for every tile d: (n, H, W, C) → (36, tiles·n, C)."""
    xp, (n, _, _, channels), (down, across) = array_module(images), images.shape, tiles
    side = matrix.shape[1]
    rows, run = 4 * down + side - 4, across * n * channels
    columns = empty(xp, (side, rows, across, n, channels), images.dtype)
    if side > 4 or images.shape[1:3] != (4 * down, 4 * across):
        clear(columns)
    for cells, pixels in _matching(columns, images, before):
        copy_runs(cells, pixels)
    half = _product(matrix, columns.reshape(side, -1))
    steps = tuple(each * half.itemsize for each in (rows * run, 4 * run, run, 1))
    whole = empty(xp, (6, 6, down, run), images.dtype)
    xp.matmul(matrix, strided(half, (6, down, side, run), steps), out=whole.transpose(1, 2, 0, 3))
    return whole.reshape(36, -1, channels)


def _from_tiles(matrix: Array, products: Array, before: Pair, tiles: Pair, images: Array) -> None:
    """The transpose of `_to_tiles`: M m Mᵀ for every tile m, added up in `images`."""
    xp, (n, _, _, channels), (down, across) = array_module(images), images.shape, tiles
    side = len(matrix)
    half = _product(matrix, products.reshape(6, 6, down, -1).transpose(1, 2, 0, 3))
    if side > 4:  # the last two rows of a tile are the first two of the one below
        apart, half = half, clear(empty(xp, (6, down + 1, 4, half.shape[3]), half.dtype))
        half[:, :-1] = apart[:, :, :4]
        xp.add(half[:, 1:, :2], apart[:, :, 4:], out=half[:, 1:, :2])
        clear(images)
    columns = _product(matrix, half.reshape(6, -1)).reshape(side, -1, across, n, channels)
    for j, (cells, pixels) in enumerate(_matching(columns, images, before)):
        if j < 4:
            copy_runs(pixels, cells)
        else:
            pixels += cells


def _matching(columns: Array, images: Array, before: Pair) -> Iterator[tuple[Array, Array]]:
    """For each j, the part of `columns[j]` that lies inside the images, and those pixels.

    `columns[j, y, x]` is row y of the padded images, at column j of the tile x across.
    """
    (top, left), across = before, columns.shape[2]
    images = images.transpose(1, 2, 0, 3)[: columns.shape[1] - top]
    for j in range(len(columns)):
        first = int(j < left)
        pixels = images[:, 4 * first + j - left :: 4][:, : across - first]
        yield columns[j, top : top + len(pixels), first : first + pixels.shape[1]], pixels
