"""A weight's gradient, opened into its terms and put to the test by nudging the weight."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .layout import Line, worked_lines
from .nodes import Graph, Node
from .quantity import Index, Quantity
from .record import Record
from .step import Step

NUDGES = (0.1, 0.001)
# A nudge costs a forward pass, so a larger network or batch has fewer weights to click.
MULTIPLY_ADDS, FOR_EACH_LAYER = 10**9, 10**5
FEWEST, MOST = 4, 250


@dataclass
class Nudge:
    size: float
    predicted: float
    measured: float


@dataclass
class Probe:
    node: Node
    step: Step  # the one that finds its gradient
    weight: Quantity
    index: Index
    lines: list[Line]
    nudges: list[Nudge]


class Bench:
    """The network in float64, where a small change in the cost is not lost to rounding."""

    def __init__(self, record: Record) -> None:
        self.record, self.network = record, copy.deepcopy(record.network)
        self.network.place(record.network.device, np.float64)
        self.batch = record.x.astype(np.float64), record.y.astype(np.float64)
        self.cost = self._cost()

    def _cost(self) -> float:
        return self.record.rerun(self.network, *self.batch)[1]

    def nudge(self, parameter: str, index: Index, size: float) -> Nudge:
        array, value = self.network.parameters[parameter], self.record.before["theta"][parameter]
        array[index] = float(value[index]) + size
        measured = self._cost() - self.cost
        array[index] = float(value[index])
        return Nudge(size, float(self.record.gradients[parameter][index]) * size, measured)


def probes(
    graph: Graph, steps: Sequence[Step], wanted: Mapping[str, Sequence[Index]], digits: int
) -> Iterator[Probe]:
    """As many of the `wanted` entries as can be afforded, taken from each parameter in turn."""
    record, bench = graph.record, Bench(graph.record)
    work = len(record.x) * record.network.multiply_adds + FOR_EACH_LAYER * len(graph.nodes)
    count = min(max(MULTIPLY_ADDS // max(work, 1), FEWEST), MOST)
    queues = [[(name, index) for index in dict.fromkeys(each)] for name, each in wanted.items()]
    in_turn = filter(None, itertools.chain(*itertools.zip_longest(*queues)))
    nodes, makers = {n.layer.path: n for n in graph.nodes}, {s.name: s for s in steps}
    finders = {step.parameter: step for step in steps if step.phase == "backward"}
    for parameter, index in itertools.islice(in_turn, count):
        step = finders[parameter]
        node, equations = nodes[step.layer], step.equations
        lines, used = worked_lines(equations, digits, 0, {step.name: [index]})
        # With a single term, its δ is worth opening too.
        if node.error and len(used.get(node.error.name, ())) == 1 and node.error.name in makers:
            lines += worked_lines(makers[node.error.name].equations, digits, 0, used)[0][::-1]
        weight = node.parameters[parameter.removeprefix(f"{step.layer}.")]
        nudges = [bench.nudge(parameter, index, size) for size in NUDGES]
        yield Probe(node, step, weight, index, lines, nudges)
