"""The mathematics of each layer, forward and backward.

With z^l = w^l a^(l−1) + b^l and a^l = φ(z^l), backpropagation is four equations:

    δ^L = ∇_a C ⊙ φ′(z^L)                     losses.py, then activations.py
    δ^l = ((w^(l+1))ᵀ δ^(l+1)) ⊙ φ′(z^l)      dense.py, then activations.py
    ∂C/∂b^l_j = δ^l_j                         dense.py
    ∂C/∂w^l_jk = a^(l−1)_k δ^l_j              dense.py
"""

from .activations import GELU, Activation, BipolarSigmoid, LeakyReLU, ReLU, Sigmoid, Softmax, Tanh
from .base import Layer, Saved
from .convolution import Conv2D
from .dense import Dense, Flatten
from .noise import Dropout, GaussianNoise
from .normalization import BatchNorm, LayerNorm
from .pooling import AvgPool2D, GlobalAvgPool2D, MaxPool2D
from .residual import PadChannels, Residual
from .run import Run, Visit
from .scaling import Standardize, Unstandardize
from .sequential import Sequential

__all__ = [
    "GELU",
    "Activation",
    "AvgPool2D",
    "BatchNorm",
    "BipolarSigmoid",
    "Conv2D",
    "Dense",
    "Dropout",
    "Flatten",
    "GaussianNoise",
    "GlobalAvgPool2D",
    "Layer",
    "LayerNorm",
    "LeakyReLU",
    "MaxPool2D",
    "PadChannels",
    "ReLU",
    "Residual",
    "Run",
    "Saved",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Standardize",
    "Tanh",
    "Unstandardize",
    "Visit",
]
