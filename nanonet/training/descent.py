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
        self.gradient, self.team, self.optimizer, self.memory = gradient, team, optimizer, memory
        self._vectors = (network.theta, *(memory.vectors[name] for name in optimizer.state))
        spans = network.parameters.spans
        self._frozen = {name: span for name, span in spans.items() if name in network.frozen}
        self._runs = _trainable_runs(network, memory)
        awkward = is_large(gradient) or network.device == "gpu" or self._frozen or memory.missed
        self._in_pieces = is_elementwise(optimizer.update) and bool(awkward)

    def __call__(self, epochs: float | None) -> float:
        """Returns the learning rate used."""
        memory = self.memory
        lr, t = self.optimizer.rate(memory.steps, epochs), memory.steps + 1
        if self._in_pieces:
            self.team.run(functools.partial(self._update_share, lr, t), self.team.size)
        elif self._frozen:
            self._update_trainable(lr, t)
        elif len(self._vectors) == 1:  # plain SGD, on a network so small that each call counts
            (theta,) = self._vectors
            new = self.optimizer.update(theta, self.gradient, lr, t)
            (theta[...],) = new if type(new) is tuple else (new,)
        else:
            new = self._rule(lr, t, self.gradient, *self._vectors)
            for vector, values in zip(self._vectors, new, strict=True):
                vector[...] = values
        for name in self._frozen:
            memory.missed[name] = memory.missed.get(name, 0) + 1
        memory.steps = t
        return lr

    def _rule(self, lr: float, t: int, gradient: Array, *old: Array) -> tuple[Array, ...]:
        new = self.optimizer.update(old[0], gradient, lr, t, *old[1:])
        new = new if type(new) is tuple else (new,)
        if len(new) != len(old):
            wanted = ", ".join(["theta", *self.optimizer.state])
            raise TypeError(f"{type(self.optimizer).__name__}.update must return {wanted}.")
        # A result that is one of the arguments would be overwritten before it is read.
        given = set(map(id, old))
        return tuple([1 * each if id(each) in given else each for each in new])

    def _update_share(self, lr: float, t: int, group: Group) -> None:
        for span, missed in self._runs:
            part = group.share(span.stop - span.start)
            mine = slice(span.start + part.start, span.start + part.stop)
            # Adam's correction must count only the steps that went into these entries' means.
            rule = functools.partial(self._rule, lr, t - missed)
            write_back(rule, self.gradient[mine], [vector[mine] for vector in self._vectors])

    def _update_trainable(self, lr: float, t: int) -> None:
        """The rule sees all of θ, as it may take a norm, but no gradient for what is frozen."""
        for span in self._frozen.values():
            self.gradient[span] = 0
        new = self._rule(lr, t, self.gradient, *self._vectors)
        for vector, values in zip(self._vectors, new, strict=True):
            for span, _ in self._runs:
                vector[span] = values[span]


def _trainable_runs(network: Network, memory: Memory) -> list[tuple[slice, int]]:
    """The stretches of θ that are not frozen, each with the steps that it has missed."""
    runs: list[tuple[slice, int]] = []
    for name, span in network.parameters.spans.items():
        if name not in network.frozen:
            missed = memory.missed.get(name, 0)
            joins = runs and runs[-1][0].stop == span.start and runs[-1][1] == missed
            runs.append((slice(runs.pop()[0].start if joins else span.start, span.stop), missed))
    return runs
