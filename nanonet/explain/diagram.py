"""The drawing of the network: where each part goes, and on which steps it shows or lights up."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nanonet.backend import Array
from nanonet.layers import Conv2D, Dense

from . import colours
from .nodes import Graph, Node, acts_as
from .quantity import Index, Quantity
from .step import Step
from .typeset import TEXT, figure

UNITS, MAPS, KERNEL = 5, 3, 5  # the most that are drawn: of a vector, an image, a kernel's side
ROW, TOP, MARGIN = 66, 74, 64
NEVER = 10**6


@dataclass
class Showing:
    """What is shown from one step until another: a text or a picture for each place."""

    symbol: str
    start: int
    stop: int
    texts: list[str]
    fills: list[str] = field(default_factory=list)


@dataclass
class Column:
    """The values with one layer number, for the first sample."""

    nodes: list[Node]
    quantity: Quantity
    x: float = 0
    units: list[int] = field(default_factory=list)  # or channels
    ys: list[float] = field(default_factory=list)
    values: list[Showing] = field(default_factory=list)
    errors: list[Showing] = field(default_factory=list)
    lit: list[int] = field(default_factory=list)

    @property
    def is_image(self) -> bool:
        return self.quantity.value.ndim in (3, 4)

    @property
    def size(self) -> str:
        shape = self.quantity.value.shape[1:]
        cut = not self.is_image and len(self.units) < math.prod(shape)
        unit = " unit" + "s" * (shape != (1,)) if len(shape) == 1 and not cut else ""
        return f"{len(self.units)} of " * cut + "×".join(map(str, shape)) + unit

    def rows(self, quantity: Quantity) -> Array:
        """A number for each unit, or a picture for each channel."""
        sample = quantity.as_images().value[0]
        return np.moveaxis(sample, -1, 0) if self.is_image else sample.ravel()


@dataclass
class Weight:
    """An edge between two units, or a cell of a kernel, at a (row, column) of the link."""

    index: Index
    place: tuple[int, int]
    share: float


@dataclass
class Link:
    source: Column
    target: Column
    lit: list[int]
    kind: str = "arrow"  # or "edges", "kernel", or "skip" for one that passes other columns
    parameter: str = ""
    weights: list[Weight] = field(default_factory=list)
    labels: list[Showing] = field(default_factory=list)


class Diagram:
    def __init__(self, graph: Graph, steps: Sequence[Step]) -> None:
        self.steps, self.known = steps, dict[str, int]()
        for i, step in enumerate(steps):
            for name in step.quantities:
                self.known.setdefault(name, i)
        groups = [list(g) for _, g in itertools.groupby(graph.forward, lambda node: node.number)]
        self.columns = [Column([], graph.input), *(Column(g, g[-1].output) for g in groups)]
        for column in self.columns:
            self._fill(column)
        self.links = [link for column in self.columns[1:] for link in self._links(column)]
        self._place()
        output = self.columns[-1]
        targets = output.rows(graph.targets)[output.units]
        self.targets = [] if output.is_image else [figure(float(y), 3) for y in targets]
        self.cost_steps = [self.known["C"], self.known["new C"]]
        self.costs = [figure(float(steps[i].value), 4) for i in self.cost_steps]

    def _fill(self, column: Column) -> None:
        values = [node.output for node in column.nodes] or [column.quantity]
        errors = [node.error for node in column.nodes[::-1] if node.error]
        errors = [error for error in errors if error.name in self.known]
        # Of many units, those with the largest errors, since that is where learning happens.
        rows = np.abs(column.rows([*values, *errors][-1]))
        sizes = rows.reshape(len(rows), -1).sum(axis=1)
        most = MAPS if column.is_image else UNITS
        column.units = sorted(map(int, np.argsort(-sizes, kind="stable")[:most]))
        column.values, column.errors = (self._shown(column, each) for each in (values, errors))
        if column.is_image and errors:  # there is room for one picture only
            column.values[-1].stop = column.errors[0].start
        if column.nodes:
            paths = {node.layer.path for node in column.nodes}
            column.lit = [each.start for each in (*column.values, *column.errors)]
            column.lit += [i for i, s in enumerate(self.steps) if s.parameter and s.layer in paths]

    def _shown(self, column: Column, quantities: list[Quantity]) -> list[Showing]:
        showings = self._in_turn(quantities, [[] for _ in quantities])
        for showing, quantity in zip(showings, quantities, strict=True):
            rows, tints = column.rows(quantity)[column.units], colours.palette(quantity)
            if column.is_image:
                skip = -(-max(rows.shape[1:]) // 64)
                showing.fills = [colours.picture(row[::skip, ::skip], tints) for row in rows]
            else:
                small = 0.01 if tints is colours.VALUES else 0.001  # or it would not fit
                showing.texts = [
                    figure(float(each), 2 if abs(each) < small else 3) for each in rows
                ]
                showing.fills = colours.css(rows, tints)
        return showings

    def _in_turn(self, quantities: list[Quantity], texts: list[list[str]]) -> list[Showing]:
        """Each from the step that finds it until the next one takes its place."""
        spans = itertools.pairwise([*(self.known[each.name] for each in quantities), NEVER])
        return [
            Showing(TEXT.symbol(quantity.symbol), *span, each)
            for quantity, span, each in zip(quantities, spans, texts, strict=True)
        ]

    def _links(self, target: Column) -> list[Link]:
        node = target.nodes[0]
        lit = [i for i, step in enumerate(self.steps) if step.layer == node.layer.path]
        lit += [self.known[node.error_below.name]] if node.error_below else []
        links = []
        for given in [arm[-1].output if arm else node.input for arm in node.arms] or [node.input]:
            source = next(each for each in self.columns if each.quantity.name == given.name)
            links.append(link := Link(source, target, lit))
            if self.columns[self.columns.index(target) - 1] is not source:
                link.kind = "skip"
            elif acts_as(node.layer, Dense) or acts_as(node.layer, Conv2D):
                self._add_weights(link, node)
        return links

    def _add_weights(self, link: Link, node: Node) -> None:
        w, gradient = node.parameters["w"], node.gradients["w"]
        link.parameter = f"{node.layer.path}.w"
        indices: dict[tuple[int, int], Index]
        if isinstance(node.layer, Dense):
            pairs = itertools.product(enumerate(link.target.units), enumerate(link.source.units))
            link.kind, indices = "edges", {(row, col): (j, k) for (row, j), (col, k) in pairs}
        else:
            k, _, _, c = gradient.peak
            cells = np.ndindex(*(min(side, KERNEL) for side in w.value.shape[1:3]))
            link.kind, indices = "kernel", {(i, j): (k, i, j, c) for i, j in cells}
        shares = colours.shares(np.array([w.value[index] for index in indices.values()]))
        link.weights = [
            Weight(index, place, float(share))
            for (place, index), share in zip(indices.items(), shares, strict=True)
        ]
        if link.kind == "edges" and len(indices) <= 6:
            new = next(s.result for s in self.steps[::-1] if s.parameter == link.parameter)
            stages = [w, gradient, new]
            texts = [[figure(float(q.value[i]), 4) for i in indices.values()] for q in stages]
            old, slope, moved = self._in_turn(stages, texts)
            # The error goes on back along the weights, so they return after their gradient's step.
            old.start, slope.stop = 0, slope.start + 1
            link.labels = [old, slope, moved, replace(old, start=slope.stop, stop=moved.start)]

    def _place(self) -> None:
        gaps = {"edges": 190 if len(self.columns) <= 4 else 116, "kernel": 128}
        rows = max(max(len(column.units) for column in self.columns), 3)
        self.middle = TOP + rows * ROW / 2
        self.bottom = TOP + rows * ROW + 12 * any(link.kind == "skip" for link in self.links)
        x = MARGIN + 40 * bool(self.columns[0].quantity.labels)
        for column in self.columns:
            x += max((gaps.get(k.kind, 80) for k in self.links if k.target is column), default=0)
            count = len(column.units)
            pitch = min(ROW * rows / count, ROW * (1.05 if column.is_image else 1.6))
            column.x = x
            column.ys = [self.middle + (i - (count - 1) / 2) * pitch for i in range(count)]
        self.cost_x = x + 140
        self.width, self.height = self.cost_x + 50, self.bottom + 50
