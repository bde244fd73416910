"""The keywords of `fit`, checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nanonet import checks
from nanonet.augment import Transform
from nanonet.backend import Array
from nanonet.data.samples import Samples
from nanonet.data.tasks import Classification
from nanonet.history import History
from nanonet.optimizers import Optimizer
from nanonet.schedules import Schedule
from nanonet.state import State


@dataclass
class Plan:
    """The fields are described in `Model.fit`."""

    optimizer: Optimizer
    epochs: int
    batch_size: int | None
    shuffle: bool
    monitor: str | None
    patience: int | None
    target_loss: float | None
    balance: str | Mapping[Any, float] | None
    augment: list[Transform]
    callbacks: Sequence[Callable[[History], object]]
    workers: int | None
    progress: bool

    def __post_init__(self) -> None:
        checks.instance("optimizer", self.optimizer, Optimizer, "SGD(0.1)")
        checks.whole("epochs", self.epochs)
        for name in ("batch_size", "patience", "workers"):
            if getattr(self, name) is not None:
                setattr(self, name, checks.whole(name, getattr(self, name)))
        self.shuffle = bool(checks.one_of("shuffle", self.shuffle, (True, False)))
        if self.target_loss is not None:
            checks.number("target_loss", self.target_loss)
        if items := getattr(self.balance, "items", None):  # a pandas Series too
            self.balance = dict(items())
        else:
            checks.one_of(
                "balance, unless a mapping,", self.balance, (None, "replicate", "weights")
            )

    def parts(self, state: State) -> list[Any]:
        """Every object whose settings and code steer the training."""
        network, optimizer = state.network, self.optimizer
        schedule = [optimizer.lr] if isinstance(optimizer.lr, Schedule) else []
        transforms = [each for transform in self.augment for each in transform.walk()]
        layers = [layer for _, layer in network.chain.walk()]
        return [optimizer, *schedule, network.loss, *layers, *transforms]


def class_numbers(state: State, samples: Samples) -> Array:
    """Each row's class, by which `balance` goes."""
    task = state.current_task
    if not isinstance(task, Classification):
        raise ValueError("balance needs one class for each sample. Use sample_weight instead.")
    return task.class_numbers(samples.y)
