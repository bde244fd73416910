"""Neural networks in NumPy, with backpropagation spelled out."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import architectures, augment, datasets, initializers, metrics, plots, schedules, testing
from .backend import array_module, mpi
from .cross_validation import cross_validate
from .data.readers import read_images, read_table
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
from .onnx import export_onnx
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
    "export_onnx",
    "folds",
    "initializers",
    "load",
    "metrics",
    "mpi",
    "plots",
    "read_images",
    "read_table",
    "schedules",
    "split",
    "testing",
    "worksheet",
]


if not TYPE_CHECKING:  # or any misspelt name would pass the type checker

    def __getattr__(name: str) -> ModuleType:
        if name == "sklearn":  # it imports scikit-learn, which is optional and slow to load
            return importlib.import_module("nanonet.sklearn")
        raise AttributeError(f"module 'nanonet' has no attribute {name!r}")
