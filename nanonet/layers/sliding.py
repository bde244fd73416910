"""What convolution and pooling share: a window that slides over an image."""

from collections.abc import Sequence
from typing import TypeAlias

from nanonet import checks, kernels
from nanonet.backend import Array, Shape

from .base import Layer

Size: TypeAlias = int | tuple[int, int]  # one number, or (vertical, horizontal)


class Sliding(Layer):
    batching = "rows"
    dilation: Size = 1

    def __init__(self, size: Size, stride: Size, padding: Size | str) -> None:
        self.size, self.stride = check_size("size", size), check_size("stride", stride)
        self.padding: Size | str
        if isinstance(padding, str):
            self.padding = checks.one_of("padding, unless a number,", padding, ("same", "valid"))
        else:
            self.padding = check_size("padding", padding, least=0)

    def window(self, shape: Shape) -> kernels.Window:
        """Where the window stops on an image of `shape`."""
        if len(shape) not in (2, 3):
            raise ValueError("it needs images, (H, W, C) or (H, W).")
        padding = self.padding if isinstance(self.padding, str) else pair(self.padding)
        sizes = pair(self.size), pair(self.stride)
        try:
            return kernels.window((shape[0], shape[1]), *sizes, padding, pair(self.dilation))
        except ValueError as error:
            raise ValueError(f"{error} Images are (N, H, W, C).") from None


def refuse_channels_first(layers: Sequence[Layer], shape: Shape) -> None:
    """A padded network would take (3, 32, 32) as 3 rows of 32 channels, and quietly learn less."""
    first = next((layer for layer in layers if isinstance(layer, Sliding)), None)
    suspect = len(shape) == 3 and shape[0] in (1, 3) and min(shape[1:]) >= 8
    if first and suspect and first.input_shape == shape and pair(first.size)[0] > 1:
        raise ValueError(
            f"{first.title} takes images as (H, W, C), but these have shape {shape}. For "
            f"{(*shape[1:], shape[0])}, pass x.transpose(0, 2, 3, 1). If they really are so "
            f"flat, give the model input_shape={shape}."
        )


def check_size(name: str, value: object, least: int = 1) -> Size:
    if isinstance(value, Sequence) and len(value) == 2:
        return checks.whole(name, value[0], least), checks.whole(name, value[1], least)
    return checks.whole(f"{name}, unless a pair,", value, least)


def pair(size: Size) -> kernels.Pair:
    return size if isinstance(size, tuple) else (size, size)


def as_images(a: Array) -> Array:
    """(N, H, W) is one channel."""
    return a[..., None] if a.ndim == 3 else a
