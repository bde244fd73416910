"""Moving θ by an optimiser's rule."""

import functools

from nanonet.backend import Array, Group, Team, is_elementwise, is_large, write_back
from nanonet.network import Network
from nanonet.optimizers import Optimizer
from nanonet.state import Memory


class Descent:
    """Call it to take one step along whatever `gradient` then holds."""

    def __init__(
        self, network: Network, gradient: Array, optimizer: Optimizer, memory: Memory, team: Team
    ) -> None:
        self.network, self.gradient, self.team = network, gradient, team
        self.optimizer, self.memory = optimizer, memory
        self._vectors = (network.theta, *(memory.vectors[name] for name in optimizer.state))
        worthwhile = is_large(gradient) or network.device == "gpu"
        self._in_pieces = is_elementwise(optimizer.update) and worthwhile

    def __call__(self, epochs: float | None) -> float:
        """Returns the learning rate used."""
        network, memory = self.network, self.memory
        lr, t = self.optimizer.rate(memory.steps, epochs), memory.steps + 1
        if self._in_pieces:
            self.team.run(functools.partial(self._update_share, lr, t), self.team.size)
        elif network.frozen:
            self._update_trainable(lr, t)
        else:
            new = self._rule(lr, t, self.gradient, *self._vectors)
            for i, vector in enumerate(self._vectors):
                vector[...] = new[i]
        memory.steps = t
        return lr

    def _rule(
        self, lr: float, t: int, gradient: Array, theta: Array, *state: Array
    ) -> tuple[Array, ...]:
        new = self.optimizer.update(theta, gradient, lr, t, *state)
        new = new if type(new) is tuple else (new,)
        if len(new) != len(self._vectors):
            wanted = ", ".join(["theta", *self.optimizer.state])
            raise TypeError(f"{type(self.optimizer).__name__}.update must return {wanted}.")
        if state:  # a result that is one of the arguments would be overwritten before it is read
            new = tuple(
                1 * each if any(each is old for old in (theta, *state)) else each for each in new
            )
        return new

    def _update_share(self, lr: float, t: int, group: Group) -> None:
        rule = functools.partial(self._rule, lr, t)
        for span in self.network.trainable:
            part = group.share(span.stop - span.start)
            mine = slice(span.start + part.start, span.start + part.stop)
            write_back(rule, self.gradient[mine], [vector[mine] for vector in self._vectors])

    def _update_trainable(self, lr: float, t: int) -> None:
        """The rule sees all of θ, as it may take a norm, but no gradient for what is frozen."""
        network = self.network
        for name in network.frozen & network.parameters.keys():
            self.gradient[network.parameters.spans[name]] = 0
        new = self._rule(lr, t, self.gradient, *self._vectors)
        for vector, values in zip(self._vectors, new, strict=True):
            for span in network.trainable:
                vector[span] = values[span]
