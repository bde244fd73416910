"""As much of an array as fits on a page."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .quantity import Index, Quantity
from .typeset import figure

ROWS, COLUMNS = 6, 6


@dataclass
class Cell:
    index: Index
    value: float
    text: str
    used: bool


class Excerpt:
    """A table of the array, or of the part of it around the entries `used`."""

    def __init__(self, quantity: Quantity, digits: int, used: list[Index] | None = None) -> None:
        self.quantity, value = quantity, quantity.value
        self.shape = " × ".join(map(str, quantity.shape))
        used = used or []
        self.anchor = anchor = used[0] if used else quantity.peak
        # Of images and kernels, one channel: rows and columns are those of the picture.
        axes = [1, 2] if value.ndim == 4 else list(range(quantity.hidden, value.ndim))[-2:]
        limits = dict(zip(axes[::-1], (COLUMNS, ROWS), strict=False))
        spans = []
        for axis, size in enumerate(value.shape):
            length = min(limits.get(axis, 1), size)
            start = min(max(anchor[axis] - (length - 1) // 2, 0), size - length)
            spans.append(range(start, start + length))
        indices = [
            tuple(span[i] for span, i in zip(spans, offsets, strict=True))
            for offsets in np.ndindex(*map(len, spans))
        ]
        self.cells = cells = [
            Cell(i, float(value[i]), figure(float(value[i]), digits), i in used) for i in indices
        ]
        width = len(spans[axes[-1]]) if axes else 1
        self.rows = [cells[start : start + width] for start in range(0, len(cells), width)]
        self.whole = len(cells) == value.size
        self.row_names = [str(i) for i in spans[axes[0]]] if len(axes) == 2 else [""]
        self.column_names = [str(i) for i in spans[axes[-1]]] if axes else [""]
        self.named = bool(quantity.labels) and axes[-1:] == [value.ndim - 1]
        if self.named:
            self.column_names = [quantity.labels[i] for i in spans[-1]]
        self.note = ""
        if not self.whole:
            parts = [
                f"{span.start}:{span.stop}" if axis in axes else str(span.start)
                for axis, span in enumerate(spans)
            ][quantity.hidden :]
            low, high = (figure(float(each), digits) for each in (value.min(), value.max()))
            spread = f"are {low}" if low == high else f"lie from {low} to {high}"
            self.note = f"Showing [{', '.join(parts)}]. All {spread}."

    @property
    def headed(self) -> bool:
        """Whether the columns need their names or numbers."""
        return self.named or not self.whole
