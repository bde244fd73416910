"""The networks that are timed, with their batches and optimisers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import nanonet as nn
from nanonet import architectures

RATES, MOMENTUM = {"SGD": 0.01, "momentum": 0.01, "Adam": 0.001}, 0.9


@dataclass
class Workload:
    about: str
    layers: Callable[[], list[nn.Layer]]
    shape: tuple[int, ...]
    batch: int
    optimizer: str
    steps: int  # in an epoch: about 0.3 s of PyTorch's time on two cores, where a step allows
    dtype: str = "float32"

    @property
    def rows(self) -> int:
        return self.batch * self.steps

    @property
    def images(self) -> bool:
        return len(self.shape) > 1

    @property
    def rate(self) -> float:
        return RATES[self.optimizer]

    @property
    def momentum(self) -> float:
        return MOMENTUM if self.optimizer == "momentum" else 0.0

    @property
    def parts(self) -> int:
        """In how many parts a peer predicts all the rows, so that each stays near the cache."""
        return math.ceil(self.rows / (64 if self.images else 2048))

    def model(self) -> nn.Model:
        layers = self.layers()
        loss = nn.BinaryCrossEntropy() if isinstance(layers[-1], nn.Sigmoid) else nn.CrossEntropy()
        return nn.Model(layers, loss, input_shape=self.shape, seed=0, dtype=self.dtype)

    def new_optimizer(self) -> nn.Optimizer:
        return nn.Adam(self.rate) if self.optimizer == "Adam" else nn.SGD(self.rate, self.momentum)

    def data(self, model: nn.Model) -> tuple[np.ndarray, np.ndarray]:
        rng, classes = np.random.default_rng(0), max(model.layers[-1].output_shape[0], 2)
        x = rng.standard_normal((self.rows, *self.shape), self.dtype)
        return x, rng.integers(classes, size=self.rows)

    def operations(self) -> dict[str, int]:
        """Multiplications and additions with weights, for a step or a call of each job.

        This is the textbook count. Winograd's method needs fewer, so by this count it seems to
        use more of the machine than it does, and may even pass 100%.
        """
        first, *rest = (2 * layer.multiply_adds() for layer in self.model().layers)
        forward = first + sum(rest)
        # Each of the two gradients costs a forward pass, but the input needs no gradient.
        step = self.batch * (3 * forward - first)
        return {"fit": step, "one": forward, "many": self.rows * forward}


def dense(activation: type[nn.Layer], *sizes: int) -> Callable[[], list[nn.Layer]]:
    return lambda: [layer for size in sizes for layer in (nn.Dense(size), activation())][:-1]


def convolutions(*layers: nn.Layer, normalized: bool = False) -> Callable[[], list[nn.Layer]]:
    after = [nn.BatchNorm, nn.ReLU] if normalized else [nn.ReLU]
    hidden = [each for layer in layers for each in (layer, *(kind() for kind in after))]
    return lambda: [*hidden, nn.GlobalAvgPool2D(), nn.Dense(10)]


def convnet(batch: int, steps: int, dtype: str = "float32") -> Workload:
    about, layers = "The MNIST convnet", lambda: architectures.mnist_convnet(dropout=0)
    return Workload(about, layers, (28, 28, 1), batch, "Adam", steps, dtype)


def mlp(batch: int, steps: int, dtype: str = "float32") -> Workload:
    layers = dense(nn.ReLU, 256, 128, 10)
    return Workload("784-256-128-10", layers, (784,), batch, "Adam", steps, dtype)


def pyramidnet(depth: int) -> Workload:
    return Workload(
        "α = 48", lambda: architectures.pyramidnet(depth), (32, 32, 3), 128, "momentum", 1
    )


MAIN = {
    "sonar": Workload("60-5-2", dense(nn.Sigmoid, 5, 2), (60,), 1, "SGD", 1040),
    "nielsen": Workload("784-30-10", dense(nn.Sigmoid, 30, 10), (784,), 10, "SGD", 800),
    "mlp": mlp(128, 160),
    "depth-mlp": Workload("3600-512-256-2", dense(nn.ReLU, 512, 256, 2), (3600,), 32, "Adam", 64),
    "depth-cnn": Workload("The 60×60 CNN", architectures.depth_cnn, (60, 60, 1), 32, "Adam", 24),
    "convnet": convnet(128, 10),
    "pyramidnet-20": pyramidnet(20),
    "pyramidnet-110": pyramidnet(110),
}

# Shapes that no constant in the kernels was chosen for.
UNTUNED = {
    "5x5": Workload(
        "Two 5×5 layers on 27×31×3",
        convolutions(nn.Conv2D(20, 5), nn.Conv2D(50, 5)),
        (27, 31, 3), 48, "Adam", 8,
    ),
    "1x1": Workload(
        "Three 1×1 layers on 14×14×256",
        convolutions(nn.Conv2D(64, 1), nn.Conv2D(256, 1), nn.Conv2D(64, 1)),
        (14, 14, 256), 32, "Adam", 12,
    ),
    "strided": Workload(
        "7×7 and 3×3 by twos, then 1×1, on 128×128×3",
        convolutions(nn.Conv2D(24, 7, 2, 3), nn.Conv2D(48, 3, 2, 1), nn.Conv2D(96, 1)),
        (128, 128, 3), 16, "Adam", 8,
    ),
    "large": Workload(
        "Two 3×3 layers on 128×128×3",
        convolutions(nn.Conv2D(16, 3, padding=1), nn.Conv2D(32, 3, padding=1)),
        (128, 128, 3), 8, "Adam", 5,
    ),
    "odd": Workload(
        "Three 3×3 layers with batch norm on 19×23×3",
        convolutions(*[nn.Conv2D(n, 3, bias=False) for n in (21, 37, 45)], normalized=True),
        (19, 23, 3), 50, "momentum", 10,
    ),
    "wide": Workload(
        "Two 3×3 layers on 14×14×256",
        convolutions(*[nn.Conv2D(256, 3, padding=1)] * 2),
        (14, 14, 256), 7, "Adam", 4,
    ),
    "convnet-1": convnet(1, 250),
    "convnet-1024": convnet(1024, 1),
    "convnet-float64": convnet(128, 3, "float64"),
    "deep": Workload("20 layers of 32", dense(nn.ReLU, *[32] * 20, 10), (32,), 32, "Adam", 150),
    "mlp-7": mlp(7, 300),
    "mlp-1024": mlp(1024, 30),
    "mlp-float64": mlp(128, 80, "float64"),
}  # fmt: skip

WORKLOADS = MAIN | UNTUNED
