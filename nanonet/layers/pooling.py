"""Pooling: one value for each window of each channel. Padding never counts as a value."""

from nanonet import kernels
from nanonet.backend import Array

from .base import Gradients, Layer, Saved
from .run import Run
from .sliding import Size, Sliding, as_images, pair


class Pooling(Sliding):
    """Windows lie side by side unless `stride` says otherwise.

    Rows and columns left over are dropped; `padding="same"` gives them a window too.
    """

    def __init__(self, size: Size, stride: Size | None = None, padding: Size | str = 0) -> None:
        super().__init__(size, size if stride is None else stride, padding)
        if not isinstance(self.padding, str) and any(
            p >= k for p, k in zip(pair(self.padding), pair(self.size), strict=True)
        ):
            raise ValueError(
                f"padding must be less than the window's size, {size}, or some windows would "
                f"hold nothing else; got {padding}."
            )


class MaxPool2D(Pooling):
    """z[y, x] = max_ij a[s y + i, s x + j]. Of equal values, the first wins."""

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        window = self.window(a.shape[1:])
        z, winners = kernels.max_pool(as_images(a), window, run.training or run.keeps_records)
        return z, Saved(winners=winners, shape=a.shape)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        # ∂z/∂a is 1 for the winning cell and 0 for the others, so the winner takes all of δ.
        window = self.window(saved.shape[1:])
        return kernels.route_to_winners(delta, saved.winners, window).reshape(saved.shape), {}


class AvgPool2D(Pooling):
    """z[y, x] = (1/n) Σ_ij a[s y + i, s x + j], over the n cells that lie in the image."""

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        window = self.window(a.shape[1:])
        n = kernels.window_sum(run.xp.ones_like(as_images(a)[:1]), window)
        return kernels.window_sum(as_images(a), window) / n, Saved(n=n, shape=a.shape)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        # ∂z/∂a = 1/n for every cell, so each takes an equal share of δ.
        window = self.window(saved.shape[1:])
        return kernels.spread_over_windows(delta / saved.n, window).reshape(saved.shape), {}


class GlobalAvgPool2D(Layer):
    """z[c] = (1/HW) Σ_yx a[y, x, c]: an image becomes a vector."""

    batching = "rows"

    def forward(self, a: Array, run: Run) -> tuple[Array, Saved]:
        if a.ndim not in (3, 4):
            raise ValueError("it needs images, (H, W, C) or (H, W).")
        return as_images(a).mean(axis=(1, 2)), Saved(shape=a.shape)

    def backward(self, saved: Saved, delta: Array, run: Run) -> tuple[Array, Gradients]:
        count, height, width, *_ = saved.shape
        share = delta[:, None] / (height * width)  # each pixel takes the same
        spread = run.xp.broadcast_to(share, (count, height * width, delta.shape[1]))
        return spread.copy().reshape(saved.shape), {}
