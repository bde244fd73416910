"""Moving pixels, and hiding them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape, array_module

from .base import Batch, Transform
from .images import as_type, beside, require_fit


class RandomCrop(Transform):
    """Pad every side, then cut out the original size at random: a shift of up to `padding`.

    The border is zeros, or with `mode="reflect"` or `"edge"` comes from the image.
    """

    moves_pixels = True

    def __init__(self, padding: int = 4, mode: str = "constant", p: float = 1.0) -> None:
        super().__init__(p)
        self.padding = checks.whole("padding", padding, least=0)
        self.mode = checks.one_of("mode", mode, ("constant", "reflect", "edge"))

    def check(self, shape: Shape) -> None:
        if self.padding >= min(shape[:2]):
            raise ValueError(
                f"RandomCrop: a padding of {self.padding} could shift the whole image, "
                f"{shape[0]}×{shape[1]}, out of view. The crop is always the size of the image."
            )

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        xp, count, shifts = array_module(images), len(images), 2 * self.padding + 1
        border = (self.padding, self.padding)
        padded = xp.pad(images, ((0, 0), border, border, (0, 0)), mode=self.mode)
        crops = xp.lib.stride_tricks.as_strided(  # a view of every possible crop
            padded,
            (count, shifts, shifts, *images.shape[1:]),
            (*padded.strides[:3], *padded.strides[1:]),
        )
        top, left = beside(images, rng.integers(shifts, size=(2, count)))
        return crops[xp.arange(count), top, left]


class RandomFlip(Transform):
    """A mirror image. The chance lies in `p`, so called directly it always flips."""

    moves_pixels = True

    def __init__(self, direction: str = "horizontal", p: float = 0.5) -> None:
        super().__init__(p)
        self.direction = checks.one_of("direction", direction, ("horizontal", "vertical"))

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        return images[:, :, ::-1] if self.direction == "horizontal" else images[:, ::-1]


class Cutout(Transform):
    """Hide a square whose centre is any pixel, so that it may hang over the edge.

    `fill` is a value or a colour. By default it is the mean colour of the training images (or of
    the images in a direct call), which `Standardize` turns into zero.
    """

    def __init__(
        self, size: int, fill: float | Sequence[float] | None = None, p: float = 1.0
    ) -> None:
        super().__init__(p)
        self.size = checks.whole("size", size)
        self.fill = (
            None if fill is None else [checks.number("fill", v) for v in np.ravel(fill).tolist()]
        )

    def check(self, shape: Shape) -> None:
        require_fit("Cutout", self.size, shape)
        if self.fill is not None and len(self.fill) not in (1, shape[2]):
            raise ValueError(f"fill has {len(self.fill)} values for {shape[2]} channels.")

    def change(self, batch: Batch, rows: Array, rng: np.random.Generator) -> None:
        images = batch.take(rows)
        colour = as_type(np.array(self.fill or batch.mean_color()), images.dtype)
        xp, hidden = array_module(images), random_boxes(images.shape, self.size, self.size, rng)
        batch.put(rows, xp.where(xp.asarray(hidden), xp.asarray(colour), images))


def random_boxes(shape: Shape, heights: Array, widths: Array, rng: np.random.Generator) -> Array:
    """A mask (N, H, W, 1) with a box in each image, centred on any pixel and cut at the edges."""

    def spans(length: int, sides: Array) -> Array:
        starts = rng.integers(length, size=shape[0]) - sides // 2
        places = np.arange(length)
        return (starts[:, None] <= places) & (places < (starts + sides)[:, None])

    return spans(shape[1], heights)[:, :, None, None] & spans(shape[2], widths)[:, None, :, None]
