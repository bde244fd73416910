"""The pure JAX function that computes what a nanonet model does, from the same weights."""

import jax
import jax.numpy as jnp
from jax import lax

import nanonet as nn

# JAX's products and convolutions want the outputs' axis last.
AXES = {2: (1, 0), 4: (1, 2, 3, 0)}


def starting_values(model: nn.Model) -> tuple[dict, dict]:
    """The parameters and batch norm's running statistics, by name."""
    theta = {
        name: jnp.array(value.transpose(AXES.get(value.ndim)))
        for name, value in model.parameters.items()
    }
    running = {
        name.removesuffix(".gamma"): (jnp.zeros_like(value), jnp.ones_like(value))
        for name, value in theta.items()
        if name.endswith(".gamma")
    }
    return theta, running


def logits(model: nn.Model, theta: dict, running: dict, x: jax.Array, training: bool):
    """The logits, and the new running statistics."""
    running = dict(running)

    def chain(layers, a: jax.Array) -> jax.Array:
        for layer in layers:
            a = forward(layer, a)
        return a

    def forward(layer: nn.Layer, a: jax.Array) -> jax.Array:
        w, b, gamma, beta = (theta.get(f"{layer.path}.{p}") for p in ("w", "b", "gamma", "beta"))
        match layer:
            case nn.Dense():
                return a @ w + b
            case nn.Conv2D():
                strides, padding = [layer.stride] * 2, [(layer.padding, layer.padding)] * 2
                order = "NHWC", "HWIO", "NHWC"
                z = lax.conv_general_dilated(a, w, strides, padding, dimension_numbers=order)
                return z + b if layer.bias else z
            case nn.BatchNorm():
                mean, variance = old = running[layer.path]
                if training:
                    mean, variance = new = a.mean((0, 1, 2)), a.var((0, 1, 2))
                    blend = (o + layer.momentum * (n - o) for o, n in zip(old, new, strict=True))
                    running[layer.path] = tuple(blend)
                return (a - mean) * (gamma * lax.rsqrt(variance + layer.eps)) + beta
            case nn.Residual():
                return chain(layer.layers.layers, a) + chain(layer.shortcut.layers, a)
            case nn.PadChannels():
                return jnp.pad(a, [(0, 0)] * 3 + [(0, layer.channels - a.shape[3])])
            case nn.MaxPool2D():
                return _windows(a, layer.size).max((2, 4))
            case nn.AvgPool2D():
                return _windows(a, layer.size).mean((2, 4))
            case nn.GlobalAvgPool2D():
                return a.mean((1, 2))
            case nn.Flatten():
                return a.reshape(len(a), -1)
        return {nn.ReLU: jax.nn.relu, nn.Sigmoid: jax.nn.sigmoid}[type(layer)](a)

    return chain(model.layers[:-1], x), running


def _windows(a: jax.Array, size: int) -> jax.Array:
    """Side by side. On a CPU, pooling so trains faster than `lax.reduce_window` does."""
    down, across = a.shape[1] // size, a.shape[2] // size
    return a[:, : down * size, : across * size].reshape(len(a), down, size, across, size, -1)
