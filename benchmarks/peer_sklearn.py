"""scikit-learn's MLP as a contestant."""

from collections.abc import Callable

import numpy as np
from contestants import CHECKED
from sklearn.neural_network import MLPClassifier
from workloads import Workload

import nanonet as nn


class Sklearn:
    def __init__(self, workload: Workload, model: nn.Model, x, y) -> None:
        *hidden, last = layers = model.layers[::2]
        self.x, self.y = x, y
        self.mlp = MLPClassifier(
            [layer.units for layer in hidden],
            {nn.ReLU: "relu", nn.Sigmoid: "logistic"}[type(model.layers[1])],
            solver="adam" if workload.optimizer == "Adam" else "sgd",
            alpha=0,
            batch_size=workload.batch,
            learning_rate_init=workload.rate,
            momentum=workload.momentum,
            nesterovs_momentum=False,
        )
        self.predict = self.mlp.predict
        # Its weights exist only after a step.
        self.mlp.partial_fit(x[: workload.batch], y[: workload.batch], classes=range(last.units))
        for w, b, layer in zip(self.mlp.coefs_, self.mlp.intercepts_, layers, strict=True):
            if len(b) < layer.units:  # for two classes it has one output: the logits' difference
                w[:, 0], b[0] = layer.w[1] - layer.w[0], layer.b[1] - layer.b[0]
            else:
                w[:], b[:] = layer.w.T, layer.b

    def cost(self) -> float:
        p = self.mlp.predict_proba(self.x[:CHECKED])
        return float(-np.log(p[np.arange(CHECKED), self.y[:CHECKED]]).mean())

    def fit(self, enough: Callable[[], bool]) -> None:
        while True:
            self.mlp.partial_fit(self.x, self.y)  # one epoch
            if enough():
                return

    def inputs(self, rows: slice) -> np.ndarray:
        return self.x[rows]
