"""Write a layer, check it, and train with it: Swish, with a slope that each unit learns."""

import argparse
import sys

import numpy as np

import nanonet as nn


class Swish(nn.Layer):
    """a = z s, where s = σ(β z)"""

    def initial_parameters(self, shape, rng):
        return {"beta": np.ones(shape)}

    def forward(self, z, run):
        s = (1 + run.xp.tanh(self.beta * z / 2)) / 2  # σ, in a form that cannot overflow
        return z * s, nn.Saved(z=z, s=s)

    def backward(self, saved, delta, run):
        z, s = saved.z, saved.s
        inner = delta * z * s * (1 - s)  # ∂C/∂(β z)
        return delta * s + inner * self.beta, {"beta": (inner * z).sum(axis=0)}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    device = parser.parse_args(argv).device

    print(nn.check_gradients(Swish(), np.random.default_rng(0).normal(size=(4, 3))))
    nn.testing.check_layer(Swish)  # needs Hypothesis; silent if every case passes

    train, test = nn.split(*nn.datasets.sonar(), (0.75, 0.25), seed=0)
    layers = [nn.Standardize(), nn.Dense(8), Swish(), nn.Dense(1), nn.Sigmoid()]
    model = nn.Model(layers, nn.BinaryCrossEntropy(), seed=0, device=device)
    model.fit(*train, optimizer=nn.Adam(0.01), epochs=30, progress=False)
    print(f"Test accuracy: {model.evaluate(*test)['accuracy']:.0%}")
    print("beta, which started at 1:", model.parameters["2.beta"].round(2))
    return model


if __name__ == "__main__":
    try:
        main()
    except (ImportError, RuntimeError) as error:
        sys.exit(f"error: {error}")
