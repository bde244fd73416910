"""Convolution and pooling."""

import numpy as np

from nanonet import kernels
from nanonet.backend import to_host

from ..nodes import Node
from ..step import Step
from .base import Rule


class ImageRule(Rule):
    """Its equations give an image a channel axis even if it came without."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.terms |= {k: self.terms[k].as_images() for k in ("a", "g") if k in self.terms}


class SlidingRule(ImageRule):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.window = window = self.layer.window(node.input.value.shape[1:])
        self.cells = dict(zip("ij", window.size, strict=True))
        pixel, stop = [], []
        axes = zip("yx", "ij", window.stride, window.dilation, window.before, strict=True)
        for y, i, stride, dilation, padding in axes:
            cell = f"{dilation} * " * (dilation > 1) + i
            pixel.append(
                f"{stride} * " * (stride > 1) + f"{y} + {cell}" + f" - {padding}" * (padding > 0)
            )
            back = f"{y} - {cell}" + f" + {padding}" * (padding > 0)
            stop.append(f"({back}) / {stride}" if stride > 1 else back)
        self.pixel = ", ".join(pixel)  # what cell (i, j) covers when the window stops at (y, x)
        self.stop = ", ".join(stop)  # where the window stops for cell (i, j) to cover (y, x)


class ConvolutionRule(SlidingRule):
    def forward(self) -> Step:
        source = f"z[n, y, x, k] = sum(w[k, i, j, c] * a[n, {self.pixel}, c], i, j, c)"
        why = "Kernel k weighs one patch at a time, with the same weights at every position."
        if self.window.padded != self.window.image:
            why += " Pixels outside the image count as 0."
        return Step("Convolution", why, [self.equation(source + " + b[k]" * self.layer.bias)])

    def gradient(self, name: str) -> Step:
        if name == "b":
            why = "One bias serves a whole feature map, so it collects the error of every position."
            equation = self.equation("db[k] = sum(d[n, y, x, k], n, y, x)")
            return Step("Gradient of the biases", why, [equation])
        why = (
            "A weight is used in every patch, so its gradient adds up, over all the patches, "
            "the pixel that it met times the error of that patch's output."
        )
        source = f"dw[k, i, j, c] = sum(a[n, {self.pixel}, c] * d[n, y, x, k], n, y, x)"
        return Step("Gradient of the kernels", why, [self.equation(source)])

    def backward(self) -> Step:
        why = (
            "A pixel lies in several patches. Each sends back its error times the weight that "
            "met the pixel, and where patches overlap these add."
        )
        source = f"g[n, y, x, c] = sum(w[k, i, j, c] * d[n, {self.stop}, k], i, j, k)"
        return self.back(why, [self.equation(source)])


class MaxPoolRule(SlidingRule):
    def forward(self) -> Step:
        why = "Each window keeps its largest value, and remembers which cell won."
        source = f"z[n, y, x, c] = largest(a[n, {self.pixel}, c], i, j)"
        return Step("Max-pooling", why, [self.equation(source, self.cells)])

    def backward(self) -> Step:
        why = (
            "Only the winning cell reached the output, so it takes the window's whole error and "
            "the others get 0. Of equal values, the first wins."
        )
        window, winners = self.window, to_host(self.node.saved.winners)
        if all(size <= stride for size, stride in zip(window.size, window.stride, strict=True)):
            mask = kernels.route_to_winners(np.ones(winners.shape), winners, window)
            axes = zip("yx", window.before, window.stride, strict=True)
            stop = ", ".join(f"({y} + {p}) // {s}" if p else f"{y} // {s}" for y, p, s in axes)
            source = f"g[n, y, x, c] = won[n, y, x, c] * d[n, {stop}, c]"
            return self.back(why, [self.equation(source, won=self.node.local("won", mask, True))])
        why += " Cells are numbered row by row, and a pixel that won several windows adds up."
        won = f"winner[n, {self.stop}, c] == {window.size[1]} * i + j"
        source = f"g[n, y, x, c] = sum(d[n, {self.stop}, c] * ({won}), i, j)"
        winner = self.node.local("winner", winners, batched=True)
        return self.back(why, [self.equation(source, self.cells, winner=winner)])


class AveragePoolRule(SlidingRule):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.terms["cells"] = node.local("cells", node.saved.n[0, :, :, 0])

    def forward(self) -> Step:
        why = "Each window gives the mean of those of its cells that lie in the image."
        source = f"z[n, y, x, c] = sum(a[n, {self.pixel}, c], i, j) / cells[y, x]"
        return Step("Average pooling", why, [self.equation(source, self.cells)])

    def backward(self) -> Step:
        why = "Every cell counted equally, so each takes an equal share of its windows' errors."
        source = f"g[n, y, x, c] = sum(d[n, {self.stop}, c] / cells[{self.stop}], i, j)"
        return self.back(why, [self.equation(source, self.cells)])


class GlobalPoolRule(ImageRule):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.terms["P"] = node.local(
            "pixels", node.input.value.shape[1] * node.input.value.shape[2]
        )

    def forward(self) -> Step:
        equation = self.equation("z[n, c] = sum(a[n, y, x, c], y, x) / P")
        return Step("Global average", "Each feature map becomes one number, its mean.", [equation])

    def backward(self) -> Step:
        why = "Every pixel counted equally, so each takes an equal share of its map's error."
        return self.back(why, [self.equation("g[n, y, x, c] = d[n, c] / P")])


class PadRule(ImageRule):
    def forward(self) -> Step:
        why = "Channels of zeros are added, so that the shortcut has the shape of the branch."
        return Step("Pad the channels", why, [self.equation(f"z[{self.at}] = a[{self.at}]")])

    def backward(self) -> Step:
        why = "The added zeros depend on nothing, so their errors stop here."
        return self.back(why, [self.equation(f"g[{self.at}] = d[{self.at}]")])
