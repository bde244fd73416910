"""The cost, and the first error, where backpropagation starts."""

from __future__ import annotations

import numpy as np

from nanonet import losses
from nanonet.backend import Array, to_host
from nanonet.text import printable

from ..equation import Equation
from ..nodes import Graph, inherits
from ..quantity import Quantity, Symbol, constant
from ..step import Step
from .activations import slope_of

# One output's cost and its derivative, with e for the error clipped to Huber's threshold.
DISTANCES = {
    losses.Quadratic: ("1 / 2 * (a[@] - t[@])**2", "a - t"),
    losses.MeanSquaredError: ("(a[@] - t[@])**2 / K", "2 * (a - t) / K"),
    losses.Huber: ("e[@] * (a[@] - t[@] - e[@] / 2) / K", "e / K"),
}
MEANINGS = {
    "K": "K counts a sample's outputs.",
    "h": "Errors beyond h count only linearly.",
    "eps": "Smoothing spreads a share s of each target over all the classes.",
    "kappa": "κ is the weight of the sample's class.",
}


class CostRule:
    """For the outputs `z` that the loss is given. `tag` marks those from after the update."""

    def __init__(self, graph: Graph, z: Array, cost: float, tag: str = "") -> None:
        network = graph.record.network
        self.graph, self.loss, self.tag, targets = graph, network.loss, tag, graph.targets
        self.at = targets.letters.replace("y, x", "i, j")  # here y is the target
        self.first: list[Equation] = []
        self.terms = {"t": targets, "C": constant("C", 0).tagged(tag, cost)}
        self.terms |= {"N": constant("N", len(z)), "K": constant("K", targets.value[0].size)}
        self.terms["a"] = self.terms["z"] = graph.output.tagged(tag, to_host(z))
        if graph.head:
            self.terms["a"] = graph.head.output.tagged(tag, to_host(network.finish(z)))
        if graph.chain and (error := graph.chain[-1].error):
            self.terms["g"] = error
        self.mean = "" if targets.hidden else " / N"

    def _is(self, kind: type) -> bool:
        return inherits(self.loss, kind, "cost", "gradient")

    def _define(self, name: str, source: str, like: Quantity) -> Equation:
        equation = Equation(source, **(self.terms | {name: like})).solved()
        self.terms[name] = equation.result
        return equation

    def _total(self, term: str, why: str) -> Step:
        source = f"C = sum({term.replace('@', self.at)}, {self.at}){self.mean}"
        why += " The batch's cost is the mean over its N samples." * bool(self.mean)
        equations = [*self.first, Equation(source, **self.terms)]
        used = {name for equation in equations for name in equation.quantities}
        why += "".join(f" {meaning}" for name, meaning in MEANINGS.items() if name in used)
        if self.graph.record.network.head and not self.graph.head:
            why += " The targets are standardised, as the cost is taken before Unstandardize."
        return Step("Cost", why, equations, phase="cost")

    def steps(self) -> tuple[Step, Step | None]:
        """The cost, and its derivative if any layer has a use for it."""
        if self._is(losses.BinaryCrossEntropy) or self._is(losses.CrossEntropy):
            return self._cross_entropy()
        kind = next(filter(self._is, DISTANCES), None)
        if kind is None:
            return self._own()
        term, derivative = DISTANCES[kind]
        if isinstance(self.loss, losses.Huber):
            self.terms["h"] = constant("h", self.loss.delta)
            like = self.terms["t"].like(Symbol("e", tag=self.tag))
            self.first = [self._define("e", "e = max(-h, min(a - t, h))", like)]
        cost = self._total(term, "One number says how far the outputs are from the targets y.")
        if "g" not in self.terms:
            return cost, None
        why = "Backpropagation starts by asking how the cost changes with each output."
        equation = Equation(f"g = ({derivative}){self.mean}", **self.terms)
        return cost, Step("Error of the output", why, [equation])

    def _own(self) -> tuple[Step, Step | None]:
        given = self.terms["z"], self.terms["t"]
        why = f"{printable(type(self.loss).__name__)} is your own loss. This is the mean of its"
        cost = Step("Cost", f"{why} costs.", [], values=(*given, self.terms["C"]), phase="cost")
        if "g" not in self.terms:
            return cost, None
        why = "This is the gradient that your loss gave, divided by the number of samples."
        return cost, Step("Error of the output", why, [], values=(*given, self.terms["g"]))

    def _cross_entropy(self) -> tuple[Step, Step | None]:
        binary = isinstance(self.loss, losses.BinaryCrossEntropy)
        weight = self._soften_and_weigh(binary)
        a, z = self.terms["a"].value, self.terms["z"].value
        # Where a rounds to 0 or 1, ln a and 1/a lose their digits. Training works from z.
        rounded = bool((np.minimum(a, 1 - a) < 1e-3 if binary else a < 1e-30).any())
        why = "Cross-entropy is small when the right answer gets a high probability."
        if not rounded:
            term = "-t[@] * ln(a[@])" + " - (1 - t[@]) * ln(1 - a[@])" * binary
        elif binary:
            term = "max(z[@], 0) - t[@] * z[@] + ln(1 + exp(-abs(z[@])))"
        else:
            self.terms["M"] = Quantity(Symbol("M", tag=self.tag), z.max(axis=1), batched=True)
            source = "L[n] = M[n] + ln(sum(exp(z[n, k] - M[n]), k))"
            like = self.terms["M"].like(Symbol("L", tag=self.tag))
            self.first.append(self._define("L", source, like))
            term = "t[@] * (L[n] - z[@])"
        why += " An output is all but 0 or 1, so it is written in terms of z." * rounded
        cost = self._total(f"{weight}({term})", why)
        return cost, self._cancellation(binary, weight, rounded) if "g" in self.terms else None

    def _soften_and_weigh(self, binary: bool) -> str:
        """Apply the loss's options. Returns the factor that each sample's cost then has."""
        loss, y = self.loss, self.graph.targets
        assert isinstance(loss, losses.LogitLoss)
        if loss.label_smoothing:
            self.terms |= {"Y": y, "eps": constant("s", loss.label_smoothing)}
            source = f"t = (1 - eps) * Y + eps / {2 if binary else 'K'}"
            self.first = [self._define("t", source, y.tagged("smoothed", y.value))]
        if loss.class_weight is None:
            return ""
        weights = loss._weigh(np.ones((len(y.value), 1)), y.value)[:, 0]
        self.terms["kappa"] = Quantity(Symbol("κ"), weights, batched=True)
        return "kappa[n] * "

    def _cancellation(self, binary: bool, weight: str, rounded: bool) -> Step:
        def equation(source: str, indexed: bool) -> str:
            return source.replace("@", self.at) if indexed else source.replace("[@]", "")

        a, long_way = self.terms["a"], []
        if not rounded:
            by_a = "(a[@] - t[@]) / (a[@] * (1 - a[@]))" if binary else "-t[@] / a[@]"
            source = equation(f"d[@] = {weight}({by_a}){self.mean}", bool(weight) or not binary)
            long_way.append(self._define("d", source, a.like(a.symbol.error)))
            if binary:
                long_way.append(self._define("s", "s = a * (1 - a)", slope_of(self.terms["z"])))
            chain = "d * s" if binary else "a[n, j] * (d[n, j] - sum(d[n, k] * a[n, k], k))"
            long_way.append(Equation(("g = " if binary else "g[n, j] = ") + chain, **self.terms))
        short = equation(f"g[@] = {weight}(a[@] - t[@]){self.mean}", bool(weight))
        slope = "φ′ = a(1 − a)" if binary else "the factor a in the softmax's slope φ′"
        why = (
            f"The cost's derivative divides by {slope}, and the chain rule multiplies by it. "
            "So φ′ cancels: the error is simply output minus target, and a unit that is "
            "confidently wrong still learns fast. Training uses this short form."
        )
        return Step(
            "Error of the output: φ′ cancels", why, [*long_way, Equation(short, **self.terms)]
        )
