"""What every transform is, and the batch that it works on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape, array_module, to_host
from nanonet.settings import Configurable, is_built_in

from .images import as_batch, as_type, beside

Seed: TypeAlias = "int | np.random.Generator | None"


@dataclass
class Batch:
    """Images (N, H, W, C) that transforms may overwrite. All else about them is on the host."""

    images: Array
    mean_color: Callable[[], Array]  # of the training set; measured only if it is asked for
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
        """A copy of these rows."""
        return self.images[beside(self.images, rows)]

    def put(self, rows: Array, values: Array) -> None:
        """Overwrite these rows, rounding and clipping the values to the images' type."""
        self.images[beside(self.images, rows)] = as_type(values, self.images.dtype)


class Transform(Configurable):
    """A change to images that keeps their shape and type. A subclass writes `apply`.

    Called on an image or a batch, it always applies. In `fit`, it applies to each training
    sample with probability `p`.

    Attributes:
        p: That probability. If none is given, it is the class's, by default 1.
        moves_pixels: Set it if a target that is itself an image would no longer line up.
    """

    p = 1.0
    moves_pixels = False

    def __init__(self, p: float | None = None) -> None:
        self.p = checks.number("p, a probability,", self.p if p is None else p, 0, 1)

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        """New values for `images`, (N, H, W, C) in their stored type. Draw only from `rng`.

        The result may be of any real type: it is rounded and clipped to that of `images`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method apply(self, images, rng).")

    def check(self, shape: Shape) -> None:
        """Refuse images of this (H, W, C), if they do not suit the settings."""

    def members(self) -> list[Transform]:
        """The transforms that this one is made of."""
        return []

    def walk(self) -> list[Transform]:
        """This transform and all those inside it, at any depth."""
        return [self, *(each for member in self.members() for each in member.walk())]

    def change(self, batch: Batch, rows: Array, rng: np.random.Generator) -> None:
        """Transform these `rows` of the batch, in place."""
        images = batch.take(rows)
        values = self.apply(images, rng)
        if not is_built_in(type(self)):
            self._check_result(values, images.shape)
        batch.put(rows, values)

    def _check_result(self, values: Array, shape: Shape) -> None:
        """Casting to the images' type would hide these faults: a NaN would become a black pixel."""
        name = type(self).__name__
        if getattr(values, "shape", None) != shape:
            raise ValueError(
                f"{name} must return images of the shape that it was given, {shape}; "
                f"it returned {getattr(values, 'shape', values)}."
            )
        if values.dtype.kind == "c":
            raise ValueError(f"{name} returned complex numbers. Return their .real, or their abs.")
        if values.dtype.kind == "f" and not array_module(values).isfinite(values).all():
            raise ValueError(f"{name} returned a NaN or an infinity.")

    def __call__(self, images: Any, *, seed: Seed = None) -> Array:
        """A transformed copy of one image, (H, W) or (H, W, C), or of a batch of them."""
        return self._call(Batch.of(images), seed).images.reshape(np.shape(images))

    def _call(self, batch: Batch, seed: Seed) -> Batch:
        for transform in self.walk():
            transform.check(batch.images.shape[1:])
        if len(batch.images):
            self.change(batch, np.arange(len(batch.images)), np.random.default_rng(seed))
        return batch
