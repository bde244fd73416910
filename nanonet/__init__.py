"""Neural networks in NumPy, with backpropagation spelled out."""

from . import datasets, initializers, metrics, plots, schedules
from .backend import array_module, elementwise
from .cross_validation import cross_validate
from .data.splits import folds, split
from .gradcheck import check_gradients
from .history import History
from .layers import (
    GELU,
    BipolarSigmoid,
    Dense,
    Dropout,
    Flatten,
    GaussianNoise,
    Layer,
    LeakyReLU,
    ReLU,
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
    "BinaryCrossEntropy",
    "BipolarSigmoid",
    "CrossEntropy",
    "Dense",
    "Diverged",
    "Dropout",
    "Flatten",
    "GaussianNoise",
    "History",
    "Huber",
    "Layer",
    "LeakyReLU",
    "Loss",
    "MeanSquaredError",
    "Model",
    "Optimizer",
    "Quadratic",
    "RMSProp",
    "ReLU",
    "Run",
    "Saved",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Standardize",
    "Tanh",
    "Unstandardize",
    "array_module",
    "check_gradients",
    "cross_validate",
    "datasets",
    "elementwise",
    "folds",
    "initializers",
    "load",
    "metrics",
    "plots",
    "schedules",
    "split",
]
