"""Exercises whose numbers are drawn until the whole step can be done with pen and paper."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nanonet import checks
from nanonet.backend import Shape
from nanonet.files import FilePath
from nanonet.layers import Conv2D, Dense, Layer, MaxPool2D, ReLU, Sigmoid
from nanonet.losses import BinaryCrossEntropy, Loss, Quadratic
from nanonet.model import Model
from nanonet.optimizers import SGD

from .documents import render, save
from .explanation import Explanation
from .layout import Document
from .terminal import as_text

RATE, DIGITS = 0.1, 6
WEIGHTS = (-1, -0.5, 0.5, 1, 2)


class Kind(NamedTuple):
    story: str
    shape: Shape
    layers: Callable[[], list[Layer]]
    loss: Callable[[], Loss] = Quadratic


KINDS = {
    "neuron": Kind("One ReLU neuron, with the quadratic cost.", (2,), lambda: [Dense(1), ReLU()]),
    "dense": Kind(
        "Two ReLU units and a linear output, with the quadratic cost.",
        (2,),
        lambda: [Dense(2), ReLU(), Dense(1)],
    ),
    "cross-entropy": Kind(
        "Two ReLU units and a sigmoid output, with cross-entropy. Take ln 2 as 0.693.",
        (2,),
        lambda: [Dense(2), ReLU(), Dense(1), Sigmoid()],
        BinaryCrossEntropy,
    ),
    "convolution": Kind(
        "A 2 × 2 kernel and a 2 × 2 max-pool, with the quadratic cost. "
        "The mask, won, is 1 where a cell won its window; div divides, rounding down.",
        (3, 5, 1),
        lambda: [Conv2D(1, 2), MaxPool2D(2)],
    ),
}


class Worksheet:
    """The questions. `answers` is the key, and `model`, `x` and `y` are what they are about."""

    def __init__(self, kind: str, seed: int) -> None:
        self.kind = checks.one_of("kind", kind, tuple(KINDS))
        self.seed = checks.whole("seed", seed, least=0)
        rng = np.random.default_rng(self.seed)
        self._draw(rng)
        while not self._is_fair():
            self._draw(rng)
        title = f"Backpropagation by hand: {self.kind}, sheet {self.seed}"
        self.answers = answers = self._solve()
        answers.title, answers.most_worked = f"{title}, answers", 9

        found = {each.result.name for step in answers.steps for each in step.equations}
        layouts = answers.document.layouts[:-1]  # the new cost would need a calculator
        given = {e.quantity.name: e for layout in layouts for e in layout.operands}
        found.add("won2")  # seeing which cell won is part of the exercise
        excerpts = [each for name, each in given.items() if name not in found]
        introduction = [
            KINDS[self.kind].story,
            "Take one step of gradient descent. A superscript is a layer's number, indices count "
            "from 0, and a test in square brackets is 1 if it holds and 0 if not.",
        ]
        self.document = Document(title, introduction, layouts, excerpts)

    def _draw(self, rng: np.random.Generator) -> None:
        _, shape, layers, loss = KINDS[self.kind]
        self.model = model = Model(layers(), loss(), input_shape=shape, seed=0, dtype="float64")
        model.theta = rng.choice(WEIGHTS, model.theta.shape)
        self.x = rng.choice([-1.0, 1.0, 2.0], (1, *shape))
        self.y = rng.choice([0.0, 1.0], model(self.x).shape)
        if loss is BinaryCrossEntropy:  # so that the sigmoid is taken at 0
            model.parameters["2.b"][...] -= model.activations(self.x)["2"][0]

    def _is_fair(self) -> bool:
        """Small numbers, no kink or tie to argue over, something to learn, and a falling cost."""
        cost, gradients = self.model.gradients(self.x, self.y)
        first = self.model.activations(self.x)["0"]
        if self.kind == "convolution":
            windows = np.sort(first.reshape(2, 2, 2).swapaxes(0, 1).reshape(2, 4))
            first = windows[:, -1] - windows[:, -2]  # the winners' leads
        if not first.all():
            return False
        if not all(0 < np.abs(each).max() <= 6 for each in gradients.values()):
            return False
        return self._solve().new_cost < cost

    def _solve(self) -> Explanation:
        return Explanation(self.model, self.x, self.y, SGD(RATE), DIGITS)

    def save(self, path: FilePath) -> None:
        """Write the questions as a page to print (.html), Markdown (.md) or LaTeX (.tex)."""
        save(self.document, path, lambda: render("worksheet.html", document=self.document))

    def __str__(self) -> str:
        return as_text(self.document)

    def __repr__(self) -> str:
        return f"worksheet({self.kind!r}, seed={self.seed})"
