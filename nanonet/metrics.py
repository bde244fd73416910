"""How good predictions are. Each function takes the truth first.

With two classes, the last one is positive. With more, precision, recall and F1 are plain means
over the classes. A ratio with nothing to count, like precision with no positive answer, is 0.
"""

from typing import Any, NamedTuple

import numpy as np

from nanonet import checks
from nanonet.backend import Array
from nanonet.labels import as_classes, as_labels, distinct, encode, is_numeric, is_whole
from nanonet.text import listing

__all__ = [
    "accuracy",
    "balanced_accuracy",
    "confusion_matrix",
    "f1",
    "mae",
    "precision",
    "r2",
    "recall",
    "rmse",
    "roc_auc",
    "roc_curve",
]

HIGHER_IS_BETTER = {
    "loss": False,
    "accuracy": True,
    "balanced_accuracy": True,
    "precision": True,
    "recall": True,
    "f1": True,
    "roc_auc": True,
    "mae": False,
    "rmse": False,
    "r2": True,
}


def accuracy(y: Any, predicted: Any) -> float:
    """The share of samples that are labelled correctly."""
    return _label_metric("accuracy", y, predicted, None)


def balanced_accuracy(y: Any, predicted: Any) -> float:
    """The mean recall of the classes in `y`. Always answering one of two classes scores 0.5."""
    return _label_metric("balanced_accuracy", y, predicted, None)


def precision(y: Any, predicted: Any, classes: Any = None) -> float:
    """The share of positive predictions that are right."""
    return _label_metric("precision", y, predicted, classes)


def recall(y: Any, predicted: Any, classes: Any = None) -> float:
    """The share of positive samples that are found."""
    return _label_metric("recall", y, predicted, classes)


def f1(y: Any, predicted: Any, classes: Any = None) -> float:
    """The harmonic mean of precision and recall."""
    return _label_metric("f1", y, predicted, classes)


def label_metrics(truth: Array, predicted: Array, classes: int) -> dict[str, float]:
    """Accuracy, balanced accuracy, precision, recall and F1, from class numbers."""
    hits, actual, claimed = (
        np.bincount(each, minlength=classes)
        for each in (truth[truth == predicted], truth, predicted)
    )
    recalls = hits / np.maximum(actual, 1)
    counted = [1] if classes == 2 else actual + claimed > 0
    return {
        "accuracy": float(hits.sum() / len(truth)),
        "balanced_accuracy": float(recalls[actual > 0].mean()),
        "precision": float((hits / np.maximum(claimed, 1))[counted].mean()),
        "recall": float(recalls[counted].mean()),
        "f1": float((2 * hits / np.maximum(actual + claimed, 1))[counted].mean()),
    }


def confusion_matrix(
    y: Any, predicted: Any, classes: Any = None, threshold: float | None = None
) -> Array:
    """Counts, with a row for each true class and a column for each predicted one.

    With a `threshold`, `predicted` holds scores, and those that reach it count as positive.
    """
    if threshold is None:
        truth, answers, count = _class_numbers(y, predicted, classes)
    else:
        truth, scores = _positives_and_scores(y, predicted, classes)
        answers, count = scores >= checks.number("threshold", threshold), 2
    return np.bincount(truth * count + answers, minlength=count**2).reshape(count, count)


class Roc(NamedTuple):
    """The points of a ROC curve, from the highest threshold to the lowest."""

    false_positive_rate: Array
    true_positive_rate: Array
    threshold: Array


def roc_curve(y: Any, scores: Any, classes: Any = None) -> Roc:
    """The false and true positive rates as the threshold comes down through every score."""
    truth, scores = _positives_and_scores(y, scores, classes)
    if truth.min() == truth.max():
        raise ValueError("A ROC curve needs samples of both classes; y has only one.")
    order = np.argsort(-scores)
    truth, scores = truth[order], scores[order]
    ends = np.append(scores[1:] != scores[:-1], True)  # equal scores pass a threshold together
    found, false = (np.append(0, np.cumsum(each)[ends]) for each in (truth, 1 - truth))
    return Roc(false / false[-1], found / found[-1], np.append(np.inf, scores[ends]))


def roc_auc(
    y: Any, scores: Any, classes: Any = None, max_fpr: float = 1.0, rescale: bool = True
) -> float:
    """The area under the ROC curve, up to a false positive rate of `max_fpr`.

    A partial area is rescaled so that chance is 0.5 and perfect is 1 (McClish), as scikit-learn's
    is. With `rescale=False` it is the plain area, at most `max_fpr`.
    """
    checks.number("max_fpr", checks.positive("max_fpr", max_fpr), least=0, most=1)
    fpr, tpr, _ = roc_curve(y, scores, classes)
    stop = np.searchsorted(fpr, max_fpr)
    edge = np.interp(max_fpr, fpr[stop - 1 : stop + 1], tpr[stop - 1 : stop + 1])
    area = float(np.trapezoid(np.append(tpr[:stop], edge), np.append(fpr[:stop], max_fpr)))
    chance = max_fpr**2 / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2 if rescale else area


def mae(y: Any, predicted: Any) -> float:
    """The mean absolute error."""
    y, predicted = _values(y, predicted)
    return float(np.abs(predicted - y).mean())


def rmse(y: Any, predicted: Any) -> float:
    """The root of the mean squared error, averaged over the outputs."""
    y, predicted = _values(y, predicted)
    return float(np.sqrt(((predicted - y) ** 2).mean(axis=0)).mean())


def r2(y: Any, predicted: Any) -> float:
    """The share of the variance explained, averaged over the outputs. The mean of y scores 0."""
    y, predicted = _values(y, predicted)
    error, variance = ((predicted - y) ** 2).mean(axis=0), (y - y[0]).var(axis=0)
    unexplained = np.divide(error, variance, out=np.sign(error), where=variance > 0)
    return float(1 - unexplained.mean())


def _pair(y: Any, predicted: Any) -> tuple[Array, Array]:
    given = as_labels(y), as_labels(predicted, "predicted")
    y, predicted = (each[:, 0] if each.shape[1:] == (1,) else each for each in given)
    if y.shape != predicted.shape or not y.size:
        raise ValueError(f"y has shape {given[0].shape} and the predictions {given[1].shape}.")
    return y, predicted


def _values(y: Any, predicted: Any) -> list[Array]:
    return [each.reshape(len(each), -1).astype(np.float64) for each in _pair(y, predicted)]


def _classes(given: Any, *labels: Array) -> Array:
    if labels[0].ndim != 1:
        raise ValueError(f"This metric needs one label a sample; y has shape {labels[0].shape}.")
    if given is not None:
        return as_classes(given)
    if len({each.dtype.kind in "biuf" for each in labels}) > 1:
        raise ValueError("y and the predictions must be labels of one kind, not text and numbers.")
    found = distinct(np.concatenate(labels))
    if is_numeric(found) and not is_whole(found):
        raise ValueError("This metric takes labels, not scores: compare them with a threshold.")
    return np.array([0, 1]) if set(found.tolist()) <= {0, 1} else found


def _class_numbers(y: Any, predicted: Any, classes: Any) -> tuple[Array, Array, int]:
    y, predicted = _pair(y, predicted)
    classes = _classes(classes, y, predicted)
    return encode(y, classes), encode(predicted, classes, "predicted"), len(classes)


def _label_metric(name: str, y: Any, predicted: Any, classes: Any) -> float:
    return label_metrics(*_class_numbers(y, predicted, classes))[name]


def _positives_and_scores(y: Any, scores: Any, classes: Any) -> tuple[Array, Array]:
    if np.shape(scores)[1:] == (2,):
        raise ValueError("Give the positive class's scores alone: predict_proba(x)[:, 1].")
    y, scores = _pair(y, scores)
    classes = _classes(classes, y)
    if len(classes) != 2:
        raise ValueError(f"Scores need exactly two classes; got {listing(classes.tolist())}.")
    return encode(y, classes), scores.astype(np.float64)
