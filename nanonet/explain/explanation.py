"""What `explain` returns: the steps, and the ways to look at them."""

from __future__ import annotations

import functools
import html
from collections.abc import Iterator
from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array
from nanonet.files import FilePath
from nanonet.model import Model
from nanonet.optimizers import Optimizer
from nanonet.text import listing, printable

from .layout import Document, Layout
from .nodes import Graph
from .quantity import Quantity
from .record import Record
from .solution import solve


class Explanation:
    """One training step, worked out. `explanation["delta2"]` is the array of that name.

    Attributes:
        steps: The steps, in order.
        cost: The batch's cost before the update.
        new_cost: Its cost after the update.
        gradients: By parameter name, as from `model.gradients`.
    """

    title = "One step of backpropagation"
    most_worked = 4  # a result with more entries has only one of them worked out

    def __init__(
        self, model: Model, x: Any, y: Any, optimizer: Optimizer | None, digits: int
    ) -> None:
        checks.instance("model", model, Model, "Model([Dense(1)], Quadratic())")
        self.digits = checks.whole("digits", digits)
        self._record = record = Record(model.state, x, y, optimizer)
        with np.errstate(all="ignore"):
            self._graph = Graph(record)
            self.steps = solve(self._graph, self.digits)
        self.cost, self.new_cost = record.cost, record.new_cost
        self.gradients = {name: record.gradients[name] for name in record.network.parameters}

    def __getitem__(self, name: str) -> Array:
        if name not in self._named:
            results = listing((step.name for step in self.steps), most=40)
            raise KeyError(f"Nothing is named {name!r}. The steps give {results}.")
        return self._named[name].value

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    @functools.cached_property
    def _named(self) -> dict[str, Quantity]:
        named = {key: each for step in self.steps for key, each in step.quantities.items()}
        return named | {step.name: step.result for step in self.steps}

    def _introduction(self) -> list[str]:
        record, count = self._record, len(self._record.x)
        kinds = [node.kind for node in self._graph.forward]
        layers = ", ".join(kinds) if len(kinds) <= 12 else f"{len(kinds)} layers"
        samples = "one sample" if count == 1 else f"{count} samples"
        earlier = f", on its step {record.t}" if record.t > 1 else ""
        sentences = [
            f"One training step on {samples}, through {layers}, with {record.network.loss!r}.",
            f"The optimiser is {record.optimizer!r}, {record.origin}{earlier}.",
            "A superscript is a layer's number. Indices count from 0"
            + ("." if count == 1 else ", and n counts the samples."),
        ]
        return [printable(sentence) for sentence in sentences]

    @functools.cached_property
    def document(self) -> Document:
        """What the views show: the entries that are worked out, and the parts of the arrays."""
        numbered = enumerate(self.steps, start=1)
        layouts = [Layout(step, i, self.digits, self.most_worked) for i, step in numbered]
        return Document(self.title, self._introduction(), layouts)

    def walk(self) -> None:
        """Show a step at a time in the terminal. The arrow keys move, and q leaves."""
        from .walk import walk

        walk(self.document)

    def save(self, path: FilePath) -> None:
        """Write a page (.html), Markdown (.md) or LaTeX (.tex), according to the suffix."""
        from .documents import save

        save(self.document, path, self._page)

    def _page(self) -> str:
        from .page import page

        with np.errstate(all="ignore"):
            return page(self.document, self._graph, self.digits)

    def _repr_html_(self) -> str:
        """The page, in a frame that keeps its style and keys apart from the notebook's."""
        return (
            f'<iframe title="Backpropagation" sandbox="allow-scripts" width="100%" height="820" '
            f'style="border: 0" srcdoc="{html.escape(self._page())}"></iframe>'
        )

    def __str__(self) -> str:
        from .terminal import as_text

        return as_text(self.document)

    def __repr__(self) -> str:
        costs = f"{self.cost:.{self.digits}g} to {self.new_cost:.{self.digits}g}"
        return f"<Explanation: {len(self.steps)} steps take the cost from {costs}>"
