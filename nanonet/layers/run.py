"""What a layer is told about the pass that it is part of."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from nanonet.backend import ALONE, Array, ArrayModule, Group, empty, in_one_call, random

if TYPE_CHECKING:
    from .base import Layer, Saved


@dataclass(slots=True)
class Visit:
    """All that went through one layer in one pass. Backward fills in the last three."""

    input: Array
    output: Array
    saved: Saved
    delta: Array = None  # ∂C/∂output
    delta_below: Array = None  # ∂C/∂input
    gradients: dict[str, Array] = field(default_factory=dict)


@dataclass(slots=True)
class Run:
    """One pass over one worker's rows of a batch.

    `training` is false when predicting, and `xp` is NumPy or CuPy. Unless `needs_input_gradient`,
    `backward` may give None for the error below.
    """

    training: bool = False
    xp: ArrayModule = np
    seed: int = 0
    step: int = 0
    group: Group = ALONE
    first_row: int = 0  # where this worker's rows start in the whole batch
    batch_size: int | None = None  # of the whole batch; None when these rows are all of it
    needs_input_gradient: bool = True
    keeps_records: bool = True  # if not, each is dropped once used, to free its memory
    trace: dict[Layer, Visit] | None = None  # when a dict, it collects every layer's visit
    statistics: list[tuple[Layer, dict[str, Array]]] = field(default_factory=list)
    draws: int = 0

    def report(self, layer: Layer, **statistics: Array) -> None:
        """Propose new running statistics. Only a training step applies them."""
        self.statistics.append((layer, statistics))

    def uniform(self, like: Array) -> Array:
        """Noise between 0 and 1 with the shape and type of `like`.

        It depends only on the seed, the step, which draw of the pass this is, and the row.
        """
        self.draws += 1
        return in_one_call(self._draw, self.draws, out=empty(self.xp, like.shape, like.dtype))

    def _draw(self, draw: int, out: Array) -> None:
        start = self.first_row * math.prod(out.shape[1:])
        values = random.uniform(self.xp, (self.seed, self.step, draw), start, out.size)
        out[...] = values.reshape(out.shape)

    def normal(self, like: Array) -> Array:
        """Standard normal noise, from two uniform draws (Box and Muller)."""
        radius = self.xp.sqrt(-2 * self.xp.log(self.uniform(like)))
        return radius * self.xp.cos(2 * math.pi * self.uniform(like))
