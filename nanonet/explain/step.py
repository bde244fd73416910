"""One step of the worked solution."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from nanonet.backend import Array
from nanonet.text import for_console

from .equation import Equation
from .formula import Formula
from .quantity import Quantity

Phase = Literal["forward", "cost", "backward", "update"]


@dataclass(eq=False, repr=False)
class Step:
    """`equations` lead, one after another, to `result`. A layer of your own has none."""

    title: str
    why: str
    equations: list[Equation]
    headline: Formula | None = None  # all of them in one, as the book writes it
    values: tuple[Quantity, ...] = ()  # with no equation: what went in, then what came out
    phase: Phase = "forward"
    layer: str = ""  # its path in the model
    parameter: str = ""  # the name in `model.parameters` of what it differentiates or updates

    @property
    def result(self) -> Quantity:
        return self.equations[-1].result if self.equations else self.values[-1]

    @property
    def name(self) -> str:
        """That of the result, as `explanation[name]` takes it."""
        return self.result.name

    @property
    def value(self) -> Array:
        """The result, as an array."""
        return self.result.value

    @property
    def formula(self) -> Formula | None:
        """The equation that sums it up, with `text`, `latex` and `mathml`."""
        return self.headline or (self.equations[-1].formula if self.equations else None)

    @property
    def quantities(self) -> dict[str, Quantity]:
        """All that it reads and makes, by name."""
        named = [each for equation in self.equations for each in equation.quantities.values()]
        return {each.name: each for each in (*named, *self.values)}

    def __repr__(self) -> str:
        return for_console(f"<Step {self.name!r}: {self.title}>")
