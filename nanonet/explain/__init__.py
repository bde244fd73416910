"""One training step as a worked solution. The rest of this package loads on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nanonet.model import Model
    from nanonet.optimizers import Optimizer

    from .explanation import Explanation
    from .worksheets import Worksheet


def explain(
    model: Model, x: Any, y: Any, optimizer: Optimizer | None = None, *, digits: int = 4
) -> Explanation:
    """Work through one step of training on the batch `x`, `y`. The model is left as it was.

    Args:
        optimizer: By default the one that the model last used, with its state, or else SGD(0.1).
        digits: The significant digits to show.
    """
    from .explanation import Explanation

    return Explanation(model, x, y, optimizer, digits)


def worksheet(kind: str = "dense", seed: int = 0) -> Worksheet:
    """A training step to do with pen and paper. Its `answers` are an explanation.

    Args:
        kind: "neuron", "dense", "cross-entropy" or "convolution".
        seed: Each gives its own numbers, and always the same ones.
    """
    from .worksheets import Worksheet

    return Worksheet(kind, seed)
