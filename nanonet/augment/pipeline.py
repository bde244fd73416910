"""The list given to `fit`, bound to a training set."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nanonet.backend import Array

from .base import Batch
from .combine import Append, Compose, Transforms, as_list
from .images import image_shape


class Pipeline:
    """Checks at once that the transforms suit `images`, a batch like those to come."""

    def __init__(
        self, transforms: Transforms, images: Array, mean_color: Callable[[], Array]
    ) -> None:
        self.chain = Compose(as_list(transforms, "augment"))
        self.shape, self.mean_color = image_shape(images), mean_color
        for transform in self.chain.walk():
            transform.check(self.shape)
        appends = [each for each in self.chain.walk() if isinstance(each, Append)]
        if len(appends) > 1 or (appends and appends[0] not in self.chain.transforms):
            raise ValueError("Append may stand once in augment, and not inside another transform.")
        self.copies = len(appends[0].transforms) if appends else 0

    def __call__(
        self,
        images: Array,
        copies: Array,
        rng: np.random.Generator,
        targets: Array = None,
        weights: Array = None,
    ) -> Array:
        """The augmented images. Overwrites `images`, and mixes `targets` and `weights` in place.

        `copies` tells for each row which of `Append`'s copies it is, or 0 for an original.
        """
        pictures = images.reshape(len(images), *self.shape)
        batch = Batch(pictures, self.mean_color, targets, weights, copies, by_chance=True)
        self.chain.change(batch, np.arange(len(images)), rng)
        return batch.images.reshape(images.shape)
