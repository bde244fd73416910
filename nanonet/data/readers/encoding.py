"""A table's columns as numbers: gaps filled and categories one-hot, from the training rows."""

from typing import Any

from nanonet.data.preparation import Preparation

LAYOUT = "nanonet.layout"  # the key in a DataFrame's `attrs` that marks it as read_table's


def is_table(x: Any) -> bool:
    return hasattr(x, "iloc") and x.ndim == 2 and LAYOUT in x.attrs


def measure(x: Any) -> Preparation:
    raise NotImplementedError
