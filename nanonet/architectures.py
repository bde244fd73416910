"""Well-known networks, each as a list of layers for `Model`."""

from nanonet import checks
from nanonet.initializers import He
from nanonet.layers import (
    BatchNorm,
    Conv2D,
    Dense,
    Dropout,
    Flatten,
    GlobalAvgPool2D,
    Layer,
    MaxPool2D,
    ReLU,
    Residual,
    Sigmoid,
    Softmax,
)


def pyramidnet(depth: int = 110, alpha: float = 48, classes: int = 10) -> list[Layer]:
    """Han, Kim and Kim's (2017) residual network, which widens evenly from 16 to 16 + alpha."""
    if checks.whole("depth", depth, least=8) % 6 != 2:
        raise ValueError(f"depth must be 6n + 2, such as 20, 56 or 110; got {depth}.")
    checks.number("alpha", alpha, least=0)
    per_stage = (depth - 2) // 6

    def conv(filters: int, stride: int = 1) -> Conv2D:
        return Conv2D(filters, 3, stride, padding=1, bias=False, init=He(fan="out"))

    layers: list[Layer] = [conv(16), BatchNorm()]
    for k in range(1, 3 * per_stage + 1):
        width = round(16 + alpha * k / (3 * per_stage))
        stride = 2 if k in (per_stage + 1, 2 * per_stage + 1) else 1
        block = [BatchNorm(), conv(width, stride), BatchNorm(), ReLU(), conv(width), BatchNorm()]
        layers.append(Residual(block, shortcut="pad"))
    return [*layers, BatchNorm(), ReLU(), GlobalAvgPool2D(), *_classifier(classes)]


def mnist_convnet(classes: int = 10, dropout: float = 0.5) -> list[Layer]:
    """The small network of Keras's MNIST example, for 28×28 grey images."""
    features = [Conv2D(32, 3), ReLU(), MaxPool2D(2), Conv2D(64, 3), ReLU(), MaxPool2D(2), Flatten()]
    return [*features, *([Dropout(dropout)] if dropout else []), *_classifier(classes)]


def depth_mlp() -> list[Layer]:
    """Arnold's (2016) dense network that answers yes or no for a 60×60 depth image."""
    return [Flatten(), Dense(512), ReLU(), Dense(256), ReLU(), Dense(1), Sigmoid()]


def depth_cnn() -> list[Layer]:
    """Arnold's (2016) convolutional network for the same question."""
    return [Conv2D(16, 3), ReLU(), MaxPool2D(3), Flatten(), Dense(128), ReLU(), Dense(1), Sigmoid()]


def _classifier(classes: int) -> list[Layer]:
    return [Dense(checks.whole("classes", classes, least=2)), Softmax()]
