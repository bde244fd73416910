"""Checked data, ready to be served in batches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nanonet.backend import Array, array_module


@dataclass(frozen=True)
class Samples:
    """Some `rows` of `x`, which may be a memory map or on a GPU, and is never copied whole.

    `y` (encoded) and `weights` have one entry for each of those rows.
    """

    x: Array
    rows: Array
    y: Array
    weights: Array = None

    def __len__(self) -> int:
        return len(self.rows)

    def inputs(self, positions: Array | slice) -> Array:
        rows = self.rows[positions]
        if (xp := array_module(self.x)) is not np:
            return self.x[xp.asarray(rows)]
        return np.take(self.x, rows, axis=0) if self.x.flags.c_contiguous else self.x[rows]

    def subset(self, positions: Array) -> Samples:
        weights = None if self.weights is None else self.weights[positions]
        return Samples(self.x, self.rows[positions], self.y[positions], weights)
