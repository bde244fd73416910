"""Numbers as colours: white is 0, and the deepest shade is an array's largest magnitude."""

import base64
import io

import numpy as np
from PIL import Image

from nanonet.backend import Array

from .quantity import Quantity

VALUES = np.array([(88, 96, 112), (37, 99, 235)])  # negative, positive
ERRORS = np.array([(147, 74, 196), (232, 98, 16)])
PALE = 0.5  # behind a number, which must stay legible


def palette(quantity: Quantity) -> Array:
    is_error = quantity.symbol.form == "gradient" or quantity.symbol.letter == "δ"
    return ERRORS if is_error else VALUES


def shares(values: Array) -> Array:
    """Each value as a share of the largest magnitude."""
    finite = np.where(np.isfinite(values), values, 0).astype(np.float64)
    return finite / (np.abs(finite).max() or 1)


def shades(values: Array, colours: Array, depth: float = 1) -> Array:
    """Red, green and blue along a new last axis."""
    strength = depth * np.abs(shares(values))[..., None] ** 0.75
    return (255 + strength * (colours[np.greater(values, 0).astype(int)] - 255)).astype(np.uint8)


def css(values: Array, colours: Array) -> list[str]:
    return [f"#{bytes(shade).hex()}" for shade in shades(np.ravel(values), colours, PALE)]


def picture(values: Array, colours: Array, depth: float = 1) -> str:
    """A matrix as a PNG in a data address, with a pixel for each entry."""
    file = io.BytesIO()
    Image.fromarray(shades(values, colours, depth)).save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
