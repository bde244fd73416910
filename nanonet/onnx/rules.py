"""Each built-in layer's forward pass, as it is when predicting, in ONNX operators."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nanonet import kernels, layers
from nanonet.backend import to_host
from nanonet.layers.base import channels_of
from nanonet.layers.sliding import Sliding

from .graph import Graph


def translate(g: Graph, layer: layers.Layer, a: str) -> str:
    """Add the layer to the graph, and name its output."""
    # By exact type: a subclass may compute anything, and must not pass for its parent.
    if type(layer) not in RULES:
        raise TypeError(
            f"Cannot export layer {layer.path}, {type(layer).__name__}: only nanonet's own layers "
            "have an ONNX form, and subclasses of them do not. Use built-in layers in its place."
        )
    outer, g.scope = g.scope, layer.path
    output = RULES[type(layer)](g, layer, a)
    g.scope = outer
    return output


def sequential(g: Graph, layer: layers.Sequential, a: str) -> str:
    for each in layer.layers:
        a = translate(g, each, a)
    return a


def residual(g: Graph, layer: layers.Residual, a: str) -> str:
    return g("Add", translate(g, layer.layers, a), translate(g, layer.shortcut, a))


def dense(g: Graph, layer: layers.Dense, a: str) -> str:
    return g("Gemm", a, layer.w, *([layer.b] if layer.bias else []), transB=1)


def leaky_relu(g: Graph, layer: layers.LeakyReLU, z: str) -> str:
    return g("Add", g("Relu", z), g("Mul", g("Min", z, 0), layer.slope))


def gelu(g: Graph, layer: layers.GELU, z: str) -> str:
    u = g("Mul", z, g("Add", g("Mul", g("Mul", z, z), layer.C3), layer.C1))
    return g("Mul", g("Mul", z, 0.5), g("Add", g("Tanh", u), 1))


def batch_norm(g: Graph, layer: layers.BatchNorm, a: str) -> str:
    scale = to_host(layer.gamma) / np.sqrt(to_host(layer.variance) + layer.eps)
    return g("Add", g("Mul", g("Sub", a, layer.mean), scale), layer.beta)


def layer_norm(g: Graph, layer: layers.LayerNorm, a: str) -> str:
    centred = g("Sub", a, g("ReduceMean", a, axes=[-1]))
    variance = g("ReduceMean", g("Mul", centred, centred), axes=[-1])
    x_hat = g("Div", centred, g("Sqrt", g("Add", variance, layer.eps)))
    return g("Add", g("Mul", x_hat, layer.gamma), layer.beta)


def pad_channels(g: Graph, layer: layers.PadChannels, a: str) -> str:
    added = layer.channels - channels_of(layer.input_shape)
    ends = [0] * (2 * len(layer.output_shape) + 1) + [added]  # all the starts, then all the ends
    return g("Pad", _images(g, layer, a), g.integers(ends))


# Runtimes have ONNX's own window operators for float32 only. In float64, which is there to keep
# its digits, the windows are gathered and the layer's equation is written out.


def convolution(g: Graph, layer: layers.Conv2D, a: str) -> str:
    w, b = to_host(layer.w), [layer.b] if layer.bias else []
    if g.dtype == np.float32:
        dilations = layer.window(layer.input_shape).dilation
        return _slide(g, layer, "Conv", a, w.transpose(0, 3, 1, 2), *b, dilations=dilations)
    patches = g.reshape(_cells(g, layer, a), (*layer.output_shape[:2], w[0].size))
    z = g("MatMul", patches, w.reshape(len(w), -1).T)
    return g("Add", z, *b) if b else z


def max_pool(g: Graph, layer: layers.MaxPool2D, a: str) -> str:
    if g.dtype == np.float32:
        return _slide(g, layer, "MaxPool", a)
    return g("ReduceMax", _cells(g, layer, a, fill=-np.inf), axes=[3, 4], keepdims=0)


def average_pool(g: Graph, layer: layers.AvgPool2D, a: str) -> str:
    if g.dtype == np.float32:
        return _slide(g, layer, "AveragePool", a, count_include_pad=0)
    window = layer.window(layer.input_shape)
    n = kernels.window_sum(np.ones((1, *window.image, 1)), window)
    return g("Div", g("ReduceSum", _cells(g, layer, a), g.integers([3, 4]), keepdims=0), n)


def global_average_pool(g: Graph, layer: layers.GlobalAvgPool2D, a: str) -> str:
    return g("ReduceMean", _images(g, layer, a), axes=[1, 2], keepdims=0)


def _images(g: Graph, layer: layers.Layer, a: str) -> str:
    """(N, H, W) is one channel."""
    return g.reshape(a, (*layer.input_shape, 1)) if len(layer.input_shape) == 2 else a


def _margins(window: kernels.Window) -> list[int]:
    """The padding at the top, left, bottom and right."""
    return [*window.before, *(np.subtract(window.padded, window.image) - window.before).tolist()]


def _slide(g: Graph, layer: Sliding, operator: str, a: str, *weights: Any, **options: Any) -> str:
    """One of ONNX's window operators, which take (N, C, H, W)."""
    window = layer.window(layer.input_shape)
    options |= {"kernel_shape": window.size, "strides": window.stride, "pads": _margins(window)}
    a = g("Transpose", _images(g, layer, a), perm=[0, 3, 1, 2])
    return g("Transpose", g(operator, a, *weights, **options), perm=[0, 2, 3, 1])


def _cells(g: Graph, layer: Sliding, a: str, fill: float = 0) -> str:
    """cells[n, y, x, i, j] is the pixel under cell (i, j) of the window at stop (y, x)."""
    window = layer.window(layer.input_shape)
    top, left, bottom, right = _margins(window)
    a = g("Pad", _images(g, layer, a), g.integers([0, top, left, 0, 0, bottom, right, 0]), fill)
    for axis in (1, 0):
        stops = np.arange(window.output[axis]) * window.stride[axis]
        offsets = np.arange(window.size[axis]) * window.dilation[axis]
        a = g("Gather", a, g.integers(stops[:, None] + offsets), axis=axis + 1)
    return g("Transpose", a, perm=[0, 1, 3, 2, 4, 5])


RULES: dict[type, Callable[[Graph, Any, str], str]] = {
    layers.Sequential: sequential,
    layers.Residual: residual,
    layers.Dense: dense,
    layers.Flatten: lambda g, layer, a: g("Flatten", a),
    layers.Sigmoid: lambda g, layer, z: g("Sigmoid", z),
    layers.BipolarSigmoid: lambda g, layer, z: g("Tanh", g("Mul", z, 0.5)),
    layers.Tanh: lambda g, layer, z: g("Tanh", z),
    layers.ReLU: lambda g, layer, z: g("Relu", z),
    layers.LeakyReLU: leaky_relu,
    layers.GELU: gelu,
    layers.Softmax: lambda g, layer, z: g("Softmax", z, axis=-1),
    layers.Dropout: lambda g, layer, a: a,
    layers.GaussianNoise: lambda g, layer, a: a,
    layers.Standardize: lambda g, layer, a: g("Div", g("Sub", a, layer.mean), layer.std),
    layers.Unstandardize: lambda g, layer, a: g("Add", g("Mul", a, layer.std), layer.mean),
    layers.BatchNorm: batch_norm,
    layers.LayerNorm: layer_norm,
    layers.PadChannels: pad_channels,
    layers.Conv2D: convolution,
    layers.MaxPool2D: max_pool,
    layers.AvgPool2D: average_pool,
    layers.GlobalAvgPool2D: global_average_pool,
}
