"""What users hold."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np

from nanonet import checks, evaluation, labels, reports, storage
from nanonet.augment.combine import Transforms, as_list
from nanonet.backend import Array, Ranks, Shape, array_module, move, to_host
from nanonet.data.preparation import Preparation
from nanonet.data.samples import Samples
from nanonet.data.tasks import Regression
from nanonet.files import FilePath
from nanonet.history import History
from nanonet.layers import Layer
from nanonet.layers.base import Gradients, assign
from nanonet.losses import LogitLoss, Loss
from nanonet.network import Network, Views
from nanonet.optimizers import Adam, Optimizer
from nanonet.state import State
from nanonet.training import distributed, manual
from nanonet.training.loop import Training
from nanonet.training.plan import Plan

Callback = Callable[["Model", History], object]
Names = Iterable[str | int] | str | int


class Model:
    """Copies of `layers`, a `loss`, and all that training teaches them.

    Shapes come from `input_shape`, that of one sample, or else from the first data seen.
    `classes` fixes the labels and their order; of two, the last is the positive one.
    All randomness flows from `seed`. `dtype` is "float32" or "float64"; `device`, "cpu" or "gpu".
    """

    __slots__ = ("__weakref__", "state")  # so that a misspelt attribute is an error

    def __init__(
        self,
        layers: Iterable[Layer] | Layer,
        loss: Loss,
        *,
        input_shape: Shape | int | None = None,
        classes: Iterable[Any] | None = None,
        seed: int | None = None,
        dtype: Any = "float32",
        device: str = "cpu",
    ) -> None:
        chosen = np.random.default_rng().integers(2**53) if seed is None else seed
        self.state = State(
            Network(layers, loss, dtype, device),
            seed=checks.whole("seed", chosen, least=0),
            seed_was_given=seed is not None,
            classes=None if classes is None else labels.as_classes(classes),
        )
        if input_shape is not None:
            sizes = input_shape if isinstance(input_shape, Iterable) else [input_shape]
            self.state.build(tuple(checks.whole("A size in input_shape", size) for size in sizes))

    def fit(
        self,
        x: Any,
        y: Any,
        *,
        optimizer: Optimizer | None = None,
        epochs: int = 100,
        batch_size: int | None = 32,
        validation: tuple[Any, Any] | float | None = None,
        shuffle: bool = True,
        monitor: str | None = "val_loss",
        patience: int | None = None,
        target_loss: float | None = None,
        balance: str | Mapping[Any, float] | None = None,
        sample_weight: Any = None,
        augment: Transforms | None = None,
        checkpoint: FilePath | None = None,
        callbacks: Iterable[Callback] = (),
        workers: int | None = None,
        group: Ranks | None = None,
        progress: bool = True,
    ) -> History:
        """Train on the rows of `x`. A second call carries on from the first.

        Args:
            optimizer: By default the one last used, or at first `Adam()`.
            epochs: Passes over the data. With a `checkpoint`, the total for the run.
            batch_size: Rows in a step; None for all of them.
            validation: A pair `(x, y)`, or a fraction of the rows to hold out.
            shuffle: Whether each epoch takes the rows in a new order.
            monitor: The measure whose best epoch gives the final weights; None keeps the last.
            patience: Stop after so many epochs without a new best.
            target_loss: Stop when the training loss is this low.
            balance: "replicate" or "weights" to level the classes, or a weight for each label.
            sample_weight: A factor on each row's cost.
            augment: Transforms from `nanonet.augment`, for the training images only.
            checkpoint: A file that is written after each epoch, and resumed if it exists.
            callbacks: Each is called as `f(model, history)` after each epoch. True stops.
            workers: Threads that share a batch; by default as many as pay.
            group: `nn.mpi()`, to share each batch among the processes that mpiexec started.
            progress: Whether to show a bar in a terminal or notebook.
        """
        if optimizer is None:
            if not self.state.optimizer and (name := self.state.lost_optimizer):
                raise ValueError(
                    f"This model was trained with {name}, which was not loaded with it. "
                    "Pass optimizer=, or name your own classes in load's custom=."
                )
            optimizer = self.state.optimizer or Adam()
        functions = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
        if not all(map(callable, functions)):
            raise TypeError(f"callbacks must be functions f(model, history); got {callbacks!r}.")
        bound = [functools.partial(callback, self) for callback in functions]
        plan = Plan(
            optimizer=optimizer,
            epochs=epochs,
            batch_size=batch_size,
            shuffle=shuffle,
            monitor=monitor,
            patience=patience,
            target_loss=target_loss,
            balance=balance,
            augment=[] if augment is None else as_list(augment, "augment"),
            callbacks=bound,
            workers=workers,
            progress=progress,
        )
        arguments = self.state, plan, (x, y), validation, sample_weight, checkpoint
        if group is not None and checks.instance("group", group, Ranks, "nn.mpi()").size > 1:
            return distributed.fit(group, *arguments)
        return Training(*arguments).run()

    def __call__(self, x: Any) -> Array:
        """a^L: the last layer's output for each row."""
        state = self.state
        with contextlib.nullcontext() if state.task else state.all_or_nothing():
            return evaluation.outputs(state, state.inputs(x, unread=True))

    def predict(self, x: Any) -> Array:
        """Labels as they were given, or for regression, values."""
        outputs = self(x)
        answers = self.state.current_task.answers(to_host(outputs), self.state.threshold)
        return move(answers, array_module(outputs)) if answers.dtype.kind in "biuf" else answers

    def predict_proba(self, x: Any) -> Array:
        """Probabilities, with a column for each of `classes`."""
        outputs, task = self(x), self.state.current_task
        if isinstance(task, Regression):
            raise ValueError("This model predicts amounts, not classes. Use predict.")
        return move(task.probabilities(to_host(outputs)), array_module(outputs))

    def evaluate(self, x: Any, y: Any = None) -> reports.Report:
        """The loss and the metrics by name. It prints as a report.

        A model that was fitted on `read_table`'s rows finds `y` in a raw file or DataFrame.
        """
        if y is None and self.preparation is not None:
            x, y = self.preparation.labelled(x)
        with self.state.all_or_nothing():
            samples = self.state.samples(x, y)
            outputs, costs = evaluation.outputs_and_costs(self.state, samples)
        values = evaluation.measure(self.state, samples, outputs, costs)
        return reports.Report(self.state, samples.y, outputs, values)

    def build(self, x: Any, y: Any = None) -> Self:
        """Take the shapes, the classes and any scaling from these training rows."""
        with self.state.all_or_nothing():
            self.state.learn_preparation(x)
            self.state.learn(self._unlabelled(x) if y is None else self.state.samples(x, y))
        return self

    def gradients(self, x: Any, y: Any, sample_weight: Any = None) -> tuple[float, Gradients]:
        """The cost and its gradient by parameter name, in training mode. Changes nothing."""
        with self.state.all_or_nothing():
            return manual.gradients(self.state, self.state.samples(x, y, sample_weight))

    def step(self, x: Any, y: Any, optimizer: Optimizer, sample_weight: Any = None) -> float:
        """Take one step on this batch, and return its cost before the step."""
        with self.state.all_or_nothing():
            return manual.step(self.state, self.state.samples(x, y, sample_weight), optimizer)

    def prepare(self, x: Any) -> Array:
        """The numbers that the first layer gets for `x`, such as a table's, encoded and filled."""
        with self.state.all_or_nothing():
            return self.state.inputs(x).astype(self.state.network.dtype, copy=False)

    def activations(self, x: Any) -> dict[str, Array]:
        """Every layer's output, by the layer's position: "0", "1", ..."""
        with self.state.all_or_nothing():
            return evaluation.activations(self.state, self.state.inputs(x))

    def freeze(self, names: Names) -> None:
        """Hold parameters still: one, like "0.w", or all of a layer's, like "0"."""
        network = self.state.built_network()
        network.set_frozen(network.frozen | network.names_under(names))

    def unfreeze(self, names: Names | None = None) -> None:
        """Let these parameters train again; by default all."""
        network = self.state.built_network()
        network.set_frozen(
            frozenset() if names is None else network.frozen - network.names_under(names)
        )

    def summary(self) -> str:
        """A table of the layers, with their shapes, parameters and multiply-adds for one sample."""
        return reports.summary(self.state.built_network())

    def save(self, path: FilePath) -> None:
        """Write one file, from which `load` makes this model again."""
        storage.save(self.state, path)

    def to(self, device: str) -> Self:
        """Move to "cpu" or "gpu"."""
        self.state.move(device)
        return self

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The model's own copies of the layers, in order."""
        return tuple(self.state.network.chain.layers)

    @property
    def loss(self) -> Loss:
        """The model's own copy of the loss."""
        loss = self.state.network.loss
        if isinstance(loss, LogitLoss) and self.state.task and loss.class_weight is not None:
            loss.classes = self.classes or ()  # in case it goes to a model with another order
        return loss

    @property
    def parameters(self) -> Views:
        """The parameters by name, in layer order. Writing to one changes the model."""
        return self.state.built_network().parameters

    @property
    def theta(self) -> Array:
        """All the parameters as one vector."""
        return self.state.built_network().theta

    @theta.setter
    def theta(self, values: Any) -> None:
        assign(self.theta, values, "theta")

    @property
    def threshold(self) -> float | None:
        """The output from which a sample counts as positive; None unless there are two classes."""
        state = self.state
        unset = state.chosen_threshold is None and state.network.built
        return state.threshold if unset else state.chosen_threshold

    @threshold.setter
    def threshold(self, value: float | None) -> None:
        if value is not None:
            if self.state.task and self.state.task.default_threshold is None:
                raise ValueError("Only a model that answers yes or no has a threshold.")
            bounds = self.state.network.bounds or (-np.inf, np.inf)
            value = checks.number("threshold", value, *bounds)
        self.state.chosen_threshold = value

    @property
    def classes(self) -> list[Any] | None:
        """The labels, in the order of the outputs."""
        classes = getattr(self.state.task, "classes", self.state.classes)
        return None if classes is None else list(classes.tolist())

    @property
    def preparation(self) -> Preparation | None:
        """How raw data becomes numbers, if the model was fitted on what `read_table` gave."""
        return self.state.preparation

    @property
    def history(self) -> History:
        """That of the latest `fit`, even if it was interrupted."""
        return self.state.history

    @property
    def seed(self) -> int:
        """The seed that was given, or else the one that was drawn."""
        return self.state.seed

    @property
    def device(self) -> str:
        """Either "cpu" or "gpu"."""
        return self.state.network.device

    def _unlabelled(self, x: Any) -> Samples:
        array = self.state.inputs(x)
        return Samples(array, np.arange(len(array)), None)

    def __repr__(self) -> str:
        return f"Model({list(self.layers)!r}, {self.loss!r})"


def load(path: FilePath, custom: Iterable[Any] = (), device: str = "cpu") -> Model:
    """Read a saved model, or a checkpoint's best weights. `custom` lists your own classes in it."""
    model = Model.__new__(Model)
    model.state = storage.load(path, custom, device)
    return model
