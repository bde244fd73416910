"""One HTML page that needs nothing else. Its script only shows and hides what is made here."""

from __future__ import annotations

from .diagram import Diagram
from .documents import render
from .figures import Figure, figure_for
from .layout import Document, Line
from .nodes import Graph
from .nudge import probes
from .quantity import Index
from .step import Step


def page(document: Document, graph: Graph, digits: int) -> str:
    layouts = document.layouts
    steps, nodes = [each.step for each in layouts], {n.layer.path: n for n in graph.forward}
    diagram = Diagram(graph, steps)

    gradients = [e for e in layouts[::-1] if e.step.parameter and e.step.phase == "backward"]
    wanted: dict[str, list[Index]] = {e.step.parameter: [e.result.anchor] for e in gradients}
    for link in diagram.links:
        wanted.get(link.parameter, []).extend(weight.index for weight in link.weights)
    for each in gradients:
        wanted[each.step.parameter] += [cell.index for cell in each.result.cells]
    probed = list(probes(graph, steps, wanted, digits))

    numbers: dict[tuple[str, Index], int] = {}  # a probe's, by any name that its entry goes under
    for number, probe in enumerate(probed):
        for name in (probe.step.parameter, probe.weight.name, probe.step.name):
            numbers[name, probe.index] = number

    def picture(step: Step, lines: list[Line]) -> Figure | None:
        known = lines and step.layer
        return figure_for(nodes[step.layer], step, lines[0].workings[0]) if known else None

    return render(
        "page.html",
        document=document,
        diagram=diagram,
        probes=probed,
        probe_numbers=numbers,
        figure_for=picture,
        digits=digits,
        samples=len(graph.record.x),
    )
