"""Moving θ by an optimiser's rule."""

import functools
from typing import Any

from nanonet.backend import Array, Group, InPlace, Team, Varying, is_elementwise, is_large
from nanonet.network import Network
from nanonet.optimizers import Optimizer
from nanonet.schedules import Schedule
from nanonet.settings import is_as_shipped
from nanonet.state import Memory

VALUES_PER_THREAD = 2**16


class Descent:
    """Call it to take one step along whatever `gradient` then holds."""

    def __init__(
        self,
        network: Network,
        gradient: Array,
        optimizer: Optimizer,
        memory: Memory,
        team: Team,
        recurs: bool,
    ) -> None:
        self.gradient, self.team, self.optimizer, self.memory = gradient, team, optimizer, memory
        self._vectors = (network.theta, *(memory.vectors[name] for name in optimizer.state))
        spans = network.parameters.spans
        self._frozen = {name: span for name, span in spans.items() if name in network.frozen}
        self._runs = _trainable_runs(network, memory)
        # The user's own code may change a setting at any step, so its formula is read each time.
        parts = [optimizer, optimizer.lr] if isinstance(optimizer.lr, Schedule) else [optimizer]
        self._steady = recurs and all(map(is_as_shipped, parts))
        awkward = is_large(gradient) or network.device == "gpu" or self._frozen or memory.missed
        self._in_place = is_elementwise(optimizer.update) and bool(awkward or self._steady)
        self._shares: list[list[InPlace]] = []
        self._only: InPlace | None = None

    def __call__(self, epochs: float | None) -> float:
        """Returns the learning rate used."""
        memory = self.memory
        lr, t = float(self.optimizer.rate(memory.steps, epochs)), memory.steps + 1
        if self._only:  # on a tiny network, each call counts
            self._only(lr, t)
        elif self._in_place:
            self._update_in_place(lr, t)
        else:
            self._update_as_written(lr, t)
        for name in self._frozen:
            memory.missed[name] = memory.missed.get(name, 0) + 1
        memory.steps = t
        return lr

    def _rule(self, lr: Any, t: Any, gradient: Array, *old: Array) -> tuple[Array, ...]:
        new = self.optimizer.update(old[0], gradient, lr, t, *old[1:])
        new = new if type(new) is tuple else (new,)
        if len(new) != len(old):
            wanted = ", ".join(["theta", *self.optimizer.state])
            raise TypeError(f"{type(self.optimizer).__name__}.update must return {wanted}.")
        # A result that is one of the arguments would be overwritten before it is read.
        given = set(map(id, old))
        return tuple([1 * each if id(each) in given else each for each in new])

    def _update_as_written(self, lr: float, t: int) -> None:
        """The rule sees all of θ, as it may take a norm, but no gradient for what is frozen."""
        for span in self._frozen.values():
            self.gradient[span] = 0
        new = self._rule(lr, t, self.gradient, *self._vectors)
        for vector, values in zip(self._vectors, new, strict=True):
            for span, _ in self._runs:
                vector[span] = values[span]

    def _update_in_place(self, lr: float, t: int) -> None:
        if not (self._shares and self._steady):
            threads = max(min(self.team.threads, self.gradient.size // VALUES_PER_THREAD), 1)
            self._shares = [self._share(rank, threads) for rank in range(threads)]
            if self._steady and threads == len(self._runs) == 1:
                self._only = self._shares[0][0]

        def update(group: Group) -> None:
            for part in self._shares[group.rank]:
                part(lr, t)

        self.team.run(update, len(self._shares))

    def _share(self, rank: int, threads: int) -> list[InPlace]:
        """One thread's part of each run."""
        parts, lr, t = [], Varying(lambda lr, t: lr), Varying(lambda lr, t: t)
        for span, missed in self._runs:
            length = span.stop - span.start
            own = slice(*(span.start + length * each // threads for each in (rank, rank + 1)))
            # Adam's correction must count only the steps that went into these entries' means.
            rule = functools.partial(self._rule, lr, t - missed if missed else t)
            parts.append(InPlace(rule, [each[own] for each in (self.gradient, *self._vectors)]))
        return parts


def _trainable_runs(network: Network, memory: Memory) -> list[tuple[slice, int]]:
    """The stretches of θ that are not frozen, each with the steps that it has missed."""
    runs: list[tuple[slice, int]] = []
    for name, span in network.parameters.spans.items():
        if name not in network.frozen:
            missed = memory.missed.get(name, 0)
            joins = runs and runs[-1][0].stop == span.start and runs[-1][1] == missed
            runs.append((slice(runs.pop()[0].start if joins else span.start, span.stop), missed))
    return runs
