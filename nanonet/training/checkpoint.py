"""A model file that also holds what a run needs to carry on exactly."""

import json
import sys
import uuid
from pathlib import Path
from typing import Any

from nanonet import archive, checks, storage, vetting
from nanonet.backend import Array
from nanonet.data.samples import Samples
from nanonet.files import FilePath, check_writable, remove_drafts
from nanonet.network import Weights
from nanonet.schedules import Schedule
from nanonet.settings import describe
from nanonet.state import State, digest

from . import own_code
from .plan import Plan

# The keywords of fit that must not change between the parts of one run.
FIXED = (
    "optimizer",
    "batch_size",
    "shuffle",
    "monitor",
    "patience",
    "target_loss",
    "balance",
    "augment",
)


class Checkpoint:
    """Loaded as a model it gives the best weights. Resumed, it goes on from the last."""

    def __init__(self, path: FilePath, state: State) -> None:
        self.path, self.state = path, state
        check_writable(path)
        self._stored = vetting.read(path) if Path(path).exists() else None
        if self._stored and "checkpoint" not in self._stored[0]:
            raise ValueError(f"{path} is a saved model, not a checkpoint. Choose another path.")
        if self._stored and not state.seed_was_given:
            state.seed = self._stored[0]["seed"]  # before the split, which depends on it

    def start(self, plan: Plan, train: Samples, validation: Samples | None) -> Weights | None:
        """Resume, if the file exists and is of this run. Returns the best weights so far."""
        state, network = self.state, self.state.network
        theta = digest(network.theta)
        is_random = theta == state.drawn and not state.seed_was_given
        self._recipe = storage.describe_network(network) | {
            "seed": state.seed if state.seed_was_given else None,
            "training data": fingerprint(train),
            "validation data": validation and fingerprint(validation),
            "classes": describe(state.task, "the classes"),
            "columns": state.columns,
            "threshold": state.chosen_threshold,
            **{name: describe(getattr(plan, name), name) for name in FIXED},
            "starting weights": "random" if is_random else theta,
        }
        self._code = own_code.fingerprints(plan.parts(state))
        stored, self._stored = self._stored, None
        if stored:
            self._refuse_another_run(stored[0], self._lies_on(*stored))
        remove_drafts(self.path)  # the path is this run's, so no one else is writing it
        if stored:
            return self._resume(plan, *stored)
        state.run = uuid.uuid4().hex
        return None

    def _resume(
        self, plan: Plan, header: dict[str, Any], arrays: dict[str, Array]
    ) -> Weights | None:
        state, network = self.state, self.state.network
        with archive.reading(self.path):
            best, last = (storage.read_weights(network, arrays, prefix) for prefix in ("", "last/"))
            memory = storage.read_memory(network, plan.optimizer.state, header, arrays)
            history = storage.read_history(header)
            vetting.check_choices(network, header)
            if not isinstance(plan.optimizer.lr, Schedule):  # a callback may have changed it
                plan.optimizer.lr = checks.number("lr", header["checkpoint"]["lr"], least=0)
        network.restore(last)
        network.set_frozen(frozenset(header["frozen"]))
        state.chosen_threshold = header["chosen_threshold"]
        state.memories[plan.optimizer], state.history = memory, history
        state.steps, state.epochs, state.run = header["steps"], header["epochs"], header["run"]
        print(f"Resuming {self.path} after epoch {history.epochs}.", file=sys.stderr)
        return best if history.best_epoch else None

    def _lies_on(self, header: dict[str, Any], arrays: dict[str, Array]) -> bool:
        """Whether the model is a stage of the stored run, so that resuming loses nothing."""
        state = self.state
        if state.run != header["run"] or state.steps != header["steps"]:
            return bool(state.run == header["run"] and state.steps < header["steps"])
        with archive.reading(self.path):
            ends = [storage.read_weights(state.network, arrays, each) for each in ("", "last/")]
        return digest(state.network.theta) in [digest(each.theta) for each in ends]

    def _refuse_another_run(self, header: dict[str, Any], further_along: bool) -> None:
        stored, now = header["checkpoint"]["recipe"], json.loads(json.dumps(self._recipe))
        if further_along:
            now["starting weights"] = stored["starting weights"]
        # Callbacks may have changed these since the run began.
        latest = {"frozen": header["frozen"], "threshold": header["chosen_threshold"]}
        latest["optimizer"] = (header["optimizer"] or {}).get("rule")
        now |= {name: stored.get(name) for name in latest if now[name] == latest[name]}
        self._recipe = now
        names = [name for name in now if stored.get(name) != now[name]]
        if len(names) > 1 and "starting weights" in names:
            names.remove("starting weights")  # it follows from the other differences
        differences = [_difference(name, stored.get(name), now[name]) for name in names]
        code = header["checkpoint"].get("code", {})
        differences += [name for name in code if code[name] != self._code.get(name, code[name])]
        if differences:
            raise ValueError(
                f"{self.path} is the checkpoint of another run. It differs in: "
                f"{'; '.join(differences)}. Choose another path, or delete the file to start again."
            )

    def write(self, plan: Plan, best: Weights | None) -> None:
        """Store the model with the `best` weights, and beside them its present ones."""
        network = self.state.network
        last = Weights(network.theta, network.statistics)
        header, arrays = storage.contents(self.state, best or last)
        lr = describe(plan.optimizer.lr)
        header["checkpoint"] = {"recipe": self._recipe, "code": self._code, "lr": lr}
        archive.write(self.path, header, arrays | storage.weight_arrays(network, last, "last/"))


def fingerprint(samples: Samples) -> str:
    """A digest of the rows, their labels and their weights."""
    weights = () if samples.weights is None else (samples.weights,)
    return digest(samples.x, samples.rows, samples.y, *weights)


def _difference(name: str, old: Any, new: Any) -> str:
    """Name the innermost setting that differs, with both of its values."""
    if name in ("training data", "validation data", "starting weights"):
        return name + " (or their weights)" * (name == "training data")
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        key = next(key for key in old if old[key] != new[key])
        return _difference(name if key == "settings" else f"{name}.{key}", old[key], new[key])
    if isinstance(old, list | dict) or isinstance(new, list | dict):
        return name
    return f"{name} (was {old!r}, now {new!r})"
