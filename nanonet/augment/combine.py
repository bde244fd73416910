"""Transforms made of other transforms."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

import numpy as np

from nanonet import checks
from nanonet.backend import Array

from .base import Batch, Transform

Transforms = Iterable[Transform] | Transform


def as_list(transforms: Transforms, name: str = "transforms") -> list[Transform]:
    """One transform or several as a list, checked."""
    given = list(transforms) if isinstance(transforms, Iterable) else [transforms]
    for each in given:
        checks.instance(f"An item of {name}", each, Transform, "RandomFlip() or Pillow(function)")
        checks.number(f"{type(each).__name__}.p, a probability,", each.p, 0, 1)
    return given


class Combination(Transform):
    """Each member draws from its own stream, so a change to one leaves the others as they were."""

    may_be_empty = False

    def __init__(self, transforms: Transforms, p: float = 1.0) -> None:
        super().__init__(p)
        self.transforms = as_list(transforms)
        if not (self.transforms or self.may_be_empty):
            raise ValueError(f"{type(self).__name__} needs at least one transform.")

    def members(self) -> list[Transform]:
        return self.transforms

    def _deal(self, batch: Batch, rows: Array, choices: Array, rng: np.random.Generator) -> None:
        """Give each row to the member of that number."""
        for number, stream in enumerate(rng.spawn(len(self.transforms))):
            if len(mine := rows[choices == number]):
                self.transforms[number].change(batch, mine, stream)


class Compose(Combination):
    """The transforms one after another. In `fit`, each keeps its own `p`."""

    may_be_empty = True

    def change(self, batch: Batch, rows: Array, rng: np.random.Generator) -> None:
        for transform, stream in zip(self.transforms, rng.spawn(len(self.transforms)), strict=True):
            chosen = rows[stream.random(len(rows)) < transform.p] if batch.by_chance else rows
            if len(chosen):
                transform.change(batch, chosen, stream)


class OneOf(Combination):
    """One of the transforms for each image, all equally likely. The one chosen always applies."""

    def change(self, batch: Batch, rows: Array, rng: np.random.Generator) -> None:
        self._deal(batch, rows, rng.integers(len(self.transforms), size=len(rows)), rng)


class Append(Combination):
    """In `fit`, add one copy of every training row for each transform, which always applies.

    An epoch grows by as many steps. Copies are made batch by batch, so they take no memory.
    """

    def __init__(self, transforms: Transforms) -> None:
        super().__init__(transforms)

    def change(self, batch: Batch, rows: Array, rng: np.random.Generator) -> None:
        if batch.copies is None:
            raise ValueError("Append adds rows, so it works only in the list given to fit.")
        certain = dataclasses.replace(batch, by_chance=False)  # shares the batch's arrays
        self._deal(certain, rows, batch.copies[rows] - 1, rng)
