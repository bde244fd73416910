"""Shortcuts, along which an error reaches the early layers of a deep network undiminished."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from nanonet import checks, kernels
from nanonet.backend import Array, Shape

from .base import Gradients, Layer, Saved, channels_of, join
from .pooling import AvgPool2D
from .run import Run
from .sequential import Sequential
from .sliding import as_images


class Residual(Layer):
    """z = layers(a) + shortcut(a)

    The shortcut is the identity, any layers, or "pad": the input, average-pooled if `layers`
    shrink the image, with channels of zeros added if they widen it.
    """

    batching = "rows"

    def __init__(
        self, layers: Iterable[Layer] | Layer, shortcut: Iterable[Layer] | Layer | str | None = None
    ) -> None:
        self._pads = isinstance(shortcut, str) and bool(
            checks.one_of("shortcut", shortcut, ["pad"])
        )
        self.layers = Sequential(layers)
        self.shortcut = Sequential(
            [] if shortcut is None or isinstance(shortcut, str) else shortcut
        )

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        branch, saved_branch = self.layers.forward(a, run)
        skipped, saved_shortcut = self.shortcut.forward(a, run)
        return kernels.add(branch, skipped), Saved(branch=saved_branch, shortcut=saved_shortcut)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        # A sum hands its δ to both terms. Both were made from a, so their errors add up.
        by_branch, branch = self.layers.backward(saved.branch, delta, run)
        by_shortcut, shortcut = self.shortcut.backward(saved.shortcut, delta, run)
        gradients = {f"layers.{name}": value for name, value in branch.items()}
        gradients |= {f"shortcut.{name}": value for name, value in shortcut.items()}
        return kernels.add(by_branch, by_shortcut) if run.needs_input_gradient else None, gradients

    def build(self, shape: Shape, rng: np.random.Generator) -> Shape:
        output = self.layers.build(shape, rng)
        if self._pads:
            self.shortcut, self._pads = Sequential(_padding_layers(shape, output)), False
            for path, layer in self.shortcut.walk(join(self.path, "shortcut")):
                layer.path = path
        if (skipped := self.shortcut.build(shape, rng)) != output:
            raise ValueError(
                f"Layer {self.path}, Residual, cannot add shape {output} from its layers to shape "
                f'{skipped} from its shortcut. Use shortcut="pad", or layers that give the former.'
            )
        self.input_shape, self.output_shape = shape, output
        return output

    def __repr__(self) -> str:
        shortcut = "pad" if self._pads else self.shortcut.layers
        return f"Residual({self.layers.layers!r}{f', shortcut={shortcut!r}' if shortcut else ''})"


class PadChannels(Layer):
    """Adds zeros to the end of the last axis, to make it `channels` long."""

    batching = "rows"

    def __init__(self, channels: int) -> None:
        self.channels = checks.whole("channels", channels)

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        if channels_of(a.shape[1:]) > self.channels:
            raise ValueError("it can add channels, but not drop them.")
        return kernels.with_channels(as_images(a), self.channels), Saved(shape=a.shape)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        kept = kernels.with_channels(delta, channels_of(saved.shape[1:]))  # the zeros are constants
        return kept.reshape(saved.shape), {}


def _padding_layers(shape: Shape, output: Shape) -> list[Layer]:
    layers: list[Layer] = []
    if len(shape) > 1 and len(output) == 3 and shape[:2] != output[:2]:
        down, across = (-(-old // new) for old, new in zip(shape[:2], output[:2], strict=True))
        layers.append(AvgPool2D(down if down == across else (down, across), padding="same"))
    if output[-1] > channels_of(shape) or len(output) > len(shape):
        layers.append(PadChannels(output[-1]))
    return layers
