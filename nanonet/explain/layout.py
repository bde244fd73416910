"""What every view shows of a step: which entries are worked out, and which parts of the arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .equation import Equation, Working
from .excerpt import Excerpt
from .formula import Formula
from .quantity import Index
from .step import Step

MOST_WORKED = 4  # a result with more entries has only one of them worked out


@dataclass
class Line:
    formula: Formula
    workings: list[Working]


class Layout:
    def __init__(self, step: Step, number: int, digits: int, most: int = MOST_WORKED) -> None:
        self.step, self.number = step, number
        self.lines: list[Line] = []
        used: dict[str, list[Index]] = {}
        # Last equation first, so that the earlier ones work out the entries that it needs.
        for equation in reversed(step.equations):
            result = equation.result
            entries = list(np.ndindex(result.value.shape)) if result.value.size <= most else []
            entries = entries or used.get(result.name, [_telling(equation)])[:1]
            workings = [equation.work(index, digits) for index in entries]
            self.lines.insert(0, Line(equation.formula, workings))
            if len(entries) < result.value.size:
                for name, indices in ({result.name: entries} | workings[0].used).items():
                    used.setdefault(name, []).extend(indices)
        quantities = step.quantities
        self.result = Excerpt(step.result, digits, used.get(step.name))
        self.operands = [
            Excerpt(each, digits, used.get(name))
            for name, each in quantities.items()
            if name != step.name
        ]


def _telling(equation: Equation) -> Index:
    """The entry to work out: the largest, or in an update the one that moves most."""
    result = equation.result
    if result.symbol.tag == "new":
        changed = [each for each in equation.operands if each.value.shape == result.value.shape]
        return result.like(result.symbol, result.value - changed[0].value).peak
    return result.peak
