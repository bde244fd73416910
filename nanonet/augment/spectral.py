"""Filters that work on an image's two-dimensional Fourier transform, channel by channel.

F[u, v] = Σ_y Σ_x f[y, x] e^(−2πi (u y / H + v x / W))
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape, array_module

from .base import Transform
from .images import as_float, as_type, beside, require_fit

BLOCK = 2**15  # pixels


class SpectralFilter(Transform):
    """Changes the spectrum and inverts it. `output` says how to make that an image again."""

    keeps_low: bool

    def __init__(self, output: str, p: float) -> None:
        super().__init__(p)
        self.output = checks.one_of("output", output, ("magnitude", "real"))

    def mask(self, height: int, width: int) -> Array:
        """The share of each frequency that passes, with zero frequency at (H // 2, W // 2)."""
        low = np.outer(*self._low_gains(height, width))
        return low if self.keeps_low else 1 - low

    def _low_gains(self, height: int, width: int) -> list[Array]:
        """The low-pass mask is the outer product of a column and a row."""
        raise NotImplementedError

    def _filter(self, like: Array) -> Callable[[Array], Array]:
        """A function from planes (N, H, W) of this size and type to their filtered inverse."""
        raise NotImplementedError

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        xp, (count, height, width, channels) = array_module(images), images.shape
        result, filtered = xp.empty_like(images), self._filter(as_float(images[:1, :, :, 0]))
        # On a CPU, a few planes at a time stay in cache and reuse the same memory.
        block = max(BLOCK // (height * width), 1) if xp is np else count
        for first, channel in itertools.product(range(0, count, block), range(channels)):
            part = np.s_[first : first + block, :, :, channel]
            planes = as_float(images[part])
            inverse = filtered(planes)
            if self.output == "magnitude":
                values = xp.abs(inverse)
            else:
                values = inverse.real + (planes - inverse.real).mean(axis=(1, 2), keepdims=True)
            result[part] = as_type(values, images.dtype)
        return result


class BoxFilter(SpectralFilter):
    """Writes `fill` inside or outside a square of side `size` around the zero frequency.

    Only the frequencies in the box need be known. With `rows` and `columns` holding just their
    waves, that part of the transform is two thin matrix products, which are faster than an FFT.
    """

    def __init__(
        self, size: int, fill: float = 0, output: str = "magnitude", p: float = 0.5
    ) -> None:
        super().__init__(output, p)
        self.size, self.fill = checks.whole("size", size), checks.number("fill", fill)

    def check(self, shape: Shape) -> None:
        require_fit(type(self).__name__, self.size, shape)

    def _frequencies(self) -> Array:
        return np.arange(self.size) - self.size // 2

    def _low_gains(self, height: int, width: int) -> list[Array]:
        return [np.isin(np.arange(n) - n // 2, self._frequencies()) * 1.0 for n in (height, width)]

    def _filter(self, like: Array) -> Callable[[Array], Array]:
        xp, (_, height, width) = array_module(like), like.shape
        rows, columns = (
            xp.asarray(
                np.exp(-2j * np.pi * np.outer(self._frequencies(), np.arange(n)) / n),
                np.promote_types(like.dtype, np.complex64),
            )
            for n in (height, width)
        )
        rows_back, columns_back = rows.conj().T / height, columns.conj() / width

        def filtered(planes: Array) -> Array:
            box = rows @ (planes.reshape(-1, width) @ columns.T).reshape(-1, height, self.size)
            # The inverse transform of a spectrum that is F − fill in the box and zero outside it:
            low = (rows_back @ (box - self.fill)).reshape(-1, self.size) @ columns_back
            low = low.reshape(planes.shape)
            if not self.keeps_low:
                return xp.subtract(planes, low, out=low)
            low[:, 0, 0] += self.fill  # the inverse of `fill` at every frequency is a single pixel
            return low

        return filtered


class HighPass(BoxFilter):
    """Replace the central `size` × `size` frequencies by `fill`. Edges remain.

    `output` is the inverse's "magnitude", or its "real" part with the mean colour put back.
    """

    keeps_low = False


class LowPass(BoxFilter):
    """Replace all but the central `size` × `size` frequencies by `fill`. Detail goes.

    `output` is the inverse's "magnitude", or its "real" part with the mean colour put back.
    """

    keeps_low = True


class GaussianFilter(SpectralFilter):
    """A mask e^(−r² / 2 cutoff²), r being cycles across the shorter side. It does not ring."""

    def __init__(self, cutoff: float, output: str = "magnitude", p: float = 0.5) -> None:
        super().__init__(output, p)
        self.cutoff = checks.number("cutoff", cutoff, least=0.1)

    def _low_gains(self, height: int, width: int) -> list[Array]:
        # A bell cut off at the highest frequency would ring a little. The transform of a bell
        # over the pixels cannot: it is an average with positive weights.
        sigma, gains = min(height, width) / (2 * np.pi * self.cutoff), []
        for n in (height, width):
            reach = n * math.ceil(8 * sigma / n)
            bell = np.exp(-0.5 * (np.arange(-reach, reach) / sigma) ** 2).reshape(-1, n).sum(axis=0)
            gains.append(np.fft.fftshift(np.fft.fft(bell / bell.sum()).real))
        return gains

    def _filter(self, like: Array) -> Callable[[Array], Array]:
        fft, size = array_module(like).fft, like.shape[1:]
        mask = beside(like, np.fft.ifftshift(self.mask(*size))[:, : size[1] // 2 + 1])
        return lambda planes: fft.irfft2(fft.rfft2(planes) * mask, s=size)


class GaussianHighPass(GaussianFilter):
    """Fade out the frequencies below about `cutoff` cycles across the shorter side.

    `output` is the inverse's "magnitude", or its "real" part with the mean colour put back.
    """

    keeps_low = False


class GaussianLowPass(GaussianFilter):
    """Fade out the frequencies above about `cutoff` cycles across the shorter side.

    `output` is the inverse's "magnitude", or its "real" part with the mean colour put back.
    """

    keeps_low = True
