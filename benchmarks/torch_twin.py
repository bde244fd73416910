"""The PyTorch module that computes what a nanonet model does, with the same weights."""

import numpy as np
import torch
from torch import nn as tnn

import nanonet as nn


class Residual(tnn.Module):
    def __init__(self, branch: tnn.Module, shortcut: tnn.Module) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.branch(x).add_(self.shortcut(x))


def twin(model: nn.Model) -> tnn.Module:
    """It takes (N, C, H, W) images and gives logits."""
    return _chain(model.layers[:-1]).to(getattr(torch, model.theta.dtype.name))


def _chain(layers) -> tnn.Module:
    befores = [None, *layers]
    return tnn.Sequential(*(_module(*pair) for pair in zip(layers, befores, strict=False)))


def _module(layer: nn.Layer, before: nn.Layer | None) -> tnn.Module:
    match layer:
        case nn.Dense():
            w = layer.w
            if isinstance(before, nn.Flatten) and len(before.input_shape) == 3:
                w = w.reshape(-1, *before.input_shape).transpose(0, 3, 1, 2).reshape(w.shape)
            return _with(tnn.Linear(w.shape[1], w.shape[0]), w, layer.b)
        case nn.Conv2D():
            sizes = layer.w.shape[3], layer.filters, layer.size, layer.stride, layer.padding
            conv = tnn.Conv2d(*sizes, layer.dilation, bias=layer.bias)
            return _with(conv, layer.w.transpose(0, 3, 1, 2), layer.b if layer.bias else None)
        case nn.BatchNorm():
            return _with(tnn.BatchNorm2d(len(layer.gamma)), layer.gamma, layer.beta)
        case nn.Residual():
            return Residual(_chain(layer.layers.layers), _chain(layer.shortcut.layers))
        case nn.PadChannels():
            return tnn.ConstantPad3d((0, 0, 0, 0, 0, layer.channels - layer.input_shape[2]), 0)
        case nn.MaxPool2D():
            return tnn.MaxPool2d(layer.size, layer.stride, layer.padding)
        case nn.AvgPool2D():
            return tnn.AvgPool2d(layer.size, layer.stride, ceil_mode=layer.padding == "same")
        case nn.GlobalAvgPool2D():
            return tnn.Sequential(tnn.AdaptiveAvgPool2d(1), tnn.Flatten())
        case nn.ReLU():
            return tnn.ReLU(inplace=True)
    return {nn.Sigmoid: tnn.Sigmoid, nn.Flatten: tnn.Flatten}[type(layer)]()


def _with(module: tnn.Module, weight: np.ndarray, bias: np.ndarray | None) -> tnn.Module:
    module.weight = tnn.Parameter(torch.from_numpy(weight.copy()))
    if bias is not None:
        module.bias = tnn.Parameter(torch.from_numpy(bias.copy()))
    return module
