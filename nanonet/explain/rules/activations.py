"""Activations. In these equations `a` is the layer's input, which the book calls z."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nanonet import layers

from ..equation import Equation
from ..nodes import Node
from ..quantity import Quantity, constant
from ..step import Step
from .base import Rule


class Curve(NamedTuple):
    value: str
    slope: str
    does: str
    passes: str


CURVES = {
    layers.Sigmoid: Curve(
        "1 / (1 + exp(-a))",
        "z * (1 - z)",
        "The sigmoid squashes each value to between 0 and 1.",
        "A sigmoid's slope is at most 0.25, so the error shrinks each time it passes one.",
    ),
    layers.BipolarSigmoid: Curve(
        "2 / (1 + exp(-a)) - 1",
        "(1 - z**2) / 2",
        "The bipolar sigmoid squashes each value to between −1 and 1.",
        "The slope is at most 0.5, and near 0 for a saturated unit, which then learns slowly.",
    ),
    layers.Tanh: Curve(
        "tanh(a)",
        "1 - z**2",
        "tanh squashes each value to between −1 and 1.",
        "The slope is at most 1, and near 0 for a saturated unit, which then learns slowly.",
    ),
    layers.ReLU: Curve(
        "max(a, 0)",
        "a > 0",
        "ReLU keeps what is positive and turns the rest to 0.",
        "ReLU is a gate: a unit that was on passes its error whole, and one that was off, none.",
    ),
    layers.LeakyReLU: Curve(
        "max(a, 0) + alpha * min(a, 0)",
        "(a > 0) + alpha * (a <= 0)",
        "Positive values pass, and negative ones are scaled by α.",
        "A unit that was off still passes α of its error, so it can recover.",
    ),
    layers.GELU: Curve(
        "a * (1 + h) / 2",
        "(1 + h + a * (1 - h**2) * sqrt(2 / pi) * (1 + 0.134145 * a**2)) / 2",
        "GELU is a smooth ReLU: each value is scaled by a gate that opens as the value grows.",
        "The product rule gives its slope two parts: the gate, and the gate's own change.",
    ),
}


def slope_of(z: Quantity) -> Quantity:
    return z.like(replace(z.symbol, form="slope"))


class CurveRule(Rule):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.curve = next(curve for kind, curve in CURVES.items() if isinstance(node.layer, kind))
        self.first: list[Equation] = []
        if isinstance(self.layer, layers.LeakyReLU):
            self.terms["alpha"] = constant("α", self.layer.slope)
        if isinstance(self.layer, layers.GELU):
            self.terms["pi"] = constant("π", np.pi)
            gate = "h = tanh(sqrt(2 / pi) * (a + 0.044715 * a**3))"
            self.first = [self.define(gate, node.local("h", node.input.value, batched=True))]

    def forward(self) -> Step:
        equation = self.equation(f"z = {self.curve.value}")
        return Step("Activation", self.curve.does, [*self.first, equation])

    def backward(self) -> Step:
        slope = self.define(f"slope = {self.curve.slope}", slope_of(self.node.input))
        why = f"The chain rule multiplies by the activation's slope φ′. {self.curve.passes}"
        return self.back(why, [slope, self.equation("g = d * slope")])


class SoftmaxRule(Rule):
    def _other(self) -> str:
        """The indices of another output of the same softmax."""
        return self.at[:-1] + "m"

    def forward(self) -> Step:
        why = (
            "Softmax makes the scores positive and divides by their sum: they become probabilities."
        )
        at, other, scores = self.at, self._other(), self.node.input.value
        shift = ""
        if np.abs(scores).max() > 30:
            self.terms["top"] = self.node.local("M", scores.max(axis=-1), batched=True)
            shift = f" - top[{at[:-3]}]"
            why += " Taking off the largest score, M, changes no ratio and prevents overflow."
        source = f"z[{at}] = exp(a[{at}]{shift}) / sum(exp(a[{other}]{shift}), m)"
        return Step("Activation", why, [self.equation(source)])

    def backward(self) -> Step:
        at, other = self.at, self._other()
        why = "Every output depends on every score, so each error involves a sum over them all."
        source = f"g[{at}] = z[{at}] * (d[{at}] - sum(d[{other}] * z[{other}], m))"
        return self.back(why, [self.equation(source)])
