"""Small models that between them have every layer, loss and optimiser."""

import numpy as np
import pandas as pd

import nanonet as nn
from examples import backprop_steps

RNG = np.random.default_rng(0)
ROWS, IMAGES, GREYS = RNG.normal(size=(3, 4)), RNG.normal(size=(2, 6, 5, 2)), RNG.random((2, 6, 6))
AMOUNTS = RNG.normal(size=(3, 2))
NAMES = ["<script>", "a_b", "50%"]


class Cube(nn.Layer):
    def initial_parameters(self, shape, rng):
        return {"my_scale": rng.normal(size=shape)}

    def forward(self, a, run):
        return self.my_scale * a**3, nn.Saved(a=a)

    def backward(self, saved, delta, run):
        return 3 * delta * self.my_scale * saved.a**2, {"my_scale": (delta * saved.a**3).sum(0)}


class Quartic(nn.Loss):
    def cost(self, a, y):
        return ((a - y) ** 4).sum(axis=1)

    def gradient(self, a, y):
        return 4 * (a - y) ** 3


class Sign(nn.Optimizer):
    def update(self, theta, gradient, lr, t):
        return theta - lr * np.sign(gradient)


def dense(*middle, outputs=2):
    return [nn.Dense(3), *middle, nn.Dense(outputs)]


def image(*layers):
    return [*layers, nn.Flatten(), nn.Dense(2)]


CASES = {
    "curves": (
        dense(nn.Tanh(), nn.Dense(3, False), nn.BipolarSigmoid(), nn.GELU(), nn.LeakyReLU(0.1)),
        nn.MeanSquaredError(), ROWS, AMOUNTS, nn.SGD(0.1, 0.9, weight_decay=0.1),
    ),
    "one sample": (
        [nn.Standardize(), *dense(nn.ReLU(), outputs=1)],
        nn.BinaryCrossEntropy(), ROWS[:1], [1], nn.Adam(weight_decay=0.1),
    ),
    "softmax": (dense(nn.Sigmoid(), outputs=3), nn.CrossEntropy(), ROWS[:1], [2], nn.RMSProp()),
    "weighted": (
        dense(nn.Softmax(), outputs=3),
        nn.CrossEntropy([1, 2, 3], label_smoothing=0.1), ROWS, [0, 1, 2], nn.AdamW(),
    ),
    "weighted binary": (
        dense(nn.Dropout(0.4), nn.GaussianNoise(0.1), outputs=1),
        nn.BinaryCrossEntropy([1, 3], 0.2), ROWS, [0, 1, 1], nn.SGD(0.1, 0.9, nesterov=True),
    ),
    "saturated binary": ([nn.Dense(1)], nn.BinaryCrossEntropy(), ROWS * 300, [0, 1, 1], nn.SGD(0)),
    "saturated softmax": ([nn.Dense(3)], nn.CrossEntropy(), ROWS * 3000, [0, 1, 2], nn.SGD(1e-9)),
    "norms": (
        [*dense(nn.BatchNorm(), nn.LayerNorm(), nn.Standardize()), nn.Unstandardize()],
        nn.Huber(0.5), ROWS, AMOUNTS * 100, nn.SGD(0.1),
    ),
    "nested": (
        dense(nn.Residual([nn.ReLU(), nn.Sequential([nn.Dense(3), nn.Tanh()])], [nn.Dense(3)])),
        nn.Quadratic(), ROWS, AMOUNTS, nn.SGD(0.1),
    ),
    "convnet": (
        image(nn.Conv2D(2, 2), nn.ReLU(), nn.MaxPool2D(2, 1), nn.Conv2D(2, 2), nn.MaxPool2D(2)),
        nn.CrossEntropy(), GREYS[:1], [1], nn.SGD(0.1),
    ),
    "windows": (
        image(
            nn.BatchNorm(), nn.MaxPool2D((3, 2), 1, padding=1), nn.LayerNorm(),
            nn.Conv2D(3, (2, 3), stride=(2, 1), padding=(1, 2), dilation=2, bias=False),
            nn.AvgPool2D(3, 2, "same"),
        ),
        nn.Quadratic(), IMAGES, AMOUNTS[:2], nn.SGD(0.1),
    ),
    "residual": (
        [
            nn.BatchNorm(), nn.Residual([nn.Conv2D(2, 3, 2, 1), nn.BatchNorm()], "pad"),
            nn.Residual([nn.Conv2D(2, 1)]), nn.ReLU(), nn.GlobalAvgPool2D(),
        ],
        nn.CrossEntropy(), GREYS, [0, 1], nn.SGD(0.1),
    ),
    "image out": ([nn.Conv2D(2, 3)], nn.Huber(), IMAGES, IMAGES[:, 2:, 2:], nn.SGD(0.1)),
    "padded pool": (
        image(nn.Conv2D(1, 1), nn.MaxPool2D(2, 3, padding=1)),
        nn.Quadratic(), IMAGES, AMOUNTS[:2], nn.SGD(0.1),
    ),
    "residual first": (
        [nn.Residual([nn.Tanh(), nn.Conv2D(2, 1)]), nn.Sigmoid()],
        nn.Quadratic(), IMAGES, IMAGES / 2, nn.SGD(0.1),
    ),
    "your own": (dense(Cube(), nn.Tanh()), Quartic(), ROWS, AMOUNTS, Sign(0.01)),
    "block in a block": (
        [*dense(nn.Residual([nn.Residual([nn.Dense(3)]), nn.Tanh()])), nn.Tanh(), nn.Sigmoid()],
        nn.BinaryCrossEntropy(), ROWS, AMOUNTS > 0, nn.SGD(0.1),
    ),
    "no parameters": ([nn.Tanh()], nn.Quadratic(), AMOUNTS, AMOUNTS, nn.SGD(0.1)),
}  # fmt: skip


def case(name, **options):
    """A model, x, y and an optimiser, one step into training."""
    layers, loss, x, y, optimizer = CASES[name]
    model = nn.Model(layers, loss, **{"seed": 1, "dtype": "float64"} | options).build(x, y)
    model.step(x, y, optimizer)
    return model, x, y, optimizer


def mazur(digits=4):
    example = backprop_steps
    return nn.explain(example.network(), example.X, example.Y, nn.SGD(0.5), digits=digits)


def awkward_names():
    x = pd.DataFrame(ROWS[:1, :3], columns=NAMES)
    model = nn.Model([nn.Dense(3)], nn.CrossEntropy({"<script>": 2}), classes=NAMES, seed=0)
    return nn.explain(model, x, ["a_b"])
