"""One `fit` on several MPI ranks. Each has all the data, and takes its share of every batch."""

import dataclasses
import warnings
from numbers import Number
from typing import Any

from nanonet import parallel
from nanonet.backend import Array, Group, Ranks, Team, array_module
from nanonet.files import FilePath
from nanonet.history import History
from nanonet.schedules import Schedule
from nanonet.state import State

from .checkpoint import FIXED, Checkpoint, fingerprint
from .divergence import Diverged
from .loop import Training
from .plan import Plan
from .step import Stepper


def fit(ranks: Ranks, state: State, plan: Plan, *arguments: Any) -> History:
    """Train on all the ranks. The other `arguments` are those of `Training`."""
    # Divergence is judged from sums that all ranks have, so all of them raise it.
    with ranks.together(shared=(Diverged,)):
        return SharedTraining(ranks, state, plan, *arguments).run()


class Relay(Group):
    """The ranks, as the layers see them. While `idle`, this one adds nothing to their sums."""

    def __init__(self, ranks: Ranks, idle: bool) -> None:
        self.ranks, self.idle = ranks, idle

    def sum(self, array: Array, out: Array = None) -> Array:
        return self.ranks.sum(array_module(array).zeros_like(array) if self.idle else array, out)


class SharedStepper(Stepper):
    """Takes this rank's share of each batch."""

    def __init__(self, state: State, team: Team, steps: int, ranks: Ranks) -> None:
        super().__init__(state, team, steps)
        self.ranks = ranks

    def differentiate(self, x: Array, y: Array, weights: Array) -> list[Array]:
        """The outputs are zero in the other ranks' rows, until they are joined."""
        share, network = self.ranks.share(len(x)), self.network
        # A rank without rows goes through the layers on a borrowed one, so as to miss no sum.
        idle = share.start == share.stop
        rows = slice(0, 1) if idle else share
        with self.ranks.or_abort():  # even on a FloatingPointError, which fit takes to be shared
            pieces = self._work(x, y, weights, Relay(self.ranks, idle), rows)
        outputs = network.xp.zeros((len(x), *pieces[0].shape[1:]), pieces[0].dtype)
        if not idle:
            outputs[share] = super().join(pieces)
        return [outputs]

    def join(self, pieces: list[Array]) -> Array:
        return self.ranks.sum(super().join(pieces))


class SharedTraining(Training):
    """Rank 0 alone has the checkpoint and runs the callbacks. The others follow what it says."""

    def __init__(self, ranks: Ranks, state: State, plan: Plan, *arguments: Any) -> None:
        self.group = self.ranks = ranks
        if (plan.workers or 1) > 1:
            raise ValueError("With group=, each rank is one worker. Start more ranks instead.")
        self.state, self.plan = state, dataclasses.replace(plan, workers=1)
        self.plan.progress &= ranks.rank == 0
        if state.network.device == "gpu":
            state.move("gpu")  # onto this rank's card, if the model was made before mpi()
        settings = [(type(each).__name__, _plain(vars(each))) for each in plan.parts(state)]
        with warnings.catch_warnings(action="ignore" if ranks.rank else None):
            super().__init__(state, self.plan, *arguments)
        self._refuse_whole_batches()
        self._refuse_differences(settings)
        lr = plan.optimizer.lr  # which a checkpoint may have set
        self._follow([] if isinstance(lr, Schedule) else [(plan.optimizer, {"lr": lr})])

    def _open(self, path: FilePath | None) -> Checkpoint | None:
        checkpoint = None if self.ranks.rank else super()._open(path)
        self.state.seed = self.ranks.broadcast(self.state.seed)
        return checkpoint

    def _stepper(self, team: Team) -> Stepper:
        return SharedStepper(self.state, team, self._steps, self.ranks)

    def _call_back(self) -> None:
        before = [(each, dict(vars(each))) for each in self.plan.parts(self.state)]
        if self.ranks.rank == 0:
            super()._call_back()
        self._follow([(each, _changed(vars(each), old)) for each, old in before])

    def _follow(self, changes: list[tuple[object, dict[str, Any]]]) -> None:
        """Make every rank's training the same as rank 0's, with its `changes` to attributes."""
        state, history = self.state, self.history
        fields = {name: getattr(state, name) for name in ("drawn", "run", "chosen_threshold")}
        own = (self._moment(), history, state.network.frozen, fields, [new for _, new in changes])
        moment, told, frozen, fields, attributes = self.ranks.broadcast(own)
        if self.ranks.rank == 0:
            return
        for (each, _), new in zip(changes, attributes, strict=True):
            vars(each).update(new)
        history.clear()
        history.update(told)
        history.stopped_by = told.stopped_by
        self._go_back(moment)
        state.network.set_frozen(frozen)
        vars(state).update(fields)

    def _refuse_whole_batches(self) -> None:
        network = self.state.network
        if parallel.batching(network) == "whole":
            layer = next(each for each in network.layers if each.batching == "whole")
            raise ValueError(
                f"{layer.title} does not say that a batch may be divided among ranks. If it treats "
                'each row by itself, give its class batching = "rows".'
            )

    def _refuse_differences(self, settings: object) -> None:
        """Ranks with other data or settings would train on without a sign, and learn nonsense."""
        network, plan = self.state.network, self.plan
        own = {
            "training data": fingerprint(self.train),
            "validation data": self.validation and fingerprint(self.validation),
            "layers, loss, optimizer or transforms": settings,
            "dtype": network.dtype.name,
            "device": network.device,
            "balance": plan.balance,
            **_plain({name: getattr(plan, name) for name in ("epochs", *FIXED)}),
        }
        first = self.ranks.broadcast(own)
        if names := [name for name in own if own[name] != first.get(name)]:
            raise ValueError(
                f"Rank {self.ranks.rank} differs from rank 0 in: {'; '.join(names)}. "
                "Give fit the same arguments, and all of the data, on every rank."
            )


def _changed(values: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in values.items() if name not in old or old[name] is not each}


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in values.items() if isinstance(each, Number | str | None)}
