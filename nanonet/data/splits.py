"""Dividing rows into parts that keep the classes' proportions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nanonet import checks, labels
from nanonet.backend import Array, array_module


class Part(NamedTuple):
    """Some rows: their inputs and their targets."""

    x: Any
    y: Any


def split(
    x: Any,
    y: Any,
    fractions: Sequence[float] = (0.8, 0.2),
    *,
    seed: int | None = 0,
    groups: Any = None,
    shuffle: bool = True,
) -> list[Part]:
    """One `(x, y)` for each fraction. Every row lands in exactly one.

    Args:
        fractions: Each part's share of the rows. Classes keep their proportions in each.
        seed: Decides the parts. None gives new ones each time.
        groups: A label for each row. Rows with the same one stay together.
        shuffle: False cuts the rows in their order instead, as a time series needs.
    """
    if np.ndim(fractions) != 1 or len(fractions) < 2:
        raise ValueError(f"fractions must be two or more, like (0.8, 0.2); got {fractions!r}.")
    shares = [checks.positive("A fraction", fraction) for fraction in fractions]
    if not math.isclose(sum(shares), 1, abs_tol=1e-6):
        raise ValueError(f"The fractions must sum to 1; {fractions!r} sums to {sum(shares):g}.")
    strata = strata_of(y)
    same_length(x, strata, "y")
    if shuffle:
        part = deal(strata, shares, np.random.default_rng(seed), groups)
        parts: list[Array] = [part == i for i in range(len(shares))]
    elif groups is None:
        edges = [0, *np.cumsum(_sizes(len(strata), shares)).tolist()]
        parts = [slice(*pair) for pair in itertools.pairwise(edges)]  # a memory map stays on disk
    else:
        raise ValueError("shuffle=False cuts at fixed rows, so it cannot keep groups together.")
    return [Part(take(x, rows), take(y, rows)) for rows in parts]


def folds(
    y: Any, folds: int = 5, *, seed: Any = 0, groups: Any = None
) -> list[tuple[Array, Array]]:
    """The training and test row numbers of each stratified fold, as `cross_validate` deals them."""
    count, rng = checks.whole("folds", folds, least=2), np.random.default_rng(seed)
    part = deal(strata_of(y), [1 / count] * count, rng, groups, first_sees_all=False)
    return [(np.flatnonzero(part != i), np.flatnonzero(part == i)) for i in range(count)]


def take(data: Any, rows: Array) -> Any:
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if isinstance(data, list | tuple | range):
        return [data[row] for row in np.arange(len(data))[rows]]
    return data[rows if isinstance(rows, slice) else array_module(data).asarray(rows)]


def same_length(x: Any, other: Any, name: str) -> None:
    if len(x) != len(other):
        raise ValueError(f"There are {len(x)} samples, but {name} has {len(other)} rows.")


def strata_of(y: Any) -> Array:
    """Each row's class number; all zero when y does not look like labels."""
    y = labels.as_labels(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.ndim == 2 and y.dtype.kind in "biuf" and len(y) and np.allclose(y.sum(axis=1), 1):
        return y.argmax(axis=1)
    if y.ndim == 1 and len(found := labels.distinct(y)) <= max(len(y) // 2, 2):
        return labels.encode(y, found)
    return np.zeros(len(y), np.intp)


def deal(
    strata: Array,
    shares: Sequence[float],
    rng: np.random.Generator,
    groups: Any = None,
    first_sees_all: bool = True,
) -> Array:
    """The part that each row goes to."""
    sizes = _sizes(len(strata), shares)
    if groups is not None:
        return _deal_groups(strata, sizes, rng, groups)
    # Lay the parts' places evenly along a line, and the rows along it class by class.
    places = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    shuffled = rng.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    part = np.empty(len(strata), np.intp)
    part[order] = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(places, kind="stable")]
    if first_sees_all:
        _give_first_every_class(part, strata, shuffled)
    return part


def _sizes(count: int, shares: Sequence[float]) -> Array:
    sizes = np.diff(np.round(np.cumsum(shares) / sum(shares) * count), prepend=0).astype(np.intp)
    if sizes.min() < 1:
        raise ValueError(f"{count} rows are too few for parts of {min(shares):.3g} of them.")
    return sizes


def _give_first_every_class(part: Array, strata: Array, shuffled: Array) -> None:
    """The first part is trained on, so a class that missed it swaps a row with the commonest."""
    counts = np.bincount(strata[part == 0], minlength=strata.max() + 1)
    for missing in np.intersect1d(np.flatnonzero(counts == 0), strata):
        commonest = counts.argmax()
        if counts[commonest] > 1:
            needed = shuffled[(strata == missing)[shuffled].argmax()]
            spare = shuffled[((strata == commonest) & (part == 0))[shuffled].argmax()]
            part[needed], part[spare] = 0, part[needed]
            counts[commonest] -= 1


def _deal_groups(strata: Array, sizes: Array, rng: np.random.Generator, groups: Any) -> Array:
    groups = labels.as_labels(groups, "groups").ravel()
    same_length(strata, groups, "groups")
    group = labels.encode(groups, labels.distinct(groups))
    members = np.split(strata[np.argsort(group)], np.cumsum(np.bincount(group))[:-1])
    if len(members) < len(sizes):
        raise ValueError(f"{len(members)} groups are too few for {len(sizes)} parts.")
    quota = np.outer(sizes / sizes.sum(), np.bincount(strata))  # of each class, in each part
    held = np.zeros_like(quota)
    empty = np.ones(len(sizes), bool)
    part = np.empty(len(members), np.intp)
    # Large groups go first, while there is room; the noise lets the seed reorder similar ones.
    order = np.argsort(-np.bincount(group) * rng.uniform(1, 3, len(members)))
    for placed, i in enumerate(order):
        classes, counts = np.unique(members[i], return_counts=True)
        fullness = ((held[:, classes] + counts / 2) / quota[:, classes]) @ counts
        if empty.sum() == len(members) - placed:
            fullness[~empty] = np.inf
        part[i] = chosen = fullness.argmin()
        held[chosen, classes] += counts
        empty[chosen] = False
    return part[group]
