"""What the outputs mean: how y becomes targets, and how outputs become answers."""

from typing import Any, TypeAlias

import numpy as np

from nanonet import labels, metrics
from nanonet.backend import Array, Shape
from nanonet.losses import BinaryCrossEntropy, LogitLoss, Loss
from nanonet.settings import Configurable
from nanonet.text import listing


class Regression(Configurable):
    """The outputs are the answers. `flat` is true when y came as a vector."""

    headline = ("mae",)
    metric_names = ("mae", "rmse", "r2")
    default_threshold = None

    def __init__(self, shape: Shape, flat: bool = False) -> None:
        self.shape, self.flat = shape, flat

    def encode(self, y: Array, name: str) -> Array:
        if y.dtype.kind not in "biuf":
            raise ValueError(f"This model predicts numbers, but {name} holds {y.item(0)!r}.")
        if self.shape not in (y.shape[1:], (*y.shape[1:], 1)):
            raise _mismatch(y, self.shape, name)
        return y.reshape(len(y), *self.shape)

    def targets(self, encoded: Array) -> Array:
        return encoded

    def answers(self, a: Array, threshold: None) -> Array:
        return a[:, 0] if self.flat else a

    def measure(self, encoded: Array, a: Array, threshold: None, brief: bool) -> dict[str, float]:
        names = self.headline if brief else self.metric_names
        return {name: getattr(metrics, name)(encoded, a) for name in names}


class Classification(Configurable):
    """One class a sample: by one output and a threshold, or by the largest of several outputs.

    `bounds` are the targets for "no" and "yes". Encoded, y is a vector of class numbers, or for
    soft labels a matrix of probabilities with a column for each output.
    """

    headline = ("accuracy", "balanced_accuracy")

    def __init__(self, classes: Array, outputs: int, bounds: tuple[float, float]) -> None:
        self.classes, self.outputs, self.bounds = classes, outputs, bounds
        self.binary = len(classes) == 2
        self.default_threshold = sum(bounds) / 2 if self.binary else None
        ranking = ["roc_auc"] if self.binary else []
        self.metric_names = (*self.headline, "precision", "recall", "f1", *ranking)
        if len(classes) != max(outputs, 2):
            raise ValueError(
                f"There are {len(classes)} classes ({listing(classes.tolist())}) but the network "
                f"has {outputs} output{'s' * (outputs > 1)}. Give it one for each class"
                + (", or name all the classes with classes=." if outputs > len(classes) else ".")
            )

    def encode(self, y: Array, name: str) -> Array:
        y = _column_as_vector(y)
        if y.ndim == 1:
            known = self.outputs > 1 or not _are_soft(y) or np.isin(y, self.classes).all()
            return labels.encode(y, self.classes, name) if known else y[:, None]
        y = _probabilities(y, self.outputs, name)
        sums = y.sum(axis=1, keepdims=True, dtype=np.float64)
        if (off := np.abs(sums - 1) > 0.011).any():  # thirds typed as 0.33 pass
            raise ValueError(
                f"Row {off.argmax()} of {name} sums to {sums[off][0]:g}, not 1. For samples "
                "with several classes each, use BinaryCrossEntropy."
            )
        return y / sums

    def class_numbers(self, encoded: Array) -> Array:
        if encoded.ndim == 1:
            return encoded
        return (
            encoded.argmax(axis=1) if self.outputs > 1 else (encoded[:, 0] >= 0.5).astype(np.intp)
        )

    def targets(self, encoded: Array) -> Array:
        if encoded.ndim == 1:
            encoded = encoded[:, None] == np.arange(len(self.classes))[-self.outputs :]
        low, high = self.bounds
        return low + (high - low) * encoded

    def probabilities(self, a: Array) -> Array:
        low, high = self.bounds
        p = ((a - low) / (high - low)).clip(0, 1)
        if self.outputs == 1:
            return np.hstack([1 - p, p])
        p = np.maximum(p, np.finfo(p.dtype).tiny)
        return p / p.sum(axis=1, keepdims=True)

    def scores(self, a: Array) -> Array:
        """The case for the positive class, in the units of the threshold."""
        low, high = self.bounds
        return a[:, 0] if self.outputs == 1 else low + (high - low) * self.probabilities(a)[:, 1]

    def decide(self, a: Array, threshold: float | None) -> Array:
        if self.binary and (self.outputs == 1 or threshold != self.default_threshold):
            return (self.scores(a) >= threshold).astype(np.intp)
        return a.argmax(axis=1)

    def answers(self, a: Array, threshold: float | None) -> Array:
        return self.classes[self.decide(a, threshold)]

    def measure(
        self, encoded: Array, a: Array, threshold: float | None, brief: bool
    ) -> dict[str, float]:
        truth = self.class_numbers(encoded)
        values = metrics.label_metrics(truth, self.decide(a, threshold), len(self.classes))
        if brief:
            return {name: values[name] for name in self.headline}
        if self.binary:
            both = truth.min() < truth.max()
            values["roc_auc"] = metrics.roc_auc(truth, self.scores(a)) if both else float("nan")
        return values


class MultiLabel(Configurable):
    """Each output answers its own yes-or-no question. Metrics count all the answers together."""

    headline = ("accuracy", "balanced_accuracy")
    metric_names = (*headline, "precision", "recall", "f1")
    default_threshold = 0.5

    def __init__(self, outputs: int) -> None:
        self.outputs = outputs

    def encode(self, y: Array, name: str) -> Array:
        return _probabilities(y, self.outputs, name)

    def targets(self, encoded: Array) -> Array:
        return encoded

    def probabilities(self, a: Array) -> Array:
        return a

    def answers(self, a: Array, threshold: float | None) -> Array:
        return (a >= threshold).astype(np.intp)

    def measure(
        self, encoded: Array, a: Array, threshold: float | None, brief: bool
    ) -> dict[str, float]:
        truth, answers = self.answers(encoded, 0.5).ravel(), self.answers(a, threshold).ravel()
        values = metrics.label_metrics(truth, answers, 2)
        return {name: values[name] for name in (self.headline if brief else self.metric_names)}


Task: TypeAlias = Regression | Classification | MultiLabel


def infer_task(
    y: Array, shape: Shape, bounds: tuple[float, float] | None, loss: Loss, classes: Array
) -> Task:
    """Decide from the first y seen, or if that is None, from the network alone."""
    vector = None if y is None or _column_as_vector(y).ndim > 1 else _column_as_vector(y)
    classifies = classes is not None or isinstance(loss, LogitLoss)
    if vector is not None and not classifies:
        several = shape[0] > 1 and len(shape) == 1 and labels.is_whole(vector)
        bounded = shape == (1,) and bounds is not None and vector.dtype.kind in "iu"
        classifies = not labels.is_numeric(vector) or several or bounded
    if not classifies:
        return Regression(shape, flat=y is not None and y.ndim == 1)
    if len(shape) != 1:
        raise ValueError(
            f"To classify, the outputs must be a vector, but they have shape {shape}. "
            "End the network with Flatten() and a Dense layer."
        )
    (outputs,) = shape
    if isinstance(loss, BinaryCrossEntropy) and outputs > 1 and y is not None and vector is None:
        if classes is not None and len(classes) != outputs:
            raise ValueError(f"There are {len(classes)} classes but {outputs} outputs.")
        return MultiLabel(outputs)
    if classes is None:
        classes = _infer_classes(vector, outputs)
    return Classification(classes, outputs, bounds or (0.0, 1.0))


def _infer_classes(y: Array, outputs: int) -> Array:
    numbered = np.arange(max(outputs, 2))
    if y is None or (outputs == 1 and _are_soft(y)):
        return numbered
    found = labels.distinct(y)
    if len(found) < len(numbered):  # a small sample need not show every class
        if found.dtype == bool and len(numbered) == 2:
            return numbered.astype(bool)
        if labels.is_numeric(found) and np.isin(found, numbered).all():
            return numbered.astype(np.promote_types(found.dtype, np.min_scalar_type(outputs)))
        if len(found) == 1:
            raise ValueError(
                f"y has one class only, {found.item()!r}. Name them all with classes=."
            )
    return found


def _column_as_vector(y: Array) -> Array:
    return y[:, 0] if y.shape[1:] == (1,) else y


def _are_soft(y: Array) -> bool:
    return y.dtype.kind == "f" and not labels.is_whole(y) and y.min() >= 0 and y.max() <= 1


def _probabilities(y: Array, outputs: int, name: str) -> Array:
    if y.shape[1:] != (outputs,):
        raise _mismatch(y, (outputs,), name)
    if y.dtype.kind not in "biuf" or y.min() < 0 or y.max() > 1:
        raise ValueError(f"As a matrix, {name} must hold probabilities, from 0 to 1.")
    return y


def _mismatch(y: Any, shape: Shape, name: str) -> ValueError:
    return ValueError(f"The outputs have shape {(len(y), *shape)} but {name} has shape {y.shape}.")
