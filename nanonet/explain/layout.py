"""What every view shows of a step: which entries are worked out, and which parts of the arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .equation import Equation, Working
from .excerpt import Excerpt
from .formula import Formula
from .quantity import Index
from .step import Step

Used = dict[str, list[Index]]  # entries, by the name of their quantity


@dataclass
class Line:
    formula: Formula
    workings: list[Working]


class Layout:
    """A result of more than `most` entries has only one of them worked out."""

    def __init__(self, step: Step, number: int, digits: int, most: int) -> None:
        self.step, self.number = step, number
        self.lines, used = worked_lines(step.equations, digits, most, {})
        self.result = Excerpt(step.result, digits, used.get(step.name))
        others = [each for each in step.quantities.values() if each.name != step.name]
        others.sort(key=lambda each: not each.shape)  # single numbers together, at the end
        self.operands = [Excerpt(each, digits, used.get(each.name)) for each in others]


@dataclass
class Document:
    """A worked solution or, if there is something `given`, the questions that it answers."""

    title: str
    introduction: list[str]
    layouts: list[Layout]
    given: list[Excerpt] = field(default_factory=list)


def worked_lines(
    equations: Sequence[Equation], digits: int, most: int, wanted: Used
) -> tuple[list[Line], Used]:
    """Last equation first, so that the earlier ones work out the entries that it needs."""
    lines: list[Line] = []
    used = {name: list(entries) for name, entries in wanted.items()}
    for equation in reversed(equations):
        result = equation.result
        if result.value.size <= most:
            workings = [equation.work(index, digits) for index in np.ndindex(result.value.shape)]
        else:
            index = (used.get(result.name) or [_telling(equation)])[0]
            workings = [equation.work(index, digits)]
            for name, entries in ({result.name: [index]} | workings[0].used).items():
                used.setdefault(name, []).extend(entries)
        lines.insert(0, Line(equation.formula, workings))
    return lines, used


def _telling(equation: Equation) -> Index:
    """The entry to work out: the largest or, in an update, the one with the largest gradient."""
    operands = equation.operands if equation.result.symbol.tag == "new" else []
    inputs = [each for each in operands if each.value.shape == equation.result.value.shape]
    return (inputs[-1] if inputs else equation.result).peak
