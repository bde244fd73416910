"""What every transform is, and the batch that it works on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape, to_host
from nanonet.settings import Configurable

from .images import as_batch, as_type, beside


@dataclass
class Batch:
    """Images (N, H, W, C) that transforms may overwrite. All else about them is on the host."""

    images: Array
    mean_colour: Callable[[], Array]  # of the training set; measured only if it is asked for
    targets: Array = None
    weights: Array = None
    copies: Array = None  # 0 for an original row, k for the k-th copy that `Append` adds
    by_chance: bool = False  # whether each transform's p counts

    @classmethod
    def of(cls, images: Any, targets: Array = None) -> Batch:
        """A copy of images that belong to no training set."""
        given = as_batch(images)
        return cls(given.copy(), lambda: to_host(given).mean((0, 1, 2), np.float64), targets)

    def take(self, rows: Array) -> Array:
        return self.images[beside(self.images, rows)]

    def put(self, rows: Array, values: Array) -> None:
        self.images[beside(self.images, rows)] = as_type(values, self.images.dtype)


class Transform(Configurable):
    """A change to images that keeps their shape and type. A subclass writes `apply`.

    Called on an image or a batch, it always applies. In `fit`, it applies to each training
    sample with probability `p`.
    """

    p = 1.0
    moves_pixels = False  # if so, a target that is itself an image would no longer line up

    def __init__(self, p: float = 1.0) -> None:
        self.p = checks.number("p, a probability,", p, 0, 1)

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        """New values for `images`, (N, H, W, C) in their stored type. Draw only from `rng`.

        The result may be of any numeric type: it is rounded and clipped to that of `images`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method apply(self, images, rng).")

    def check(self, shape: Shape) -> None:
        """Refuse images of this (H, W, C), if they do not suit the settings."""

    def members(self) -> list[Transform]:
        return []

    def walk(self) -> list[Transform]:
        return [self, *(each for member in self.members() for each in member.walk())]

    def change(self, batch: Batch, rows: Array, rng: np.random.Generator) -> None:
        """Transform these `rows` of the batch, in place."""
        images = batch.take(rows)
        values = self.apply(images, rng)
        if getattr(values, "shape", None) != images.shape:
            raise ValueError(
                f"{type(self).__name__} must return images of the shape that it was given, "
                f"{images.shape}; it returned {getattr(values, 'shape', values)}."
            )
        batch.put(rows, values)

    def __call__(self, images: Any, *, seed: int | np.random.Generator | None = None) -> Array:
        """A transformed copy of one image, (H, W) or (H, W, C), or of a batch of them."""
        return self._call(Batch.of(images), seed).images.reshape(np.shape(images))

    def _call(self, batch: Batch, seed: int | np.random.Generator | None) -> Batch:
        for transform in self.walk():
            transform.check(batch.images.shape[1:])
        if len(batch.images):
            self.change(batch, np.arange(len(batch.images)), np.random.default_rng(seed))
        return batch
