"""Batch and layer normalisation, which differ only in what their means run over."""

import math

import numpy as np

from nanonet.backend import to_host
from nanonet.layers import BatchNorm

from ..equation import Equation
from ..nodes import Node
from ..step import Step
from .base import Rule


class NormRule(Rule):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.by_batch = isinstance(self.layer, BatchNorm)
        if self.by_batch:
            self.terms |= {k: each.as_images() for k, each in self.terms.items() if each.batched}
        a = self.terms["a"]
        self.at, shape = a.letters, a.value.shape
        self.others, _, self.channel = self.at.rpartition(", ")
        self.kept, self.summed = self.others, self.channel  # one mean for each; a mean over these
        self.shape, count = shape[:-1], shape[-1]
        if self.by_batch:
            self.kept, self.summed = self.summed, self.kept
            self.shape, count = shape[-1:], math.prod(shape[:-1])
        self.terms |= {"M": node.local("M", count), "eps": node.local("ε", self.layer.eps)}
        self.measures = not self.by_batch or node.saved.from_batch

    def _statistic(self, name: str, letter: str, value: str) -> Equation:
        like = self.node.local(letter, np.empty(self.shape), batched=not self.by_batch)
        return self.define(f"{name}[{self.kept}] = {value}", like)

    def forward(self) -> Step:
        at, kept, summed, c = self.at, self.kept, self.summed, self.channel
        if self.measures:
            variance = f"sum((a[{at}] - mu[{kept}])**2, {summed}) / M"
            equations = [
                self._statistic("mu", "μ", f"sum(a[{at}], {summed}) / M"),
                self._statistic("V", "var", variance),
                self._statistic("sigma", "σ", f"sqrt(V[{kept}] + eps)"),
            ]
            over = "Each channel, over the batch," if self.by_batch else "Each sample, by itself,"
            why = f"{over} is brought to mean 0 and variance 1, then scaled by γ and shifted by β."
            why += " M counts the values behind each mean."
        else:
            self.terms["mu"] = self.node.local("μ", to_host(self.layer.mean))
            self.terms["sigma"] = self.node.local("σ", self.node.saved.sigma)
            equations, why = [], "The layer is frozen, so μ and σ are its running statistics."
        like = self.node.local("x\u0302", self.terms["a"].value, batched=True)
        equations.append(self.define(f"h[{at}] = (a[{at}] - mu[{kept}]) / sigma[{kept}]", like))
        equations.append(self.equation(f"z[{at}] = gamma[{c}] * h[{at}] + beta[{c}]"))
        return Step("Normalisation", why, equations)

    def gradient(self, name: str) -> Step:
        at, c = self.at, self.channel
        if name == "beta":
            equation = self.equation(f"dbeta[{c}] = sum(d[{at}], {self.others})")
            return Step(
                "Gradient of the shifts", "β is a bias: it collects the errors.", [equation]
            )
        equation = self.equation(f"dgamma[{c}] = sum(d[{at}] * h[{at}], {self.others})")
        why = "γ is a weight on the normalised value, so it collects that value times the error."
        return Step("Gradient of the scales", why, [equation])

    def backward(self) -> Step:
        at, kept, summed = self.at, self.kept, self.summed
        scaled = f"gamma[{self.channel}] * d[{at}]"
        if not self.measures:
            why = "μ and σ are constants here, so the error is only rescaled."
            return self.back(why, [self.equation(f"g[{at}] = {scaled} / sigma[{kept}]")])
        why = (
            "An input acts directly, and also by moving μ and σ. "
            "The means p and q carry those two further paths."
        )
        equations = [
            self._statistic("P", "p", f"sum({scaled}, {summed}) / M"),
            self._statistic("Q", "q", f"sum({scaled} * h[{at}], {summed}) / M"),
            self.equation(
                f"g[{at}] = ({scaled} - P[{kept}] - h[{at}] * Q[{kept}]) / sigma[{kept}]"
            ),
        ]
        return self.back(why, equations)
