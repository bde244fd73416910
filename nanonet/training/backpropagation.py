"""One worker's forward and backward pass, with the gradients gathered into one vector."""

import numpy as np

from nanonet.backend import ALONE, Array, CurrentGroup, Group, tracked
from nanonet.layers.base import Gradients
from nanonet.network import Network
from nanonet.passes import Pass


class Backpropagation(Pass):
    """Fills `gradient`, which is like θ, and `statistics`, with those that the layers propose."""

    training = True

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.run.group = self._group = CurrentGroup()
        self.gradient = network.xp.empty_like(network.theta)
        self.statistics = network.xp.empty_like(network.statistics)
        self._gradients = network.parameters.over(self.gradient).arrays
        self._statistics = network.named_statistics.over(self.statistics).arrays
        self._checked = False

    def refresh(self) -> None:
        super().refresh()
        self._checked = False

    def over(
        self,
        x: Array,
        y: Array,
        weights: Array,
        step: int,
        group: Group,
        first_row: int,
        batch_size: int,
        add: bool = False,
    ) -> Array:
        """The outputs for some rows of a batch. With `add`, their gradient joins the one before."""
        run = self.run
        run.step, run.first_row, run.batch_size = step, first_row, batch_size
        self._group.at_work = group
        variant = (add, batch_size, group is ALONE, weights is None)
        return self.perform(variant, (x, y) if weights is None else (x, y, weights))

    def work(self, network: Network, variant: tuple[int, ...], /, *arrays: Array) -> Array:
        (x, y, *weights), (add, *_), run = arrays, variant, self.run
        run.draws, run.statistics = 0, []
        output, gradients = network.backpropagate(x, y, weights[0] if weights else None, run)
        if not self._checked and network is self.network:  # a twin has only our own layers
            self._check(gradients)
        for name, view in self._gradients.items():
            total = tracked(view)
            if add:
                total += gradients[name]
            else:
                total[...] = gradients[name]
        if self._statistics:
            tracked(self.statistics)[...] = network.statistics
        while run.statistics:
            layer, proposed = run.statistics.pop(0)
            for name, value in proposed.items():
                if not layer.frozen and (path := f"{layer.path}.{name}") not in network.frozen:
                    tracked(self._statistics[path])[...] = value
        return output

    def _check(self, gradients: Gradients) -> None:
        """A gradient of the wrong shape might otherwise be broadcast into place."""
        parameters = self.network.parameters
        if stray := gradients.keys() ^ parameters.keys():
            path, _, name = min(stray).rpartition(".")
            fault = "is missing"
            if min(stray) not in parameters:
                fault = "is not one of them. To train it, return it from initial_parameters"
            raise ValueError(
                f"Layer {path}: backward must give one gradient for each parameter; "
                f"{name!r} {fault}."
            )
        for name, parameter in parameters.items():
            if np.shape(gradients[name]) != parameter.shape:
                raise ValueError(
                    f"{name} has shape {parameter.shape}, but backward gave it a gradient "
                    f"of shape {np.shape(gradients[name])}."
                )
        self._checked = True
