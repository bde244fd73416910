"""What a contestant can do, and how nanonet does it. The files named peer_* hold the others."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from workloads import Workload

import nanonet as nn
from nanonet import passes
from nanonet.backend import compiled

CHECKED = 8  # the first rows, on whose cost all must agree


class Contestant(Protocol):
    """Made from a workload, the nanonet model whose weights it starts with, `x` and `y`."""

    def cost(self) -> float:
        """Of the first `CHECKED` rows, as in training."""

    def fit(self, enough: Callable[[], bool]) -> None:
        """Train on shuffled batches and keep the loss. Ask `enough` after each epoch."""

    def inputs(self, rows: slice) -> Any:
        """These rows of `x`, in the form that `predict` likes best."""

    def predict(self, inputs: Any) -> np.ndarray:
        """Labels."""


class Nanonet:
    def __init__(self, workload: Workload, model: nn.Model, x, y, fast: bool = False) -> None:
        if fast:
            import numba  # noqa: F401  (so that its absence is an error)

            compiled.WORTHWHILE = 0  # compile in the warm-up, as a longer run soon would
        else:
            sys.modules["numba"] = None
        self.workload, self.model, self.x, self.y = workload, model, x, y
        self.predict = model.predict

    def cost(self) -> float:
        return self.model.gradients(self.x[:CHECKED], self.y[:CHECKED])[0]

    def fit(self, enough: Callable[[], bool]) -> None:
        self.model.fit(
            self.x,
            self.y,
            optimizer=self.workload.new_optimizer(),
            batch_size=self.workload.batch,
            epochs=10**6,
            callbacks=[lambda model, history: enough()],
            progress=False,
        )

    def inputs(self, rows: slice) -> np.ndarray:
        passes.RECORD_AT = 1  # record predictions in the warm-up, which is when the peers compile
        return self.x[rows]
