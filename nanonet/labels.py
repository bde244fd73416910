"""Labels of any type, and their numbers 0, 1, 2, ... in a list of classes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array, to_host
from nanonet.text import listing


def as_labels(values: Any, name: str = "y") -> Array:
    """`values` as a host array with nothing missing, and each label of the type it came as."""
    try:
        labels = to_host(values)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length.") from error
    if labels.ndim == 0:
        raise ValueError(f"{name} must have one entry for each sample; got {values!r}.")
    if labels.dtype.kind == "U" and isinstance(values, list | tuple):
        as_given = np.array(values, object)
        if not all(isinstance(label, str) for label in as_given.flat):
            labels = as_given  # NumPy would turn the 1 of [1, "a"] into "1"
    if labels.dtype.kind in "OT":
        import pandas as pd

        labels = labels.astype(object)
        _refuse_missing(pd.isna(labels), labels, name)
        if all(isinstance(label, int | float | np.number | np.bool_) for label in labels.flat):
            labels = np.array(labels.tolist())
    if labels.dtype.kind in "fmM":
        _refuse_missing(~np.isfinite(labels), labels, name)
    return labels


def _refuse_missing(missing: Array, labels: Array, name: str) -> None:
    if missing.any():
        row, *rest = where = np.unravel_index(missing.argmax(), missing.shape)
        column = f", column {rest[0]}" if rest else ""
        raise ValueError(f"{name} holds {labels[where]} at row {row}{column}. Drop or fill it.")


def is_numeric(labels: Array) -> bool:
    return labels.dtype.kind in "iuf"


def is_whole(labels: Array) -> bool:
    return is_numeric(labels) and bool((labels % 1 == 0).all())


def distinct(labels: Array) -> Array:
    """The labels that occur, sorted."""
    if labels.dtype != object:
        return np.unique(labels)
    found = list(dict.fromkeys(labels.tolist()))
    try:
        found.sort()
    except TypeError:
        found.sort(key=repr)
    return np.fromiter(found, object, len(found))


def as_classes(classes: Iterable[Any]) -> Array:
    if isinstance(classes, set | frozenset) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a list of the labels, in order; got {classes!r}.")
    checked = as_labels(classes if hasattr(classes, "dtype") else list(classes), "classes")
    if checked.ndim != 1 or len(checked) < 2 or len(distinct(checked)) < len(checked):
        raise ValueError(f"classes must list two or more different labels; got {classes!r}.")
    return checked.copy()


def encode(labels: Array, classes: Array, name: str = "y") -> Array:
    """The position of each label in `classes`."""
    position = {label: i for i, label in enumerate(classes.tolist())}
    found, inverse = labels, slice(None)
    if labels.dtype != object:
        found, inverse = np.unique(labels, return_inverse=True)  # type: ignore[assignment]
    try:
        return np.array([position[label] for label in found.tolist()], np.intp)[inverse]
    except KeyError as error:
        raise ValueError(
            f"{name} has the label {error.args[0]!r}, which is not among the classes: "
            f"{listing(position)}."
        ) from None


def class_weights(
    weights: Mapping[Any, float] | Sequence[float], classes: Sequence[Any], name: str
) -> tuple[float, ...]:
    """A weight for each class, in order. A mapping may leave out those that weigh 1."""
    if isinstance(weights, Mapping):
        if unknown := [label for label in weights if label not in classes]:
            raise ValueError(
                f"{name} has a weight for {listing(unknown)}, "
                f"but the classes are {listing(classes)}."
            )
        weights = [weights.get(label, 1.0) for label in classes]
    if len(weights) != len(classes):
        raise ValueError(f"{name} has {len(weights)} weights for {len(classes)} classes.")
    return tuple(checks.number(f"A weight in {name}", weight, least=0) for weight in weights)


def as_weights(values: Any, count: int) -> Array:
    """`sample_weight`, checked."""
    weights = as_labels(values, "sample_weight")
    if weights.shape != (count,) or weights.dtype.kind not in "biuf":
        raise ValueError(
            f"sample_weight must be {count} numbers, one for each sample; "
            f"got {weights.dtype} of shape {weights.shape}."
        )
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}.")
    return weights.astype(np.float64)
