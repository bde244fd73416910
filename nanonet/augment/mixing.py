"""Transforms that bring in a partner: another image of the same batch.

A batch of one has no partner, and is left as it is.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape, array_module, to_host

from .base import Batch, Seed, Transform
from .geometry import random_boxes
from .images import as_float, beside, per_image


class Paired(Transform):
    """Draws a partner for each row. A subclass writes `pair`."""

    def pair(self, batch: Batch, rows: Array, partners: Array, rng: np.random.Generator) -> None:
        """Change these `rows` of the batch in place, each by its partner."""
        raise NotImplementedError

    def change(self, batch: Batch, rows: Array, rng: np.random.Generator) -> None:
        if (count := len(batch.images)) > 1:
            self.pair(batch, rows, (rows + rng.integers(1, count, size=len(rows))) % count, rng)


class Mixer(Paired):
    """x = m ⊙ x₁ + (1 − m) ⊙ x₂ and y = λ y₁ + (1 − λ) y₂, where λ is the mean of the mask m.

    A subclass writes `mask`. The share that it should aim for is drawn from Beta(alpha, alpha).
    """

    def __init__(self, alpha: float = 1.0, p: float = 0.5) -> None:
        super().__init__(p)
        self.alpha = checks.positive("alpha", alpha)

    def mask(self, shape: Shape, shares: Array, rng: np.random.Generator) -> Array:
        """How much of each pixel stays, from 0 to 1: (N, H, W, 1) or (N, 1, 1, 1), on the host.

        `shape` is the batch's, and `shares` has the mean to aim for in each image.
        """
        raise NotImplementedError(f"{type(self).__name__} needs mask(self, shape, shares, rng).")

    def mix(self, images: Any, targets: Any, *, seed: Seed = None) -> tuple[Array, Array]:
        """Mixed copies of a batch and of its targets, which are a row each: one-hot for classes."""
        batch = Batch.of(images, to_host(targets).astype(np.float64))
        if batch.targets.ndim != 2 or len(batch.targets) != len(batch.images):
            raise ValueError(
                f"targets must have a row for each of the {len(batch.images)} images, one-hot for "
                f"classes; got shape {batch.targets.shape}."
            )
        return self._call(batch, seed).images.reshape(np.shape(images)), batch.targets

    def pair(self, batch: Batch, rows: Array, partners: Array, rng: np.random.Generator) -> None:
        own, other = batch.take(rows), batch.take(partners)
        mask = self.mask(own.shape, rng.beta(self.alpha, self.alpha, len(rows)), rng)
        self._check_mask(mask, own.shape)
        m = beside(own, mask)
        if mask.dtype == bool:
            batch.put(rows, array_module(own).where(m, own, other))
        else:
            batch.put(rows, m * own + (1 - m) * other)
        if batch.targets is not None:
            _mix_targets(batch, rows, partners, mask.mean(axis=(1, 2, 3)))

    def _check_mask(self, mask: Array, shape: Shape) -> None:
        name, given = type(self).__name__, np.shape(mask)
        fits = len(given) == 4 and all(n in (1, side) for n, side in zip(given, shape, strict=True))
        if not fits or given[0] != shape[0]:
            raise ValueError(f"{name}'s mask must have shape {(*shape[:3], 1)}; got {given}.")
        if not 0 <= mask.min() <= mask.max() <= 1:
            raise ValueError(f"{name}'s mask must hold shares from 0 to 1.")


def _mix_targets(batch: Batch, rows: Array, partners: Array, share: Array) -> None:
    if batch.weights is not None:
        # λ w₁ C(y₁) + (1 − λ) w₂ C(y₂) as one weight and one target, so that the label of a row
        # of weight 0 teaches nothing, even as a partner.
        own = share * batch.weights[rows]
        batch.weights[rows] = total = own + (1 - share) * batch.weights[partners]
        share = np.divide(own, total, out=share, where=total > 0)
    share = share.reshape(-1, *[1] * (batch.targets.ndim - 1))
    batch.targets[rows] = share * batch.targets[rows] + (1 - share) * batch.targets[partners]


class MixUp(Mixer):
    """Blend two whole images (Zhang and others, 2018)."""

    def __init__(self, alpha: float = 1.0, p: float = 1.0) -> None:
        super().__init__(alpha, p)

    def mask(self, shape: Shape, shares: Array, rng: np.random.Generator) -> Array:
        return shares.reshape(-1, 1, 1, 1)


class CutMix(Mixer):
    """Paste a box from the partner (Yun and others, 2019). λ counts what was really pasted."""

    moves_pixels = True

    def mask(self, shape: Shape, shares: Array, rng: np.random.Generator) -> Array:
        heights, widths = (np.rint(side * np.sqrt(1 - shares)) for side in shape[1:3])
        return ~random_boxes(shape, heights, widths, rng)


class FMix(Mixer):
    """Keep the image where smooth noise, with a 1 / f^decay spectrum, is brightest (2020)."""

    moves_pixels = True

    def __init__(self, alpha: float = 1.0, decay: float = 3.0, p: float = 0.5) -> None:
        super().__init__(alpha, p)
        self.decay = checks.number("decay", decay, least=0)

    def mask(self, shape: Shape, shares: Array, rng: np.random.Generator) -> Array:
        count, height, width, _ = shape
        f = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) * max(height, width)
        real, imaginary = rng.standard_normal((2, count, *f.shape))
        spectrum = (real + 1j * imaginary) * np.maximum(f, 1) ** -self.decay
        noise = np.fft.irfft2(spectrum, s=(height, width)).reshape(count, -1)
        mask = np.empty(noise.shape, bool)
        brightest = np.arange(height * width) < np.rint(shares * height * width)[:, None]
        np.put_along_axis(mask, np.argsort(-noise), brightest, axis=1)
        return mask.reshape(count, height, width, 1)


class AmplitudeMix(Paired):
    """Keep each frequency's phase, and move its amplitude toward the partner's (FACT, 2021).

    The partner's share is uniform from 0 to `strength`. Shapes lie in the phase, so labels stay.
    """

    def __init__(self, strength: float = 1.0, p: float = 0.5) -> None:
        super().__init__(p)
        self.strength = checks.number("strength", strength, 0, 1)

    def pair(self, batch: Batch, rows: Array, partners: Array, rng: np.random.Generator) -> None:
        xp, images = array_module(batch.images), as_float(batch.take(rows))
        own = xp.fft.rfft2(images, axes=(1, 2))
        other = xp.fft.rfft2(as_float(batch.take(partners)), axes=(1, 2))
        share = per_image(images, rng.uniform(0, self.strength, len(rows)))
        change = share * (xp.abs(other) - xp.abs(own)) * xp.exp(1j * xp.angle(own))
        batch.put(rows, images + xp.fft.irfft2(change, s=images.shape[1:3], axes=(1, 2)))
