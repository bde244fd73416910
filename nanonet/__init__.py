"""Neural networks in NumPy, with backpropagation spelled out."""

from . import architectures, augment, datasets, initializers, metrics, plots, schedules, testing
from .backend import array_module
from .cross_validation import cross_validate
from .data.splits import folds, split
from .explain import explain, worksheet
from .gradcheck import check_gradients
from .history import History
from .layers import (
    GELU,
    AvgPool2D,
    BatchNorm,
    BipolarSigmoid,
    Conv2D,
    Dense,
    Dropout,
    Flatten,
    GaussianNoise,
    GlobalAvgPool2D,
    Layer,
    LayerNorm,
    LeakyReLU,
    MaxPool2D,
    PadChannels,
    ReLU,
    Residual,
    Run,
    Saved,
    Sequential,
    Sigmoid,
    Softmax,
    Standardize,
    Tanh,
    Unstandardize,
)
from .losses import BinaryCrossEntropy, CrossEntropy, Huber, Loss, MeanSquaredError, Quadratic
from .model import Model, load
from .optimizers import SGD, Adam, AdamW, Optimizer, RMSProp
from .training.divergence import Diverged

__version__ = "0.1.0"

__all__ = [
    "GELU",
    "SGD",
    "Adam",
    "AdamW",
    "AvgPool2D",
    "BatchNorm",
    "BinaryCrossEntropy",
    "BipolarSigmoid",
    "Conv2D",
    "CrossEntropy",
    "Dense",
    "Diverged",
    "Dropout",
    "Flatten",
    "GaussianNoise",
    "GlobalAvgPool2D",
    "History",
    "Huber",
    "Layer",
    "LayerNorm",
    "LeakyReLU",
    "Loss",
    "MaxPool2D",
    "MeanSquaredError",
    "Model",
    "Optimizer",
    "PadChannels",
    "Quadratic",
    "RMSProp",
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
    "architectures",
    "array_module",
    "augment",
    "check_gradients",
    "cross_validate",
    "datasets",
    "explain",
    "folds",
    "initializers",
    "load",
    "metrics",
    "plots",
    "schedules",
    "split",
    "testing",
    "worksheet",
]
