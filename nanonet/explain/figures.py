"""Pictures of sliding windows: the patches behind a sum, where they overlap, which cell won."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nanonet import kernels
from nanonet.backend import Array, to_host
from nanonet.layers import Conv2D, MaxPool2D
from nanonet.layers.sliding import Sliding

from . import colours
from .equation import Working
from .nodes import Node
from .quantity import Quantity
from .step import Step
from .typeset import TEXT, figure

NEAR, FAR = 6, 64  # cells across: with their numbers, and as a picture


class Box(NamedTuple):
    y: int
    x: int
    height: int = 1
    width: int = 1
    kind: str = "term1"  # its class in the style sheet
    label: str = ""


class Panel:
    """The part of a matrix around `centre`, with boxes drawn on it."""

    def __init__(
        self, title: str, values: Array, tints: Array, centre: Box, boxes: list[Box], size: int
    ) -> None:
        middle = centre.y + centre.height // 2, centre.x + centre.width // 2
        size = max(size, centre.height, centre.width)
        self.top, self.left = (
            max(min(at - size // 2, length - size), 0)
            for at, length in zip(middle, values.shape, strict=True)
        )
        shown = values[self.top : self.top + size, self.left : self.left + size]
        self.height, self.width = shown.shape
        self.title = title
        if self.top or self.left:
            self.title += f", from [{self.top}, {self.left}]"
        self.boxes = [
            box
            for box in boxes
            if -box.height < box.y - self.top < size and -box.width < box.x - self.left < size
        ]
        near = max(shown.shape) <= NEAR
        self.picture = colours.picture(shown, tints, colours.PALE if near else 0.8)
        cells = np.ndenumerate(shown) if near else ()
        self.numbers = [(y, x, _short(float(value))) for (y, x), value in cells]


@dataclass
class Figure:
    caption: str
    panels: list[Panel] = field(default_factory=list)


def figure_for(node: Node, step: Step, working: Working) -> Figure | None:
    if not isinstance(node.layer, Sliding) or step.phase == "update":
        return None
    if isinstance(node.layer, MaxPool2D):
        return Artist(node, [working.places]).winners(step.phase == "forward")
    if not working.terms or step.parameter.endswith(".b"):
        return None
    artist = Artist(node, working.terms)
    if step.parameter:
        return artist.kernel_gradient()
    return artist.patch() if step.phase == "forward" else artist.overlaps()


class Artist:
    """Draws the sample and the channels of the first of the `terms` that are written out."""

    def __init__(self, node: Node, terms: list[dict[str, int]]) -> None:
        self.node, self.first, self.terms = node, terms[0], terms
        self.window = node.layer.window(node.input.value.shape[1:])
        self.below = self.first["c"]
        self.above = self.first["k" if isinstance(node.layer, Conv2D) else "c"]

    def _panel(self, name: str, centre: Box, boxes: list[Box], size: int = NEAR) -> Panel:
        quantity: Quantity = self.node.terms[name].as_images()
        channel = self.below if name in "ag" else self.above
        title = f"{TEXT.symbol(quantity.symbol)}, channel {channel}"
        title += "" if quantity.hidden else f", sample {self.first['n']}"
        values = quantity.value[self.first["n"], :, :, channel]
        return Panel(title, values, colours.palette(quantity), centre, boxes, size)

    def _pixel(self, y: int, x: int, i: int, j: int, kind: str = "term1") -> Box:
        """What cell (i, j) covers when the window stops at (y, x)."""
        window = self.window
        (sy, sx), (dy, dx), (top, left) = window.stride, window.dilation, window.before
        return Box(sy * y + dy * i - top, sx * x + dx * j - left, kind=kind)

    def _patch(self, y: int, x: int, kind: str = "term1", label: str = "") -> Box:
        first, last = self._pixel(y, x, 0, 0), self._pixel(y, x, *(s - 1 for s in self.window.size))
        return Box(first.y, first.x, last.y - first.y + 1, last.x - first.x + 1, kind, label)

    def _covering(self, y: int, x: int) -> list[tuple[int, int]]:
        """The stops whose windows hold the pixel (y, x), the one with the largest error first."""
        stops = []
        for i, j in np.ndindex(*self.window.size):
            offset, (down, across) = self._pixel(0, 0, i, j), self.window.stride
            row, column = (y - offset.y) / down, (x - offset.x) / across
            if row in range(self.window.output[0]) and column in range(self.window.output[1]):
                stops.append((int(row), int(column)))
        errors = self.node.terms["d"].value[self.first["n"], :, :, self.above]
        return sorted(stops, key=lambda stop: -abs(errors[stop]))

    def patch(self) -> Figure:
        stop = Box(self.first["y"], self.first["x"])
        patch = self._patch(stop.y, stop.x)
        panels = [self._panel("a", patch, [patch], FAR), self._panel("z", stop, [stop], FAR)]
        return Figure("The outlined patch gives the outlined output.", panels)

    def kernel_gradient(self) -> Figure:
        patches, stops = [], []
        for number, term in enumerate(self.terms, start=1):
            if term["n"] == self.first["n"]:
                y, x, kind = term["y"], term["x"], f"term{number}"
                patches.append(self._patch(y, x, kind, str(number)))
                patches.append(self._pixel(y, x, term["i"], term["j"], f"{kind} dot"))
                stops.append(Box(y, x, kind=kind, label=str(number)))
        caption = (
            "Every patch adds a term; the numbered ones are written out, in that order. "
            "A dot is the pixel that this weight met; it multiplies the error of its colour."
        )
        panels = [
            self._panel("a", patches[0], patches, FAR),
            self._panel("d", stops[0], stops, FAR),
        ]
        return Figure(caption, panels)

    def overlaps(self) -> Figure:
        pixel = Box(self.first["y"], self.first["x"], kind="ink dot")
        stops = self._covering(pixel.y, pixel.x)
        kinds = list(zip(stops, ("term1", "term2", "term3"), strict=False))
        patches = [self._patch(y, x, kind) for (y, x), kind in kinds]
        errors = [Box(y, x, kind=kind) for (y, x), kind in kinds]
        counts = kernels.spread_over_windows(np.ones((1, *self.window.output, 1)), self.window)
        title = "patches over each pixel"
        panels = [
            self._panel("d", errors[0], errors, 5),
            self._panel("g", pixel, [*patches, pixel], 5),
            Panel(title, counts[0, :, :, 0], colours.VALUES, Box(0, 0), [pixel], 5),
        ]
        caption = (
            "Each outlined error spreads over the patch of its colour. The ringed pixel lies in "
            f"{len(stops)} of the patches, and adds up all that they send it"
        )
        kernels_sent = isinstance(self.node.layer, Conv2D) and self.node.layer.filters > 1
        return Figure(caption + (", from every channel." if kernels_sent else "."), panels)

    def winners(self, forward: bool) -> Figure:
        at = self.first["y"], self.first["x"]
        stop = Box(*(at if forward else [*self._covering(*at), (0, 0)][0]))
        won = to_host(self.node.saved.winners)[self.first["n"], :, :, self.above]
        patch, boxes = self._patch(stop.y, stop.x), []
        for (y, x), cell in np.ndenumerate(won):
            if max(abs(y - stop.y), abs(x - stop.x)) <= NEAR:
                i, j = divmod(int(cell), self.window.size[1])
                winner = self._pixel(y, x, i, j, "ink dot")
                boxes += [self._patch(y, x, "window"), winner]
        large = self._panel("a" if forward else "g", patch, [*boxes, patch])
        small = self._panel("z" if forward else "d", stop, [stop], 3)
        if forward:
            return Figure("A ring marks the cell that won each window.", [large, small])
        return Figure("Each window's error goes to its ringed winner alone.", [small, large])


def _short(value: float) -> str:
    """At most two digits, and no 0 before the point, to fit a cell."""
    return figure(value, 1 if abs(value) < 0.01 else 2).replace("0.", ".", abs(value) < 1)
