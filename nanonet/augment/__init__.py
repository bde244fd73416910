"""Transforms of images: call one directly, or give a list to `fit(augment=...)`."""

from .base import Transform
from .combine import Append, Compose, OneOf
from .geometry import Cutout, RandomCrop, RandomFlip

__all__ = ["Append", "Compose", "Cutout", "OneOf", "RandomCrop", "RandomFlip", "Transform"]
