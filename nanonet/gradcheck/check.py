"""Checking a layer or a model as a whole and, if that fails, finding the part to blame."""

from __future__ import annotations

from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import to_host
from nanonet.layers import Layer
from nanonet.model import Model

from . import causes, conduct
from .differences import Checker, is_comparable, suspects
from .problems import LayerProblem, ModelProblem, Problem, of_layer
from .report import Fault, Finding, GradientReport

ENTRIES = 40
BUDGET = 10_000_000  # values computed for the sake of single entries


def check_gradients(
    subject: Layer | Model,
    x: Any,
    y: Any = None,
    *,
    training: bool = True,
    entries: int | None = None,
    seed: int = 0,
) -> GradientReport:
    """Check `(layer, x)` or `(model, x, y)` in float64, on a copy. The report is true if it passes.

    If the check fails, the report names the layer at fault and the likely cause.

    Args:
        training: The mode of the pass. Dropout keeps one mask throughout.
        entries: How many single entries of each array to try, besides one random direction
            through them all. By default 40, and fewer or none in a large network.
        seed: Decides the entries, the directions, and the random δ that a layer is given.
    """
    rng = np.random.default_rng(checks.whole("seed", seed, least=0))
    if entries is not None:
        checks.whole("entries", entries)
    if isinstance(subject, Model) != (y is not None):
        raise TypeError(
            "Call check_gradients(layer, x) or check_gradients(model, x, y). "
            "To check a loss, make it a model's."
        )
    problem: Problem
    with np.errstate(all="ignore"):
        if isinstance(subject, Model):
            problem = ModelProblem(subject, x, y, training, rng)
        else:
            layer = checks.instance("The subject, unless a Model,", subject, Layer, "Dense(10)")
            problem = of_layer(layer, x, training, rng)
        if not problem.arrays:
            raise ValueError("The model has no parameters to check. Use check_gradients(layer, x).")
        return _examine(problem, entries)


def _examine(problem: Problem, entries: int | None) -> GradientReport:
    try:
        if isinstance(problem, LayerProblem) and (rule := conduct.broken_rule(problem)):
            return GradientReport((), _faults_inside(problem, entries) or (_breach(problem, rule),))
        checker = Checker(problem)
    except Exception:
        # An error of the wrong shape makes an innocent layer further down raise.
        if faults := _faults_inside(problem, entries):
            return GradientReport((), faults)
        raise
    findings = tuple(checker.findings(entries or min(ENTRIES, BUDGET // problem.work)))
    wrong = [finding for finding in findings if not finding.passed]
    if not wrong:
        # Saturated units or zero weights can leave only zeros to compare, and hide a fault.
        own = problem.users_layers() if isinstance(problem, ModelProblem) else ()
        hidden = (fault for part in own for fault in _examine(part, entries).faults)
        return GradientReport(findings, tuple(hidden))
    # A wrong error spoils every gradient below it, so each layer is tried by itself.
    faults = _faults_inside(problem, entries) or _writers_inside(problem)
    if not faults and isinstance(problem, LayerProblem):
        faults = tuple(_fault(problem, checker, finding) for finding in wrong)
    return GradientReport(findings, faults or (_UNPLACED,))


def _faults_inside(problem: Problem, entries: int | None) -> tuple[Fault, ...]:
    # A layer is not to blame for a NaN that it was handed.
    parts = (part for part in problem.parts() if np.isfinite(to_host(part.x)).all())
    return tuple(fault for part in parts for fault in _examine(part, entries).faults)


def _writers_inside(problem: Problem) -> tuple[Fault, ...]:
    """Such a layer has right gradients itself, and spoils those of its neighbours."""
    faults: list[Fault] = []
    for part in problem.parts():
        if conduct.changes_its_arguments(part):
            faults += _writers_inside(part) or [_breach(part, "in place")]
    return tuple(faults)


def _breach(problem: LayerProblem, rule: str) -> Fault:
    return Fault(problem.path, repr(problem.layer), _NO_ARRAY, rule, conduct.RULES[rule])


def _fault(problem: LayerProblem, checker: Checker, finding: Finding) -> Fault:
    name, claimed = finding.name, checker.claimed.get(finding.name)
    if name in problem.arrays and is_comparable(claimed, problem.arrays[name]):
        indices = suspects(problem, name, claimed)
        if finding.entry is not None:
            indices.append(int(np.ravel_multi_index(finding.entry, problem.arrays[name].shape)))
        closer = checker.finding(name, indices)
        finding = finding if closer.passed else closer
    return Fault(problem.path, repr(problem.layer), finding, *causes.diagnose(problem, name))


_NO_ARRAY = Finding("", False)
_UNPLACED = Fault(
    "",
    "the model",
    _NO_ARRAY,
    "unknown",
    "Each layer and the loss pass by themselves, so no cause can be named. Look for a layer that "
    "misreads run.needs_input_gradient.",
)
