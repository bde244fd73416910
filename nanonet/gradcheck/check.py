"""Comparing what backward claims with (C(θ + h) − C(θ − h)) / 2h."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from nanonet import checks
from nanonet.backend import Array, array_module, to_host
from nanonet.layers import Layer
from nanonet.model import Model

from . import problems
from .problems import Problem
from .report import Finding, GradientReport

STEPS = (1e-5, 1e-7)  # the second is for curves too sharp, or corners too near, for the first
TOLERANCE = 1e-5  # relative
NUDGE = 1e-2  # far enough to leave a kink behind, in values of size 1


def check_gradients(
    subject: Layer | Model,
    x: Any,
    y: Any = None,
    *,
    training: bool = True,
    entries: int = 40,
    seed: int = 0,
) -> GradientReport:
    """Check `(layer, x)` or `(model, x, y)` in float64, on a copy. The report is true if it passes.

    Of each array it checks up to `entries` entries, and one random direction through them all.
    """
    rng = np.random.default_rng(seed)
    checks.whole("entries", entries)
    if isinstance(subject, Model) != (y is not None):
        raise TypeError("Call check_gradients(layer, x) or check_gradients(model, x, y).")
    with np.errstate(all="ignore"):
        if isinstance(subject, Model):
            problem = problems.of_model(subject, x, y, training)
        else:
            layer = checks.instance("The subject, unless a Model,", subject, Layer, "Dense(10)")
            problem = problems.of_layer(layer, x, training, rng)
        if not problem.arrays:
            raise ValueError("The model has no parameters to check. Use check_gradients(layer, x).")
        claimed = problem.gradients()
        findings = [
            _check(problem, name, claimed.get(name), entries, rng) for name in problem.arrays
        ]
    for name in sorted(claimed.keys() - problem.arrays.keys()):
        findings.append(Finding(name, False, note="it has a gradient but is not a parameter."))
    return GradientReport(tuple(findings))


class Comparison(NamedTuple):
    excess: float  # the error as a multiple of what is allowed: above 1 is wrong
    backward: float
    measured: float


def _check(
    problem: Problem, name: str, claimed: Array, entries: int, rng: np.random.Generator
) -> Finding:
    array = problem.arrays[name]
    if claimed is None:
        return Finding(name, False, note="backward gave no gradient for it.")
    claimed = to_host(claimed)
    if claimed.shape != array.shape:
        return Finding(
            name, False, note=f"it has shape {array.shape}, but its gradient {claimed.shape}."
        )
    if not np.isfinite(claimed).all():
        return Finding(name, False, note="its gradient holds a NaN or an infinity.")
    results, kinks = [], 0
    for entry, direction in _directions(array.shape, entries, rng):
        result = _compare(problem, name, claimed, direction)
        if 1 < result.excess < np.inf and _is_kink(problem, name, direction, rng):
            kinks += 1
        else:
            results.append((entry, result))
    if not results:
        return Finding(name, True, kinks=kinks)
    # A wrong entry says more than a wrong direction does.
    entry, worst = max(results, key=lambda r: (r[1].excess > 1, r[0] is not None, r[1].excess))
    return Finding(name, worst.excess <= 1, entry, worst.backward, worst.measured, kinks)


def _directions(
    shape: tuple[int, ...], entries: int, rng: np.random.Generator
) -> Iterator[tuple[tuple[int, ...] | None, Array]]:
    size = int(np.prod(shape))
    for index in rng.choice(size, min(size, entries), replace=False):
        direction = np.zeros(shape)
        direction.flat[index] = 1
        yield tuple(map(int, np.unravel_index(index, shape))), direction
    if size > entries:
        yield None, rng.normal(size=shape) / np.sqrt(size)


def _compare(problem: Problem, name: str, claimed: Array, direction: Array) -> Comparison:
    backward = float((to_host(claimed) * direction).sum())
    tries = []
    for h in STEPS:
        with _moved(problem, {name: h * direction}):
            above = problem.terms()
        with _moved(problem, {name: -h * direction}):
            below = problem.terms()
        measured = float((above - below).sum() / (2 * h))
        rounding = 30 * np.finfo(float).eps * float(np.linalg.norm(above)) / h
        allowed = TOLERANCE * max(abs(backward), abs(measured)) + rounding + 1e-10
        excess = abs(backward - measured) / allowed
        tries.append(Comparison(np.inf if np.isnan(excess) else excess, backward, measured))
        if excess <= 1:
            break
    return min(tries)


def _is_kink(problem: Problem, name: str, direction: Array, rng: np.random.Generator) -> bool:
    """At a corner, such as ReLU's at 0, the two disagree there but agree nearby. A fault stays."""
    agreements = 0
    for attempt in range(3):
        nudges = {key: _nudge(to_host(array), rng) for key, array in problem.arrays.items()}
        with _moved(problem, nudges):
            agreements += _compare(problem, name, problem.gradients()[name], direction).excess <= 1
        if attempt == 1 and agreements != 1:
            break
    return agreements >= 2


def _nudge(array: Array, rng: np.random.Generator) -> Array:
    """Small values get a small nudge: a large one could leave a fault behind as well."""
    size = float(np.clip(np.abs(array).max() or 1, 1e-3, 1))
    return NUDGE * size * rng.normal(size=array.shape)


@contextlib.contextmanager
def _moved(problem: Problem, offsets: Mapping[str, Array]) -> Iterator[None]:
    before = {name: problem.arrays[name].copy() for name in offsets}
    for name, offset in offsets.items():
        problem.arrays[name] += array_module(problem.arrays[name]).asarray(offset)
    yield
    for name, values in before.items():
        problem.arrays[name][...] = values
