"""Neural networks in NumPy, with backpropagation spelled out."""

import importlib
from typing import TYPE_CHECKING, Any

from .backend import array_module, mpi
from .explain import explain, worksheet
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
from .optimizers import SGD, Adam, AdamW, Optimizer, RMSProp

if TYPE_CHECKING:
    from . import architectures, augment, datasets, initializers, metrics, plots, schedules, testing
    from .cross_validation import cross_validate
    from .data.readers import read_images, read_table
    from .data.splits import folds, split
    from .gradcheck import check_gradients
    from .history import History
    from .model import Model, load
    from .onnx import export_onnx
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


# These load on first use, so that importing the package costs little more than NumPy does.
_MODULE_OF = {
    "Diverged": "training.divergence",
    "History": "history",
    "Model": "model",
    "check_gradients": "gradcheck",
    "cross_validate": "cross_validation",
    "export_onnx": "onnx",
    "folds": "data.splits",
    "load": "model",
    "read_images": "data.readers",
    "read_table": "data.readers",
    "split": "data.splits",
}

if not TYPE_CHECKING:  # or any misspelt name would pass the type checker

    def __getattr__(name: str) -> Any:
        if name in _MODULE_OF:
            return getattr(importlib.import_module(f"nanonet.{_MODULE_OF[name]}"), name)
        if name in __all__ or name == "sklearn":  # which * leaves out, as it needs scikit-learn
            return importlib.import_module(f"nanonet.{name}")
        raise AttributeError(f"module 'nanonet' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
