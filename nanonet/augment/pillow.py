"""Any Pillow filter or function as a transform."""

from __future__ import annotations

from typing import Any

import numpy as np

from nanonet.backend import Array, array_module, to_host

from .base import Transform


class Pillow(Transform):
    """`operation` is an `ImageFilter`, or a function from one Pillow image to another.

    It runs on the host, an image at a time. Pillow has colour only in 8 bits, so other images go
    to it a channel at a time, in mode "I;16" or "F". Its own random draws are not seeded.
    """

    def __init__(self, operation: Any, p: float = 0.5) -> None:
        super().__init__(p)
        if not (callable(operation) or hasattr(operation, "filter")):
            raise TypeError(f"operation must be a Pillow filter or a function; got {operation!r}.")
        self.operation = operation

    def settings(self) -> dict[str, Any]:
        operation = self.operation
        if hasattr(operation, "filter") and not isinstance(operation, type):
            operation = [type(operation), vars(operation)]
        return {"operation": operation, "p": self.p}

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        host = to_host(images).astype(np.float32 if images.dtype.kind == "f" else images.dtype)
        in_colour = host.dtype == np.uint8 and 2 <= host.shape[3] <= 4
        for image in host:
            for picture in [image] if in_colour else image.transpose(2, 0, 1):
                picture[...] = self._run(picture)
        return array_module(images).asarray(host)

    def _run(self, picture: Array) -> Array:
        from PIL import Image

        given, operation = Image.fromarray(picture), self.operation
        try:
            made = given.filter(operation) if hasattr(operation, "filter") else operation(given)
        except (ValueError, OSError) as error:
            error.add_note(f"{self!r} was given an image of mode {given.mode}.")
            raise
        if not isinstance(made, Image.Image) or made.size != given.size:
            raise ValueError(f"{self!r} must return an image of size {given.size}; got {made!r}.")
        return np.asarray(made.convert(given.mode))
