"""Comparing what backward claims with (C(θ + h) − C(θ − h)) / 2h."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from nanonet.backend import Array, Shape, to_host
from nanonet.layers.base import Gradients

from .problems import Problem
from .report import Finding

STEPS = (1e-5, 1e-7)  # the second is for curves too sharp, or corners too near, for the first
TOLERANCE = 1e-5  # relative
NUDGE = 1e-2  # far enough to leave a kink behind, in values of size 1


class Comparison(NamedTuple):
    excess: float  # the error as a multiple of what is allowed: above 1 is wrong
    backward: float
    measured: float
    steady: bool = True  # false if the measurement changes with the step about as much as it is off


def slopes(
    problem: Problem, values: Callable[[], Array], name: str, direction: Array, h: float
) -> tuple[Array, float]:
    """How fast `values()` change as one array moves in `direction`, and their rounding error."""
    with problem.moved({name: h * direction}):
        above = values()
    with problem.moved({name: -h * direction}):
        below = values()
    return (above - below) / (2 * h), float(30 * np.finfo(float).eps * np.linalg.norm(above) / h)


def one_hot(shape: Shape, index: int) -> Array:
    array = np.zeros(shape)
    array.flat[index] = 1
    return array


def is_comparable(claimed: Array, array: Array) -> bool:
    fits = claimed is not None and np.shape(claimed) == array.shape
    return fits and bool(np.isfinite(to_host(claimed)).all())


class Checker:
    """Tests a problem's gradients, and sets the kinks apart."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.claimed = problem, problem.gradients()
        self._nearby = functools.cache(self._point_nearby)

    def findings(self, entries: int) -> list[Finding]:
        findings = []
        for name, array in self.problem.arrays.items():
            sample = self.problem.rng.choice(array.size, min(array.size, entries), replace=False)
            findings.append(self.finding(name, sample))
        strays = sorted(self.claimed.keys() - self.problem.arrays.keys())
        return findings + [Finding(name, False) for name in strays]

    def finding(self, name: str, indices: Iterable[int]) -> Finding:
        """From these entries and, unless they are all there are, a direction through them all."""
        array = self.problem.arrays[name]
        if not is_comparable(self.claimed.get(name), array):
            return Finding(name, False)
        shape, chosen = array.shape, sorted(set(indices))
        results, kinks = [], 0
        for index in [*chosen, None] if len(chosen) < array.size else chosen:
            if index is None:
                entry, direction = None, self.problem.rng.normal(size=shape) / np.sqrt(array.size)
            else:
                entry = tuple(map(int, np.unravel_index(index, shape)))
                direction = one_hot(shape, index)
            result = self._compare(name, self.claimed[name], direction)
            if 1 < result.excess < np.inf and self._is_kink(name, direction):
                kinks += 1
            else:
                results.append((entry, result))
        if not results:
            return Finding(name, True, kinks=kinks)
        # A wrong entry says more than a wrong direction does.
        entry, worst = max(
            results,
            key=lambda r: (r[1].excess > 1, r[0] is not None, abs(r[1].backward - r[1].measured)),
        )
        return Finding(name, worst.excess <= 1, entry, worst.backward, worst.measured, kinks)

    def _compare(self, name: str, claimed: Array, direction: Array) -> Comparison:
        backward = float((to_host(claimed) * direction).sum())
        tries = []
        for h in STEPS:
            terms, rounding = slopes(self.problem, self.problem.terms, name, direction, h)
            measured = float(terms.sum())
            allowed = TOLERANCE * max(abs(backward), abs(measured)) + rounding + 1e-10
            excess = abs(backward - measured) / allowed
            tries.append(Comparison(np.inf if np.isnan(excess) else excess, backward, measured))
            if excess <= 1:
                return tries[-1]
        best, drift = min(tries), abs(tries[0].measured - tries[1].measured)
        return best._replace(steady=abs(backward - best.measured) > 30 * drift)

    def _is_kink(self, name: str, direction: Array) -> bool:
        """At a corner, such as ReLU's at 0, the two disagree, but agree nearby. A fault stays."""
        agreements = objections = 0
        for attempt in range(6):
            nudges, claimed = self._nearby(attempt)
            with self.problem.moved(nudges):
                result = self._compare(name, claimed[name], direction)
            # A large network has so many corners that a step may cross one here too.
            agreements += result.excess <= 1
            objections += result.excess > 1 and result.steady
            if 2 in (agreements, objections):
                break
        return agreements == 2

    def _point_nearby(self, attempt: int) -> tuple[dict[str, Array], Gradients]:
        nudges = self.problem.nudges(NUDGE)
        with self.problem.moved(nudges):
            return nudges, self.problem.gradients()


def suspects(problem: Problem, name: str, claimed: Array, most: int = 48) -> list[int]:
    """The entries worth a look: all, or a sample and some that halving shows to be wrong."""
    claimed, rng = to_host(claimed), problem.rng
    if claimed.size <= most:
        return list(range(claimed.size))

    def error(indices: Array) -> float:
        direction = np.zeros(claimed.shape)
        direction.flat[indices] = rng.normal(size=len(indices))
        measured = slopes(problem, problem.terms, name, direction, STEPS[1])[0].sum()
        return float(abs(measured - (claimed * direction).sum()))

    found = set(rng.choice(claimed.size, most // 2, replace=False).tolist())
    for _ in range(4):
        indices = rng.permutation(claimed.size)
        while len(indices) > 1:
            indices = max(np.array_split(indices, 2), key=error)
        found.add(int(indices[0]))
    return sorted(found)
