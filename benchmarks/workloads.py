"""The networks that are timed, with their batches and optimisers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import nanonet as nn
from nanonet import architectures

OPTIMIZERS = {
    "sgd": lambda: nn.SGD(0.01),
    "momentum": lambda: nn.SGD(0.01, momentum=0.9),
    "adam": lambda: nn.Adam(0.001),
}


@dataclass
class Workload:
    layers: Callable[[], list[nn.Layer]]
    shape: tuple[int, ...]
    batch: int
    optimizer: str
    steps: int  # in one timed epoch
    dtype: str = "float32"

    def calls(self, job: str) -> int:
        """The steps or predictions in one timed round."""
        return {"fit": self.steps, "one": min(self.steps * self.batch, 8 * self.steps), "many": 1}[
            job
        ]

    def model(self) -> nn.Model:
        layers = self.layers()
        loss = nn.BinaryCrossEntropy() if isinstance(layers[-1], nn.Sigmoid) else nn.CrossEntropy()
        return nn.Model(layers, loss, input_shape=self.shape, seed=0, dtype=self.dtype)

    def data(self, classes: int) -> tuple[np.ndarray, np.ndarray]:
        rng, rows = np.random.default_rng(0), self.batch * self.steps
        return rng.standard_normal((rows, *self.shape), self.dtype), rng.integers(
            classes, size=rows
        )


def dense(activation: type[nn.Layer], *sizes: int) -> Callable[[], list[nn.Layer]]:
    return lambda: [layer for size in sizes for layer in (nn.Dense(size), activation())][:-1]


def convolutions(*layers: nn.Layer) -> Callable[[], list[nn.Layer]]:
    hidden = [each for layer in layers for each in (layer, nn.ReLU())]
    return lambda: [*hidden, nn.GlobalAvgPool2D(), nn.Dense(10)]


def convnet() -> list[nn.Layer]:
    return architectures.mnist_convnet(dropout=0)


MAIN = {
    "sonar": Workload(dense(nn.Sigmoid, 5, 2), (60,), 1, "sgd", 2080),
    "nielsen": Workload(dense(nn.Sigmoid, 30, 10), (784,), 10, "sgd", 2000),
    "mlp": Workload(dense(nn.ReLU, 256, 128, 10), (784,), 128, "adam", 200),
    "depth-mlp": Workload(dense(nn.ReLU, 512, 256, 2), (3600,), 32, "adam", 80),
    "depth-cnn": Workload(architectures.depth_cnn, (60, 60, 1), 32, "adam", 60),
    "convnet": Workload(convnet, (28, 28, 1), 128, "adam", 30),
    "pyramidnet-20": Workload(
        lambda: architectures.pyramidnet(20), (32, 32, 3), 128, "momentum", 3
    ),
    "pyramidnet-110": Workload(
        lambda: architectures.pyramidnet(110), (32, 32, 3), 128, "momentum", 1
    ),
}

# Shapes that no constant in the kernels was chosen for.
OTHERS = {
    "5x5": Workload(convolutions(nn.Conv2D(20, 5), nn.Conv2D(50, 5)), (27, 31, 3), 48, "adam", 10),
    "strided": Workload(
        convolutions(nn.Conv2D(24, 7, 2, 3), nn.Conv2D(48, 3, 2, 1), nn.Conv2D(96, 1)),
        (128, 128, 3),
        16,
        "adam",
        10,
    ),
    "wide": Workload(
        convolutions(*[nn.Conv2D(256, 3, padding=1)] * 2), (14, 14, 256), 7, "adam", 8
    ),
    "convnet-1": Workload(convnet, (28, 28, 1), 1, "adam", 300),
    "convnet-1024": Workload(convnet, (28, 28, 1), 1024, "adam", 4),
    "convnet-float64": Workload(convnet, (28, 28, 1), 128, "adam", 8, "float64"),
}
