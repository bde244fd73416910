"""What is said of a layer about which nothing is known but its values."""

from __future__ import annotations

from collections.abc import Mapping

from ..equation import Equation
from ..nodes import Node
from ..quantity import Quantity
from ..step import Step


class Rule:
    """The steps of one kind of layer. In equations, `a` goes in and `z` comes out; the error `d`
    arrives from above and `g` leaves below; and `dw` is the gradient of a parameter `w`.
    """

    def __init__(self, node: Node) -> None:
        self.node, self.layer, self.terms = node, node.layer, node.terms
        self.at = node.output.letters

    def equation(
        self, source: str, ranges: Mapping[str, int] | None = None, /, **more: Quantity
    ) -> Equation:
        return Equation(source, ranges, **(self.terms | more))

    def define(self, source: str, like: Quantity) -> Equation:
        """An equation for a value on the way, which later equations can then use."""
        name = source.split()[0].partition("[")[0]
        equation = self.equation(source, **{name: like}).solved()
        self.terms[name] = equation.result
        return equation

    def forward(self) -> Step:
        why = "This layer is your own, so these are the values that its forward took and gave."
        values = (self.node.input, *self.node.parameters.values(), self.node.output)
        return Step(f"Through {self.node.kind}", why, [], values=values)

    def arrival(self) -> list[Step]:
        """Any steps on the way back that come before its gradients."""
        return []

    def gradient(self, name: str) -> Step:
        why = "Its backward gave this gradient, from the error that arrived from above."
        values = (self.terms["d"], self.node.gradients[name])
        return Step(
            f"Gradient of {self.node.parameters[name].symbol.letter}", why, [], None, values
        )

    def backward(self) -> Step:
        why = "Its backward turned the error of its output into the error of its input."
        return self.back(why, [], values=(self.terms["d"], self.terms["g"]))

    def back(self, why: str, equations: list[Equation], values: tuple[Quantity, ...] = ()) -> Step:
        return Step(f"Back through {self.node.kind}", why, equations, values=values)
