"""The equations and the reasons, for each kind of layer, loss and optimiser."""

from nanonet import layers

from ..nodes import Node, acts_as
from . import activations, dense, images, normalization, plain
from .base import Rule

RULES: dict[type, type[Rule]] = {
    **dict.fromkeys(activations.CURVES, activations.CurveRule),
    layers.Softmax: activations.SoftmaxRule,
    layers.Dense: dense.DenseRule,
    layers.Flatten: dense.FlattenRule,
    layers.Conv2D: images.ConvolutionRule,
    layers.MaxPool2D: images.MaxPoolRule,
    layers.AvgPool2D: images.AveragePoolRule,
    layers.GlobalAvgPool2D: images.GlobalPoolRule,
    layers.PadChannels: images.PadRule,
    layers.BatchNorm: normalization.NormRule,
    layers.LayerNorm: normalization.NormRule,
    layers.Dropout: plain.DropoutRule,
    layers.GaussianNoise: plain.NoiseRule,
    layers.Standardize: plain.StandardizeRule,
    layers.Residual: plain.ResidualRule,
}


def rule_for(node: Node) -> Rule:
    return next((rule for kind, rule in RULES.items() if acts_as(node.layer, kind)), Rule)(node)
