"""What a layer must keep to before its gradients mean anything."""

from __future__ import annotations

import numpy as np

from nanonet.backend import Array, to_host

from .problems import INPUT, LayerProblem

RULES = {
    "random": "Forward gives different outputs for the same input, so no slope can be measured. "
    "Draw noise from run.uniform or run.normal, which repeat it within a step.",
    "precision": "Forward turns float64 into a shorter type, too coarse to measure a slope in. "
    "Give new arrays the type of the input, as in dtype=a.dtype.",
    "updates": "The layer changes its own parameters. Backward should only return their "
    "gradients: the optimiser takes the step.",
    "state": "Backward reads something that forward left on the layer, which another call "
    "overwrites. Return it in Saved(...), and read it from saved.",
    "in place": "The layer changes an array that it is given, which other layers still need. "
    "Look for +=, *= or an assignment into its input or into δ.",
}


def broken_rule(problem: LayerProblem) -> str | None:
    """The first that it breaks, other than "in place", which harms only its neighbours."""
    parameters = {name: each for name, each in problem.arrays.items() if name != INPUT}
    before = {name: each.copy() for name, each in parameters.items()}
    with problem.moved(dict.fromkeys(parameters, 0)):  # which puts them back afterwards
        output, again, gradients = problem.output(), problem.output(), problem.gradients()
        if not all(_same(before[name], each) for name, each in parameters.items()):
            return "updates"
    if not _same(output, again):
        return "random"
    if output.dtype in (np.float32, np.float16):
        return "precision"
    interrupted = problem.gradients(meanwhile=problem.x[::-1].copy())
    return None if all(_same(gradients[name], interrupted[name]) for name in gradients) else "state"


def changes_its_arguments(problem: LayerProblem) -> bool:
    run, layer = problem.run(), problem.layer
    given = problem.rng.normal(size=problem.x.shape), problem.delta
    x, delta = (run.xp.asarray(each).copy() for each in given)
    layer.backward(layer.forward(x, run)[1], delta, run)
    return not all(map(_same, given, (x, delta)))


def _same(a: Array, b: Array) -> bool:
    """To rounding, since a GPU need not add in the same order twice."""
    return a is b or np.allclose(to_host(a), to_host(b), rtol=1e-11, atol=1e-13, equal_nan=True)
