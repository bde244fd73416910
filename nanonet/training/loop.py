"""The loop over epochs: train, validate, keep the best, decide whether to stop."""

import dataclasses
import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from nanonet import evaluation, parallel
from nanonet.backend import ALONE, Team, resident
from nanonet.files import FilePath
from nanonet.history import History
from nanonet.network import Weights
from nanonet.schedules import Schedule
from nanonet.state import Memory, State

from . import divergence
from .augmenting import Augmenter
from .checkpoint import Checkpoint
from .division import divide
from .epoch import Epoch
from .plan import Plan
from .progress import Progress
from .step import Stepper
from .stopping import Judge


class Moment(NamedTuple):
    """Training as it stood between two epochs."""

    weights: Weights
    memory: Memory
    steps: int
    epochs: int
    recorded: int
    best: Weights | None
    best_epoch: int | None


class Training:
    """One call of `fit`. Making it checks everything; only `run` trains."""

    group = ALONE  # the processes that take part

    def __init__(
        self,
        state: State,
        plan: Plan,
        data: tuple[Any, Any],
        validation: Any,
        sample_weight: Any,
        checkpoint: FilePath | None,
    ) -> None:
        self.state, self.plan = state, plan
        with state.all_or_nothing():
            self.checkpoint = self._open(checkpoint)
            self.train, self.validation = divide(state, plan, *data, validation, sample_weight)
            if state.network.device == "gpu":
                self._upload()
            self.augmenter = Augmenter(state, plan.augment, self.train) if plan.augment else None
            task = state.current_task
            self.judge = Judge(plan, task.metric_names, self.validation is not None)
            self._brief = self.judge.watched not in set(task.metric_names) - set(task.headline)
            self._previous = state.history, state.optimizer
            state.history, state.optimizer = History(), plan.optimizer
            self.best: Weights | None = None
            if self.checkpoint:
                self.best = self.checkpoint.start(plan, self.train, self.validation)
        self.history = state.history
        memory, lr = state.memory(plan.optimizer), plan.optimizer.lr
        ended = isinstance(lr, Schedule) and lr.has_ended(memory.steps, memory.epochs)
        if ended and self.history.epochs < plan.epochs:
            rate = plan.optimizer.rate(memory.steps, memory.epochs)
            message = f"{lr!r} has ended, so the rate stays at {rate:g}. Pass a new optimizer=."
            warnings.warn(message, stacklevel=3)

    def _open(self, path: FilePath | None) -> Checkpoint | None:
        return None if path is None else Checkpoint(path, self.state)

    def _upload(self) -> None:
        """Keep the inputs on the card if they fit, so that a batch is gathered there."""
        xp, host = self.state.network.xp, self.train.x
        self.train = dataclasses.replace(self.train, x=resident(host, xp))
        if self.validation:
            x = self.train.x if self.validation.x is host else resident(self.validation.x, xp)
            self.validation = dataclasses.replace(self.validation, x=x)

    def _stepper(self, team: Team) -> Stepper:
        return Stepper(self.state, team, self._steps)

    def run(self) -> History:
        """Train. However it ends, the model is left as it stood after a whole epoch."""
        plan, history, network = self.plan, self.history, self.state.network
        self._rows = rows = min(plan.batch_size or len(self.train), len(self.train))
        self._steps = max(plan.epochs - history.epochs, 1) * math.ceil(len(self.train) / rows)
        self._now = self._before = self._moment()
        try:
            with (
                parallel.training_team(network, rows, plan.workers) as team,
                Progress(plan.progress, plan.epochs, history.epochs) as progress,
            ):
                stepper = self._stepper(team)
                history.stopped_by = self.judge.reason_to_stop(history)
                while history.epochs < plan.epochs and not history.stopped_by:
                    self._record(self._train_and_validate(stepper, progress), progress)
        except BaseException as error:
            self._go_back(self._now)  # Ctrl-C may have landed in the middle of an update
            if isinstance(error, KeyboardInterrupt) and history.epochs and self.checkpoint:
                self._write_checkpoint()  # or in the middle of this
                error.add_note(
                    f"{self.checkpoint.path} holds the run up to epoch {history.epochs}. "
                    "The same call of fit carries on from there."
                )
            if isinstance(error, TypeError | ValueError) and not history.epochs:  # a late refusal
                self.state.history, self.state.optimizer = self._previous
            raise
        finally:
            if self.best:
                network.restore(self.best)
        return history

    def _train_and_validate(self, stepper: Stepper, progress: Progress) -> dict[str, float]:
        state, epoch = self.state, Epoch(self.state, self.plan, self.train, self.augmenter)
        with np.errstate(all="ignore"):  # an overflow is reported below, with its place
            try:
                values = epoch.run(stepper, self._brief, progress.advance)
                if self.validation:
                    results = evaluation.outputs_and_costs(
                        state, self.validation, stepper.team, self.group
                    )
                    measured = evaluation.measure(state, self.validation, *results)
                    values |= {f"val_{name}": value for name, value in measured.items()}
            except FloatingPointError:
                raise self._diagnose(epoch, stepper) from None
            except MemoryError as error:
                raise parallel.out_of_memory(state.network, self._rows) from error
        return values

    def _record(self, values: dict[str, float], progress: Progress) -> None:
        history = self.history
        history.record(values)
        progress.finish_epoch(values)
        if self.judge.keeps_best and self.judge.best_epoch(history) == history.epochs:
            self.best, history.best_epoch = self.state.network.snapshot(), history.epochs
        history.stopped_by = self.judge.reason_to_stop(history)
        try:
            self._call_back()
        finally:
            self._before, self._now = self._now, self._moment()
            self._write_checkpoint()

    def _call_back(self) -> None:
        answers = [callback(self.history) for callback in self.plan.callbacks]
        # Only a boolean counts: `lambda m, h: h.plot(path)` gives a figure, and does not mean stop.
        if any(isinstance(answer, bool | np.bool_) and answer for answer in answers):
            self.history.stopped_by = "callback"

    def _write_checkpoint(self) -> None:
        if self.checkpoint and divergence.finite(self.state.network.theta):
            self.checkpoint.write(self.plan, self.best)

    def _diagnose(self, epoch: Epoch, stepper: Stepper) -> divergence.Diverged:
        number = self.history.epochs + 1
        self._go_back(self._now)
        good_steps, fault = divergence.retrace(epoch, stepper)
        if not good_steps:  # the weights were already bad when this epoch began
            self._now = self._now._replace(weights=self._before.weights, memory=self._before.memory)
        return divergence.Diverged(
            f"Training diverged in epoch {number}. {fault}. "
            f"The model keeps its last good weights. {divergence.advice(epoch)}"
        )

    def _moment(self) -> Moment:
        state, history = self.state, self.history
        weights, memory = state.network.snapshot(), state.memory(self.plan.optimizer).copy()
        return Moment(
            weights,
            memory,
            state.steps,
            state.epochs,
            history.epochs,
            self.best,
            history.best_epoch,
        )

    def _go_back(self, moment: Moment) -> None:
        state = self.state
        state.network.restore(moment.weights)
        state.memories[self.plan.optimizer] = moment.memory.copy()
        state.steps, state.epochs = moment.steps, moment.epochs
        self.best, self.history.best_epoch = moment.best, moment.best_epoch
        for values in self.history.values():
            del values[moment.recorded :]
