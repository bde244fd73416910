"""Eleven layers, each with a correct forward pass and one mistake in its backward pass.

    python examples/broken_layers.py        # which are still broken
    python examples/broken_layers.py 3      # the gradient check's report on number 3

Derive each backward pass from its forward pass and mend it. Ask for the report when you are stuck.
"""

import argparse

import numpy as np

import nanonet as nn


class Gaussian(nn.Layer):
    """a = e^(−z²)"""

    def forward(self, z, run):
        a = np.exp(-(z**2))
        return a, nn.Saved(z=z, a=a)

    def backward(self, saved, delta, run):
        return delta * 2 * saved.z * saved.a, {}


class ChannelMeans(nn.Layer):
    """The mean of each channel of an image."""

    def forward(self, a, run):
        return a.mean(axis=(1, 2)), nn.Saved(shape=a.shape)

    def backward(self, saved, delta, run):
        return np.broadcast_to(delta[:, None, None, :], saved.shape), {}


class Softplus(nn.Layer):
    """a = ln(1 + e^z)"""

    def forward(self, z, run):
        return np.logaddexp(0, z), nn.Saved(z=z)

    def backward(self, saved, delta, run):
        return delta, {}


class Square(nn.Layer):
    """The parameters of the next three layers: a square matrix."""

    def initial_parameters(self, shape, rng):
        return {"w": rng.normal(size=shape * 2) / np.sqrt(shape[0])}


class Linear(Square):
    """z = w a"""

    def forward(self, a, run):
        return a @ self.w.T, nn.Saved(a=a)

    def backward(self, saved, delta, run):
        return delta @ self.w, {"w": saved.a.T @ delta}


class Mixer(Square):
    """z = w a, once more"""

    def forward(self, a, run):
        return np.einsum("jk,nk->nj", self.w, a), nn.Saved(a=a)

    def backward(self, saved, delta, run):
        dw = np.einsum("nj,nk->jk", delta, saved.a)
        return np.einsum("kj,nj->nk", self.w, delta), {"w": dw}


class Block(Square):
    """z = a + tanh(w a)"""

    def forward(self, a, run):
        t = np.tanh(a @ self.w.T)
        return a + t, nn.Saved(a=a, t=t)

    def backward(self, saved, delta, run):
        inner = delta * (1 - saved.t**2)
        return inner @ self.w, {"w": inner.T @ saved.a}


class Shift(nn.Layer):
    """z = a + b"""

    def initial_parameters(self, shape, rng):
        return {"b": np.zeros(shape)}

    def forward(self, a, run):
        return a + self.b, nn.Saved()

    def backward(self, saved, delta, run):
        return delta, {"b": delta.mean(axis=0)}


class Logistic(nn.Layer):
    """a = 1 / (1 + e^−z)"""

    def forward(self, z, run):
        a = 1 / (1 + np.exp(-z))
        return a, nn.Saved(z=z, a=a)

    def backward(self, saved, delta, run):
        return delta * saved.z * (1 - saved.z), {}


class Shares(nn.Layer):
    """a_j = e^(z_j) / Σ_k e^(z_k)"""

    def forward(self, z, run):
        e = np.exp(z - z.max(axis=1, keepdims=True))
        a = e / e.sum(axis=1, keepdims=True)
        return a, nn.Saved(a=a)

    def backward(self, saved, delta, run):
        return delta * saved.a * (1 - saved.a), {}


class UnitLength(nn.Layer):
    """z = a / ‖a‖"""

    def forward(self, a, run):
        length = np.linalg.norm(a, axis=1, keepdims=True)
        return a / length, nn.Saved(z=a / length, length=length)

    def backward(self, saved, delta, run):
        return delta / saved.length, {}


class MovingAverage(nn.Layer):
    """The mean of `size` neighbouring values, at every `stride`-th position."""

    def __init__(self, size=3, stride=1):
        self.size, self.stride = size, stride

    def forward(self, a, run):
        starts = range(0, a.shape[1] - self.size + 1, self.stride)
        means = [a[:, i : i + self.size].mean(axis=1) for i in starts]
        return np.stack(means, axis=1), nn.Saved(starts=starts, shape=a.shape)

    def backward(self, saved, delta, run):
        below = np.zeros(saved.shape)
        for j, i in enumerate(saved.starts):
            below[:, i : i + self.size] = delta[:, [j]] / self.size
        return below, {}


# Each layer, and the shape of a sample to try it on.
EXERCISES = [
    (Gaussian(), (5,)),
    (ChannelMeans(), (3, 3, 2)),
    (Softplus(), (5,)),
    (Linear(), (5,)),
    (Mixer(), (5,)),
    (Block(), (5,)),
    (Shift(), (5,)),
    (Logistic(), (5,)),
    (Shares(), (5,)),
    (UnitLength(), (5,)),
    (MovingAverage(), (6,)),
]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("number", nargs="?", type=int, choices=range(1, len(EXERCISES) + 1))
    chosen = parser.parse_args(argv).number
    for number, (layer, shape) in enumerate(EXERCISES, 1):
        report = nn.check_gradients(layer, np.random.default_rng(0).normal(size=(4, *shape)))
        if chosen is None:
            print(f"{number:2}  {type(layer).__name__:14} {'mended' if report else 'broken'}")
        elif chosen == number:
            print(report)


if __name__ == "__main__":
    main()
