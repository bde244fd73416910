"""An array together with the symbol that the book gives it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nanonet.backend import Array, Shape
from nanonet.text import SPELLED

Index = tuple[int, ...]


@dataclass(frozen=True)
class Symbol:
    """`letter` with its `layer` as a superscript: bare, in ∂C/∂·, or in φ′(·)."""

    letter: str
    layer: int | None = None
    form: Literal["plain", "gradient", "slope"] = "plain"
    tag: str = ""  # a word that sets it apart from its namesake, such as "new"

    @property
    def name(self) -> str:
        """As it would be typed: "z1", "delta2", "dC/dw2", "phi'(z1)", "new w2"."""
        core = SPELLED.get(self.letter, self.letter) + str("" if self.layer is None else self.layer)
        core = {"plain": core, "gradient": f"dC/d{core}", "slope": f"phi'({core})"}[self.form]
        return f"{self.tag} {core}".strip()

    @property
    def error(self) -> Symbol:
        """The derivative of the cost by this: δ for a z, and ∂C/∂· for anything else."""
        return replace(self, letter="δ") if self.letter == "z" else replace(self, form="gradient")


@dataclass(frozen=True, eq=False)
class Quantity:
    symbol: Symbol
    value: Array
    batched: bool = False  # whether its first axis counts samples
    labels: tuple[str, ...] = ()  # names along its last axis

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def hidden(self) -> int:
        """1 if it has an axis for a single sample, which the book does not write."""
        return int(self.batched and len(self.value) == 1)

    @property
    def shape(self) -> Shape:
        return tuple(self.value.shape[self.hidden :])

    @property
    def letters(self) -> str:
        """An index for each axis, as equations write them."""
        rank = self.value.ndim - self.batched
        usual = {0: "", 1: "j", 2: "yx", 3: "yxc"}.get(rank, "ijkpqrs"[:rank])
        return ", ".join("n" * self.batched + usual)

    @property
    def peak(self) -> Index:
        """Where its largest magnitude is."""
        return tuple(map(int, np.unravel_index(np.abs(self.value).argmax(), self.value.shape)))

    def tagged(self, tag: str, value: Array) -> Quantity:
        return replace(self, symbol=replace(self.symbol, tag=tag), value=np.asarray(value))

    def like(self, symbol: Symbol, value: Array = None) -> Quantity:
        """Another quantity with the same axes."""
        return replace(self, symbol=symbol, value=self.value if value is None else value)

    def as_images(self) -> Quantity:
        return replace(self, value=self.value[..., None]) if self.value.ndim == 3 else self


def constant(letter: str, value: float) -> Quantity:
    return Quantity(Symbol(letter), np.asarray(value, np.float64))
