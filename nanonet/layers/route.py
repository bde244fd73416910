"""The work that a pass through a chain of layers can leave out without changing its result."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nanonet.settings import is_built_in

from .activations import ReLU
from .base import Layer
from .pooling import MaxPool2D


@dataclass(init=False)
class Route:
    """Worked out once, when the chain is built. Each layer goes with its parameters' prefix."""

    as_written: list[tuple[str, Layer]]
    quickest: list[tuple[str, Layer]]
    untrained: int
    spared: int

    def __init__(self, layers: Mapping[str, Layer]) -> None:
        self.as_written = [(f"{name}.", layer) for name, layer in layers.items()]
        # A ReLU and a max-pool give the same bits in either order; pooled, there is less to do.
        self.quickest = order = list(self.as_written)
        for i in range(len(order) - 1):
            if type(order[i][1]) is ReLU and type(order[i + 1][1]) is MaxPool2D:
                order[i], order[i + 1] = order[i + 1], order[i]

        # If nothing below the chain needs an error, nor do the layers before its first parameter.
        inside = [[each for _, each in layer.walk()] for layer in layers.values()]
        trains = [any(map(_may_train, each)) for each in inside]
        self.untrained = trains.index(True) if any(trains) else len(trains)
        # And the lowest of the others need not find one, unless it is a user's layer with others
        # inside, which would pass that word on to all of them.
        lowest = inside[self.untrained] if any(trains) else []
        self.spared = int(all(is_built_in(type(each)) or not each.children() for each in lowest))


def _may_train(layer: Layer) -> bool:
    """An array that a user's layer made for itself may be meant to: its `backward` will tell."""
    if is_built_in(type(layer)) or type(layer).backward is Layer.backward:
        return bool(layer.parameter_names)
    arrays = (each for each in layer.settings().values() if isinstance(each, np.ndarray))
    return bool(layer.parameter_names) or any(each.dtype.kind == "f" for each in arrays)
