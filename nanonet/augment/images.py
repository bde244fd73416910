"""What counts as an image, and arithmetic that respects its type."""

from typing import Any

import numpy as np

from nanonet.backend import Array, Shape, adopt, array_module


def as_batch(images: Any) -> Array:
    """One image or several as (N, H, W, C). Of three axes, a last of up to 4 is the channels."""
    images = adopt(images)
    array = array_module(images).asarray(images)
    one_image = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    batch = array[None] if one_image else array
    shape = image_shape(batch)
    return batch.reshape(len(batch), *shape)


def image_shape(batch: Array) -> Shape:
    """(H, W, C) of a batch of images. Anything else is refused."""
    if batch.ndim not in (3, 4) or 0 in batch.shape[1:]:
        raise ValueError(
            "Transforms take images, (H, W) or (H, W, C) each; "
            f"got an array of shape {batch.shape}."
        )
    if batch.dtype.kind != "f" and (batch.dtype.kind != "u" or batch.itemsize > 2):
        raise ValueError(
            f"Images must be uint8, uint16 or float; got {batch.dtype}. Convert them with astype."
        )
    height, width, channels = (*batch.shape[1:], 1)[:3]
    if height in (1, 3) and channels > 4:
        raise ValueError(
            f"Images are (N, H, W, C), but these have shape {batch.shape}. "
            "Pass images.transpose(0, 2, 3, 1)."
        )
    return height, width, channels


def as_float(images: Array, copy: bool = False) -> Array:
    """The same values, in the type used for arithmetic."""
    return images.astype(_float_type(images), copy=copy)


def _float_type(images: Array) -> np.dtype[Any]:
    """float32, unless the images are in float64."""
    return np.promote_types(images.dtype, np.float32)


def as_type(values: Array, dtype: np.dtype[Any]) -> Array:
    """Integers are rounded and clipped to their range. Floats are left as they are."""
    if dtype.kind == "u" and values.dtype != dtype:
        values = array_module(values).rint(as_float(values)).clip(0, np.iinfo(dtype).max)
    return values.astype(dtype, copy=False)


def beside(images: Array, values: Any) -> Array:
    """Host `values` on the device of `images`, and if floats, in the type used for arithmetic."""
    is_float = np.asarray(values).dtype.kind == "f"
    dtype = _float_type(images) if is_float else None
    return array_module(images).asarray(values, dtype)


def per_image(images: Array, values: Array) -> Array:
    """One host value for each image, shaped to multiply the batch."""
    return beside(images, values.reshape(-1, 1, 1, 1))


def require_fit(name: str, size: int, shape: Shape) -> None:
    """Refuse a square of side `size` that is larger than images of this shape."""
    if size > min(shape[:2]):
        raise ValueError(
            f"{name}: a box of side {size} is larger than the image, {shape[0]}×{shape[1]}."
        )


def color_channels(images: Array) -> int:
    """All the channels but alpha, which as in Pillow is the last of two or of four."""
    return int(images.shape[-1] - (images.shape[-1] in (2, 4)))
