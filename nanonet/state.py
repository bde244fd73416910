"""All that a model knows, and how it learns its shapes and its task from the first data."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nanonet import labels
from nanonet.backend import Array, Shape, random, to_host
from nanonet.data import inputs, readers
from nanonet.data.preparation import Preparation
from nanonet.data.samples import Samples
from nanonet.data.splits import same_length
from nanonet.data.tasks import Classification, Regression, Task, infer_task
from nanonet.history import History
from nanonet.layers import Standardize, Unstandardize
from nanonet.layers.scaling import Scaling
from nanonet.layers.sliding import refuse_channels_first
from nanonet.losses import LogitLoss
from nanonet.network import Network
from nanonet.optimizers import Optimizer


@dataclass
class Memory:
    """What one optimiser has built up on one model."""

    steps: int = 0
    epochs: int = 0
    vectors: dict[str, Array] = field(default_factory=dict)
    missed: dict[str, int] = field(default_factory=dict)  # steps that a parameter sat out, frozen

    def copy(self) -> Memory:
        vectors = {name: vector.copy() for name, vector in self.vectors.items()}
        return Memory(self.steps, self.epochs, vectors, dict(self.missed))


@dataclass(eq=False)
class State:
    network: Network
    seed: int
    seed_was_given: bool
    classes: Array = None  # as given by the user
    task: Task | None = None  # None until a y is seen
    preparation: Preparation | None = None  # turns a raw table or file into numbers
    columns: list[str] | None = None  # the names in the first x, and in the first y
    target_columns: list[str] | None = None
    chosen_threshold: float | None = None
    has_learnt: bool = False  # whether the layers have measured the training rows
    steps: int = 0  # these two number the random draws, so they never start again
    epochs: int = 0
    optimizer: Optimizer | None = None  # the one last used
    lost_optimizer: str = ""  # its name in a file, which matters if loading could not remake it
    memories: weakref.WeakKeyDictionary[Optimizer, Memory] = field(
        default_factory=weakref.WeakKeyDictionary
    )
    history: History = field(default_factory=History)
    drawn: str = ""  # a digest of θ, if the seed alone made it
    run: str = ""  # names the checkpointed run that θ comes from

    def build(self, shape: Shape) -> None:
        network = self.network
        inherits = any(
            layer.parameter_names or "w" in vars(layer) for _, layer in network.chain.walk()
        )
        network.build(shape, random.generator(self.seed, random.Purpose.WEIGHTS))
        self.drawn = "" if inherits else digest(network.theta)

    def reseed(self, seed: int) -> None:
        """Change the seed, and draw the weights again if the old one made them."""
        self.seed, network = seed, self.network
        if network.built and self.drawn == digest(network.theta):
            frozen = network.frozen
            for layer in network.layers:
                for name in layer.parameter_names:
                    del vars(layer)[name]
                layer.parameter_names = ()
            self.build(network.chain.input_shape)
            network.set_frozen(frozen)

    def learn_preparation(self, x: Any, rows: Array | slice = slice(None)) -> None:
        """Keep the names in `x`; if `read_table` gave it, also these rows' fills and categories."""
        if self.preparation is None and not self.has_learnt and readers.is_table(x):
            self.preparation = readers.measure(x.iloc[rows])
        if self.preparation is None:
            self.columns = self.columns or inputs.column_names(x)

    def inputs(self, x: Any, name: str = "x", unread: bool = False) -> Array:
        """`x`, checked as by `as_inputs`. The first x seen sets the shapes and the column names."""
        network = self.network
        if self.preparation is not None:
            x = self.preparation.inputs(x)
        matched = inputs.match_columns(x, self.columns, name)
        array = inputs.as_inputs(matched, network.dtype, name, network.xp, unread)
        if not network.built:
            self.build(array.shape[1:] or (1,))
            refuse_channels_first(network.layers, network.chain.input_shape)
        try:
            array = inputs.with_shape(array, network.chain.input_shape, name)
        except ValueError as error:
            raise ValueError(f"{network.chain.leaves()[0].title} {error}") from None
        if self.task is None:
            self.columns = self.columns or inputs.column_names(x)
        return array

    def samples(self, x: Any, y: Any, sample_weight: Any = None, prefix: str = "") -> Samples:
        """`x` and `y`, checked. The first y seen sets the task."""
        array, name = self.inputs(x, f"{prefix}x"), f"{prefix}y"
        classes = getattr(self.task, "classes", self.classes)
        named = [] if classes is None else [str(label) for label in classes.tolist()]
        if named and sorted(named) == sorted(inputs.column_names(y) or ()):
            y = inputs.match_columns(y, named, name)  # one-hot, with a column named for each class
        given = labels.as_labels(inputs.match_columns(y, self.target_columns, name), name)
        same_length(array, given, name)
        if self.task is None:
            self._set_task(given)
            self.target_columns = inputs.column_names(y) if given[0:1].size > 1 else None
        encoded = self.current_task.encode(given, name)
        inputs.refuse_non_finite(encoded, self.network.dtype, name)
        weights = None if sample_weight is None else labels.as_weights(sample_weight, len(array))
        return Samples(array, np.arange(len(array)), encoded, weights)

    def _infer_task(self, y: Array) -> Task:
        network = self.network
        return infer_task(y, network.chain.output_shape, network.bounds, network.loss, self.classes)

    def _set_task(self, y: Array) -> None:
        task, network = self._infer_task(y), self.network
        if isinstance(network.head, Unstandardize) and not isinstance(task, Regression):
            raise ValueError("Unstandardize is for targets that are amounts, but y holds classes.")
        if self.chosen_threshold is not None and task.default_threshold is None:
            raise ValueError("A threshold is set, but y does not hold answers of yes or no.")
        if isinstance(network.loss, LogitLoss) and network.loss.class_weight is not None:
            if not isinstance(task, Classification):
                raise ValueError("class_weight needs one class a sample. Use sample_weight.")
            network.loss = loss = copy.copy(network.loss)
            weights: Any = loss.class_weight
            if loss.classes and not isinstance(weights, dict):
                weights = dict(zip(loss.classes, weights, strict=True))
            loss.classes = task.classes.tolist()
            loss.class_weight = labels.class_weights(weights, loss.classes, "class_weight")
        self.task = task

    @property
    def current_task(self) -> Task:
        """The task; before any y is seen, what the network alone suggests."""
        return self.task or self._infer_task(None)

    @property
    def threshold(self) -> Any:
        default = self.current_task.default_threshold
        unused = default is None or self.chosen_threshold is None
        return default if unused else self.chosen_threshold

    def learn(self, samples: Samples) -> None:
        """Let the layers measure the training rows, if they have not yet."""
        if self.has_learnt:
            return
        network = self.network

        def xs() -> Iterator[Array]:
            for rows in inputs.chunks(len(samples), network.width):
                yield network.xp.asarray(samples.inputs(rows), network.dtype)

        def ys() -> Iterator[Array]:
            if samples.y is None:
                raise ValueError("Unstandardize measures the targets: call build(x, y).")
            return (samples.y[rows] for rows in inputs.chunks(len(samples), network.width))

        first = network.chain.leaves()[0]
        if isinstance(first, Standardize) and not first.count:
            inputs.refuse_collapse(samples.x, network.dtype, self.columns)
        network.chain.learn(xs, ys)
        self.has_learnt = True

    def built_network(self) -> Network:
        if not self.network.built:
            raise RuntimeError(
                "The model has no shapes yet. Give it input_shape=, or call build(x, y) or fit."
            )
        return self.network

    def require_measured(self) -> None:
        if self.has_learnt:
            return
        for layer in self.built_network().layers:
            if isinstance(layer, Scaling) and not layer.count:
                raise RuntimeError(
                    f"{layer.title} has not seen the training rows. Call fit or build(x, y) first."
                )

    def memory(self, optimizer: Optimizer) -> Memory:
        memory = self.memories.setdefault(optimizer, Memory())
        for name in optimizer.state:
            if name not in memory.vectors:
                memory.vectors[name] = self.network.xp.zeros_like(self.network.theta)
        return memory

    def move(self, device: str) -> None:
        self.network.place(device, self.network.dtype)
        for memory in self.memories.values():
            memory.vectors = {
                k: self.network.xp.asarray(to_host(v)) for k, v in memory.vectors.items()
            }

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block fails, forget whatever the model took from the data in it."""
        network, before = self.network, dict(vars(self))
        loss, statistics = network.loss, None
        if not network.built:
            before["network"] = copy.deepcopy(network)
        elif not self.has_learnt:
            statistics = network.statistics.copy()
        try:
            yield
        except BaseException:
            vars(self).update(before)
            network.loss = loss
            if statistics is not None:
                network.statistics[...] = statistics
            raise

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"memories": dict(self.memories)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, memories=weakref.WeakKeyDictionary(state["memories"]))


def digest(*arrays: Array) -> str:
    """A fingerprint of the arrays' values."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.dtype}{array.shape}".encode())
        for rows in inputs.chunks(len(array), max(array[:1].size, 1)):
            hasher.update(to_host(array[rows]).tobytes())
    return hasher.hexdigest()[:32]
