"""Changes of light and colour."""

from __future__ import annotations

import numpy as np

from nanonet import checks
from nanonet.backend import Array

from .base import Transform
from .images import as_float, beside, color_channels, per_image

LUMA = np.array([0.299, 0.587, 0.114])  # how bright red, green and blue look
CROSS_GREY = np.cross(np.eye(3), np.ones(3) / np.sqrt(3))


class ColorJitter(Transform):
    """Random changes of brightness, contrast, saturation and hue.

    The first three are scaled, each by a factor within 1 ± its setting. The colours turn about the
    grey axis by up to `hue` of a full turn. Every step is linear, so floats may have any range.
    Saturation and hue need red, green and blue.
    """

    def __init__(
        self,
        brightness: float = 0.2,
        contrast: float = 0.2,
        saturation: float = 0.2,
        hue: float = 0.0,
        p: float = 1.0,
    ) -> None:
        super().__init__(p)
        self.brightness = checks.number("brightness", brightness, 0, 1)
        self.contrast = checks.number("contrast", contrast, 0, 1)
        self.saturation = checks.number("saturation", saturation, 0, 1)
        self.hue = checks.number("hue", hue, 0, 0.5)

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        count, colours = len(images), color_channels(images)
        b, c, s, turn = rng.uniform(-1, 1, (4, count, 1, 1))
        b, c, s = 1 + self.brightness * b, 1 + self.contrast * c, 1 + self.saturation * s
        luma, matrix = np.full(colours, 1 / colours), np.eye(colours)
        if colours == 3:
            angle, luma = 2 * np.pi * self.hue * turn, LUMA
            rotation = np.cos(angle) * matrix + np.sin(angle) * CROSS_GREY + (1 - np.cos(angle)) / 3
            matrix = (s * matrix + (1 - s) * luma[:, None]) @ rotation
        result = as_float(images, copy=True)
        pixels = result[..., :colours].reshape(count, -1, colours)
        grey = (pixels @ beside(images, luma[:, None])).mean(axis=(1, 2)).reshape(-1, 1, 1, 1)
        changed = (pixels @ beside(images, b * c * matrix)).reshape(*images.shape[:3], colours)
        result[..., :colours] = changed + per_image(images, b * (1 - c)) * grey
        return result
