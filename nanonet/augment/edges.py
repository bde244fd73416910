"""Sharpening with 3×3 kernels. On uint8 these equal Pillow 13.1's to the bit."""

from __future__ import annotations

import numpy as np

from nanonet import checks
from nanonet.backend import Array

from .base import Transform
from .images import as_float, color_channels


class Sharpen(Transform):
    """Pillow's `ImageFilter.SHARPEN`."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__(p)

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        return filter_3x3(images, centre=32, neighbour=-2)


class Sharpness(Transform):
    """Pillow's `ImageEnhance.Sharpness`: 0 blurs, 1 changes nothing, and more sharpens."""

    def __init__(self, factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.factor = checks.number("factor", factor)

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        smooth, colours = filter_3x3(images, centre=5, neighbour=1), color_channels(images)
        smooth[..., colours:] = images[..., colours:]  # alpha stays
        detail = as_float(images, copy=True)
        detail -= smooth
        if images.dtype.kind == "f":
            return images + (self.factor - 1) * detail
        detail *= self.factor
        detail += smooth
        detail += 0.5  # Pillow rounds halves up, where NumPy would round them to even
        return detail.clip(0, np.iinfo(images.dtype).max, out=detail).astype(images.dtype)


def filter_3x3(images: Array, centre: int, neighbour: int) -> Array:
    """The weighted mean of each pixel and its eight neighbours. The border is copied."""
    result, (_, height, width, channels) = images.copy(), images.shape
    if min(height, width) < 3:
        return result
    whole = images.dtype.kind == "u"
    x = (images.astype(f"i{2 * images.itemsize}") if whole else as_float(images)).ravel()
    # In the batch as one long vector, neighbours are a pixel or a row away. Sums that run over an
    # edge land on the border, which is put back below.
    pixel, row, divisor = channels, width * channels, centre + 8 * neighbour
    inner = slice(row + pixel, -row - pixel)
    across = x[: -2 * pixel] + x[pixel:-pixel] + x[2 * pixel :]
    total = across[: -2 * row] + across[row:-row] + across[2 * row :]
    total *= neighbour
    total += (centre - neighbour) * x[inner]
    if whole:
        total += divisor // 2
        total //= divisor
        total.clip(0, np.iinfo(images.dtype).max, out=total)
    else:
        total /= divisor
    result.ravel()[inner] = total
    result[:, :: height - 1] = images[:, :: height - 1]
    result[:, :, :: width - 1] = images[:, :, :: width - 1]
    return result
