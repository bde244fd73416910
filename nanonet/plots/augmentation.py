"""Pictures of what transforms do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nanonet import checks
from nanonet.augment.base import Batch
from nanonet.augment.combine import Transforms
from nanonet.augment.images import as_batch, color_channels
from nanonet.augment.pipeline import Pipeline
from nanonet.augment.spectral import SpectralFilter
from nanonet.backend import Array, to_host

from .figures import Destination, finish, panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def spectrum(image: Any, transform: SpectralFilter, path: Destination = None) -> Figure:
    """An image, its shifted log spectrum, the filter's mask and the result, side by side."""
    checks.instance("transform", transform, SpectralFilter, "HighPass(2)")
    batch = as_batch(to_host(image))
    if len(batch) != 1:
        raise ValueError(f"spectrum shows one image, but was given {len(batch)}.")
    result, (height, width) = transform(batch), batch.shape[1:3]
    colours = batch[0, :, :, : color_channels(batch)].astype(np.float64)
    amplitude = np.abs(np.fft.fftshift(np.fft.fft2(colours, axes=(0, 1)), (0, 1))).mean(axis=2)
    left, top = -(width // 2) - 0.5, -(height // 2) - 0.5
    frequencies = (left, left + width, top + height, top)

    figure, axes = panels(path, 4, size=(2.7, 3.3))
    _show(axes[0], batch[0], batch)
    axes[1].imshow(np.log1p(amplitude), cmap="magma", extent=frequencies)
    axes[2].imshow(transform.mask(height, width), cmap="gray", vmin=0, vmax=1, extent=frequencies)
    _show(axes[3], result[0], batch)
    titles = "image", "log(1 + amplitude)", "mask (white passes)", repr(transform)
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, fontsize=9)
    for panel in axes[1:3]:
        panel.set_xlabel("cycles across the image", fontsize=8)
        panel.tick_params(labelsize=8)
    return finish(figure, path)


def contact_sheet(
    images: Any, augment: Transforms, path: Destination = None, draws: int = 5, seed: int = 0
) -> Figure:
    """The first 8 images in a row, and below them `draws` rows of what `fit` might train on.

    With `Append`, the rows take the original and each of its copies in turn.
    """
    batch = Batch.of(as_batch(to_host(images))[:8])
    originals, rng = batch.images, np.random.default_rng(seed)
    pipeline, count = Pipeline(augment, originals, batch.mean_color), len(originals)
    rows = [originals] + [
        pipeline(originals.copy(), np.full(count, draw % (1 + pipeline.copies)), rng)
        for draw in range(checks.whole("draws", draws))
    ]
    figure, axes = panels(path, count, len(rows), size=(1.1, 1.05))
    for panel, image in zip(axes, np.concatenate(rows), strict=True):
        _show(panel, image, originals)
    for number, panel in enumerate(axes[::count]):
        panel.set_ylabel(f"draw {number}" if number else "original", fontsize=9)
    return finish(figure, path)


def _show(panel: Any, image: Array, originals: Array) -> None:
    """Draw on the scale of the originals, so that a change of brightness shows as one."""
    low = min(float(originals.min()), 0)
    high = 255 if originals.dtype == np.uint8 else max(float(originals.max()), 1)
    scaled = ((image.astype(np.float64) - low) / (high - low)).clip(0, 1)
    colours = scaled[..., : color_channels(scaled)]
    shown = colours if colours.shape[2] == 3 else colours.mean(axis=2)
    panel.imshow(shown, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    panel.set(xticks=[], yticks=[])
