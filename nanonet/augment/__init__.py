"""Transforms of images: call one directly, or give a list to `fit(augment=...)`."""

from .base import Transform
from .color import ColorJitter
from .combine import Append, Compose, OneOf
from .edges import Sharpen, Sharpness
from .geometry import Cutout, RandomCrop, RandomFlip
from .mixing import AmplitudeMix, CutMix, FMix, Mixer, MixUp
from .pillow import Pillow
from .spectral import GaussianHighPass, GaussianLowPass, HighPass, LowPass

__all__ = [
    "AmplitudeMix",
    "Append",
    "ColorJitter",
    "Compose",
    "CutMix",
    "Cutout",
    "FMix",
    "GaussianHighPass",
    "GaussianLowPass",
    "HighPass",
    "LowPass",
    "MixUp",
    "Mixer",
    "OneOf",
    "Pillow",
    "RandomCrop",
    "RandomFlip",
    "Sharpen",
    "Sharpness",
    "Transform",
]
