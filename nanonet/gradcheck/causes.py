"""Why a layer's gradient is wrong, inferred from the numbers alone.

Forward has a Jacobian J[j, e] = ∂output_j/∂entry_e, and backward should give Jᵀδ. Each common
mistake gives something else that can be predicted from J and δ. A cause is named only if its
prediction is met at every entry examined, at two separate points.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nanonet.backend import Array, to_host

from .differences import NUDGE, is_comparable, one_hot, slopes, suspects
from .problems import INPUT, LayerProblem

STEP = 1e-6
TOLERANCE = 1e-5

EXPLANATIONS = {
    "missing": "Backward gave no gradient for it.",
    "stray": "Backward gave a gradient under this name, but the layer has no such parameter. "
    "To train an array, return it from initial_parameters.",
    "not finite": "The gradient holds a NaN or an infinity.",
    "forward": "Forward gives a NaN or an infinity at or next to this input.",
    "zeros": "Backward gives only zeros.",
    "no derivative": "Likely cause: a forgotten φ′. Backward hands δ on unchanged, where it should "
    "multiply it by the layer's own derivative.",
    "sign": "Likely cause: a flipped sign. Backward gives the negative of the measured gradient.",
    "transpose": "Likely cause: a transpose. Backward gives the right numbers with two axes "
    "exchanged.",
    "forward again": "Likely cause: a transpose. Backward sends δ through the layer in the forward "
    "direction, as w δ does where wᵀδ is needed, or a kernel that is not flipped.",
    "diagonal": "Likely cause: only the diagonal of the Jacobian, as when a softmax is treated "
    "like a sigmoid. Each input also affects other outputs, and their terms are left out.",
    "shortcut": "Likely cause: a forgotten shortcut. The gradient falls short by exactly δ, which "
    "is what a path that adds the input to the output sends back.",
    "constants": "Likely cause: something computed from the inputs, such as a mean or a norm, is "
    "treated as a constant. Backward works entry by entry, but forward mixes the entries.",
    "overwritten": "Likely cause: overlaps overwritten instead of added. Where several outputs "
    "depend on one entry, backward keeps the share of just one. Look for = in place of +=.",
    "wrong derivative": "Likely cause: a local derivative, such as φ′, is wrong or left out. Each "
    "output's error reaches the right entries, but times a wrong factor that varies.",
    "unknown": "No known pattern fits these numbers. Derive the worst entry by hand and compare.",
}


def diagnose(problem: LayerProblem, name: str) -> tuple[str, str]:
    """A key for the cause, and a sentence or two about it."""
    claimed, array = problem.gradients().get(name), problem.arrays.get(name)
    if array is None:
        return explained("stray")
    if claimed is None:
        return explained("missing")
    if (shape := np.shape(claimed)) != array.shape:
        text = f"It has shape {array.shape}, but its gradient has shape {shape}."
        if len(shape) == 2 and shape[::-1] == array.shape:
            return "transpose", f"Likely cause: a transpose. {text}"
        unsummed = shape == (len(problem.x), *array.shape)
        return "shape", text + (" Is the sum over the samples missing?" if unsummed else "")
    if not np.isfinite(problem.output()).all():
        return explained("forward")
    if not is_comparable(claimed, array):
        return explained("not finite")

    # Away from the given point there are no kinks, and no zeros or ones to make patterns agree.
    probes = [_probe(problem, name, size) for size in (NUDGE, 10 * NUDGE)]
    if all(p.fits(p.claimed, p.measured) for p in probes) or not all(p.linear for p in probes):
        return explained("unknown")
    for cause, pattern in _EXACT.items():
        if all(map(pattern, probes)):
            return explained(cause)
    if factor := _factor(probes):
        return "factor", _about_factor(factor, problem)
    for cause, pattern in _STRUCTURAL.items():
        if all(map(pattern, probes)):
            return explained(cause)
    if _overwritten(probes):
        return explained("overwritten")
    return explained("wrong derivative" if _misscaled(probes) else "unknown")


def explained(cause: str) -> tuple[str, str]:
    # Both kinds of transpose go by one key.
    return "transpose" if cause == "forward again" else cause, EXPLANATIONS[cause]


@dataclass
class Probe:
    """What forward and backward do to one array, at one point."""

    delta: Array
    gradient: Array  # backward's whole answer
    indices: list[int]  # the entries examined
    shares: Array  # [e, *j] = δ_j J[j, e]: what output j adds to the gradient of entry e
    noise: float
    # For a few outputs, along a few directions: rows of J, and the rows that backward implies.
    true_rows: Array
    claimed_rows: Array
    linear: bool  # in δ, as every backward pass should be
    # These only for an input that has the shape of the output.
    forward_again: Array = None  # J δ
    entrywise: bool = False  # whether backward's entry e depends on δ_e alone

    def at(self, array: Array) -> Array:
        return array.ravel()[self.indices]

    @property
    def claimed(self) -> Array:
        return self.at(self.gradient)

    @property
    def measured(self) -> Array:
        return self.shares.reshape(len(self.indices), -1).sum(axis=1)

    @property
    def square(self) -> bool:
        return self.forward_again is not None

    @property
    def diagonal(self) -> Array:
        return np.array([self.shares[i].flat[e] for i, e in enumerate(self.indices)])

    @property
    def mixes(self) -> bool:
        """Whether an input affects any output but its own."""
        return not self.square or not self.fits(self.diagonal, self.measured)

    def close(self, a: Array, b: Array) -> Array:
        return abs(a - b) <= TOLERANCE * np.maximum(abs(a), abs(b)) + self.noise

    def fits(self, a: Array, b: Array) -> bool:
        return bool(np.all(self.close(a, b)))


def _probe(problem: LayerProblem, name: str, size: float) -> Probe:
    rng, delta, shape = problem.rng, problem.delta, problem.arrays[name].shape

    def forward(direction: Array) -> tuple[Array, float]:
        return slopes(problem, problem.output, name, direction, STEP)

    def backward(error: Array) -> Array:
        return to_host(problem.gradients(error)[name])

    nudges = problem.nudges(size)
    with problem.moved(nudges):
        defined = np.isfinite(problem.output()).all()
    if not defined:  # a logarithm or a root, say: stay on the same side of zero
        arrays = problem.arrays.items()
        nudges = {key: to_host(a) * rng.uniform(-size, size, a.shape) for key, a in arrays}
    with problem.moved(nudges):
        gradient = backward(delta)
        indices = suspects(problem, name, gradient)
        columns, noises = zip(*(forward(one_hot(shape, e)) for e in indices), strict=True)
        shares = np.array(columns) * delta
        outputs = rng.choice(delta.size, min(delta.size, 24), replace=False)
        directions = rng.normal(size=(3, *shape))
        rows = np.array([backward(one_hot(delta.shape, j)).ravel() for j in outputs])
        probe = Probe(
            delta,
            gradient,
            indices,
            shares,
            noise=max(noises) + 1e-10,
            true_rows=np.array([forward(each)[0].ravel()[outputs] for each in directions]).T,
            claimed_rows=rows @ directions.reshape(3, -1).T,
            linear=np.allclose(backward(-2 * delta), -2 * gradient, TOLERANCE, 0),
        )
        if name == INPUT and shape == delta.shape:
            weights = rng.uniform(1, 2, shape)
            probe.forward_again = forward(delta)[0]
            probe.entrywise = probe.fits(backward(delta * weights), gradient * weights)
    return probe


def _axes_exchanged(p: Probe) -> bool:
    shape = p.gradient.shape
    axes = itertools.combinations(range(len(shape)), 2)
    pairs = [(i, j) for i, j in axes if shape[i] == shape[j]]
    return any(p.fits(p.at(p.gradient.swapaxes(*pair)), p.measured) for pair in pairs)


# In order: where two fit, the first says more.
_EXACT: dict[str, Callable[[Probe], bool]] = {
    "zeros": lambda p: not p.gradient.any(),
    "no derivative": lambda p: not p.mixes and p.fits(p.gradient, p.delta),
    "sign": lambda p: p.fits(p.claimed, -p.measured),
}
_STRUCTURAL: dict[str, Callable[[Probe], bool]] = {
    "transpose": _axes_exchanged,
    "forward again": lambda p: p.square and p.fits(p.claimed, p.at(p.forward_again)),
    "diagonal": lambda p: p.square and p.fits(p.claimed, p.diagonal),
    "shortcut": lambda p: p.square and p.fits(p.claimed + p.at(p.delta), p.measured),
    "constants": lambda p: p.entrywise and p.mixes and _scales_own_output(p),
}


def _scales_own_output(p: Probe) -> bool:
    """Not δ handed on as it is, and not a layer that merely moves its inputs about."""
    return not p.fits(p.gradient, p.delta) and not p.close(p.diagonal, 0).any()


def _factor(probes: list[Probe]) -> float | None:
    """k, if backward gives k times the true gradient everywhere."""
    claimed = np.concatenate([p.claimed for p in probes])
    measured = np.concatenate([p.measured for p in probes])
    k = float(claimed @ measured / (measured @ measured))
    clear = all(abs(p.measured).max() > 1000 * p.noise for p in probes)
    return k if clear and all(p.fits(p.claimed / k, p.measured) for p in probes) else None


def _about_factor(k: float, problem: LayerProblem) -> str:
    n = round(max(abs(k), 1 / abs(k)))
    whole = n > 1 and np.isclose(max(k, 1 / k), n, rtol=10 * TOLERANCE)
    times = f"1/{n} of" if whole and k < 1 else f"{k:.6g} times"
    text = f"Likely cause: a constant factor. Backward gives {times} the measured gradient."
    if not whole:
        return text
    if k > 1:
        return f"{text} If forward takes a mean of {n} values, backward is missing its 1/{n}."
    if n == len(problem.x):
        return (
            f"{text} The batch has {n} rows: if backward averages over them, it should not. "
            "The model applies 1/N once, to the loss's gradient."
        )
    return text


def _overwritten(probes: list[Probe]) -> bool:
    """Each wrong entry holds one of its shares, or the 0 of a window that it did not win."""
    last = probes[0].delta.ndim
    # What one assignment writes may already be a sum: over the channels, the samples, or both.
    for summed in [(), (last,), (1,), (1, last)][: 1 if last == 1 else 4]:
        explained_all, seen = True, False
        for p in probes:
            shares = p.shares.sum(axis=summed).reshape(len(p.indices), -1)
            wrong, zero = ~p.close(p.claimed, p.measured), p.claimed == 0
            one_share = p.close(shares, p.claimed[:, None]).any(axis=1)
            explained_all &= bool((one_share | zero)[wrong].all())
            seen |= bool((wrong & one_share & (abs(p.claimed) > 1000 * p.noise)).any())
        if explained_all and seen:
            return True
    return False


def _misscaled(probes: list[Probe]) -> bool:
    """Backward's rows of the Jacobian point the right way, but have the wrong lengths."""
    if all(p.entrywise and not p.mixes for p in probes):
        return True
    seen = False
    for p in probes:
        true, claimed = (np.linalg.norm(rows, axis=1) for rows in (p.true_rows, p.claimed_rows))
        askew = np.linalg.norm(np.cross(p.true_rows, p.claimed_rows), axis=1)
        if not np.all(askew <= claimed * (10 * TOLERANCE * true + p.noise)):
            return False
        seen |= bool(np.any((claimed > 0) & ~p.close(true, claimed)))
    return seen
