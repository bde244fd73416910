"""The fully connected layer, and flattening."""

import math

from ..equation import headline
from ..step import Step
from .base import Rule


class DenseRule(Rule):
    def forward(self) -> Step:
        bias = self.layer.bias
        step = Step(
            "Weighted input",
            "Each unit multiplies every input by its weight and adds them up"
            + (", with its bias." if bias else "."),
            [self.equation("z[n, j] = sum(w[j, k] * a[n, k], k)" + " + b[j]" * bias)],
        )
        step.headline = headline("z = w @ a" + " + b" * bias, **self.terms)
        return step

    def gradient(self, name: str) -> Step:
        batch = "" if self.node.input.hidden else " The samples' shares add up."
        if name == "b":
            why = "A bias goes straight into z, so its gradient is the unit's error δ itself."
            return Step(
                "Gradient of the biases", why + batch, [self.equation("db[j] = sum(d[n, j], n)")]
            )
        why = (
            "A weight moves z in proportion to its input, so its gradient is the activation "
            "going in times the error coming out."
        )
        equation = self.equation("dw[j, k] = sum(a[n, k] * d[n, j], n)")
        return Step("Gradient of the weights", why + batch, [equation])

    def backward(self) -> Step:
        step = self.back(
            "A unit feeds every unit above it, so it collects their errors along the same weights.",
            [self.equation("g[n, k] = sum(w[j, k] * d[n, j], j)")],
        )
        step.headline = headline("g = w.T @ d", **self.terms)
        return step


class FlattenRule(Rule):
    def _strides(self) -> list[tuple[int, int]]:
        shape = self.node.input.value.shape[1:]
        return [(size, math.prod(shape[axis + 1 :])) for axis, size in enumerate(shape)]

    def forward(self) -> Step:
        indices = [
            "j" + f" // {stride}" * (stride > 1) + f" % {size}" * (axis > 0) if size > 1 else "0"
            for axis, (size, stride) in enumerate(self._strides())
        ]
        why = "The same values are laid out in one row, so that a dense layer can take them."
        return Step("Flatten", why, [self.equation(f"z[n, j] = a[n, {', '.join(indices)}]")])

    def backward(self) -> Step:
        at = self.node.input.letters
        pairs = zip(at.split(", ")[1:], self._strides(), strict=True)
        position = " + ".join(f"{stride} * " * (stride > 1) + i for i, (_, stride) in pairs)
        why = "No value changed going forward, so each error only returns to its place."
        return self.back(why, [self.equation(f"g[{at}] = d[n, {position}]")])
