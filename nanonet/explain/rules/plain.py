"""Layers that only add or rescale: noise, standardising and residual sums."""

import numpy as np

from nanonet.backend import to_host

from ..equation import Equation
from ..nodes import Node
from ..step import Step
from .base import Rule


class DropoutRule(Rule):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.terms["mask"] = node.local("mask", node.saved.mask, batched=True)

    def forward(self) -> Step:
        why = (
            f"A random mask drops each value with probability {self.layer.rate:g}, "
            "and scales up the rest to keep the mean."
        )
        return Step("Dropout", why, [self.equation("z = a * mask")])

    def backward(self) -> Step:
        why = "A dropped unit had no effect on the cost, so the same mask blocks its error."
        return self.back(why, [self.equation("g = d * mask")])


class NoiseRule(Rule):
    def forward(self) -> Step:
        noise = np.subtract(self.node.output.value, self.node.input.value, dtype=np.float64)
        why = f"Random noise ξ, of standard deviation {self.layer.std:g}, is added in training."
        return Step(
            "Noise", why, [self.equation("z = a + xi", xi=self.node.local("ξ", noise, True))]
        )

    def backward(self) -> Step:
        why = "The noise does not depend on the input, so the error passes unchanged."
        return self.back(why, [self.equation("g = d")])


class StandardizeRule(Rule):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.terms["mu"] = node.local("μ", to_host(self.layer.mean))
        self.terms["sigma"] = node.local("σ", to_host(self.layer.std))

    def forward(self) -> Step:
        why = "The mean and deviation of the training rows put every input on the same scale."
        return Step("Standardise", why, [self.equation("z = (a - mu) / sigma")])

    def backward(self) -> Step:
        why = "μ and σ are constants, so the error is only rescaled."
        return self.back(why, [self.equation("g = d / sigma")])


class ResidualRule(Rule):
    """An arm with no layers is the identity."""

    def forward(self) -> Step:
        branch, shortcut = (arm[-1].output if arm else self.node.input for arm in self.node.arms)
        why = "The shortcut is added to the branch, so the branch need only learn a correction."
        return Step("Residual sum", why, [self.equation("z = F + S", F=branch, S=shortcut)])

    def arrival(self) -> list[Step]:
        errors = [arm[-1].error for arm in self.node.arms[::-1] if arm]
        equations = [Equation("e = d", e=error, d=self.terms["d"]) for error in errors if error]
        why = "A sum hands its error, unchanged, to both of its terms."
        return [Step("Into the residual block", why, equations)] if equations else []

    def backward(self) -> Step:
        branch, shortcut = (
            (arm and arm[0].error_below) or self.terms["d"] for arm in self.node.arms
        )
        why = (
            "The input fed both arms, so their errors add. The shortcut's share skips the "
            "branch's weights, which is why errors reach the bottom of deep networks."
        )
        equation = self.equation("g = F + S", F=branch, S=shortcut)
        return Step("Out of the residual block", why, [equation])
