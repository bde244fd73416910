"""What `evaluate` and `summary` show."""

from collections.abc import Iterator, Mapping

import numpy as np

from nanonet import metrics
from nanonet.backend import Array
from nanonet.data.tasks import Classification, Regression
from nanonet.network import Network
from nanonet.state import State
from nanonet.text import table

MOST_CLASSES_SHOWN = 20


class Report(Mapping[str, float]):
    """Metrics by name. Printed, each stands beside the score of a model that ignores its input.

    `baseline` holds those scores. For a classifier, `confusion` has a row for each true class
    and a column for each predicted one, in the order of `classes`.
    """

    def __init__(self, state: State, y: Array, outputs: Array, values: dict[str, float]) -> None:
        self._values, self.count = values, len(y)
        self.classes: Array = None
        self.confusion: Array = None
        task, self._threshold = state.current_task, state.threshold
        if isinstance(task, Classification):
            self.classes, truth = task.classes, task.class_numbers(y)
            numbers, answers = range(len(task.classes)), task.decide(outputs, self._threshold)
            self.confusion = metrics.confusion_matrix(truth, answers, numbers)
            majority = np.bincount(truth).argmax()
            self._guess = f"always {task.classes[majority]}"
            self.baseline = metrics.label_metrics(
                truth, np.full_like(truth, majority), len(numbers)
            )
            self.baseline |= {"roc_auc": 0.5} if task.binary and np.ptp(truth) else {}
        else:
            self._guess = "always the " + ("mean" if isinstance(task, Regression) else "majority")
            mean = np.broadcast_to(y.mean(axis=0, dtype=np.float64), y.shape)
            self.baseline = task.measure(y, mean, task.default_threshold, False)  # type: ignore[arg-type]

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        rows = [
            (name, show(name, value), show(name, self.baseline.get(name)))
            for name, value in self.items()
        ]
        parts = [table([f"{self.count:,} samples", "model", self._guess], rows)]
        if self.classes is not None and len(self.classes) <= MOST_CLASSES_SHOWN:
            counts = [(name, *row) for name, row in zip(self.classes, self.confusion, strict=True)]
            parts.append(table(["true \\ predicted", *self.classes], counts))
            if len(self.classes) == 2:
                parts.append(f"Positive class: {self.classes[1]}. Threshold: {self._threshold:g}.")
        return "\n\n".join(parts)


def show(name: str, value: float | None) -> str:
    """A metric's value as text."""
    if value is None:
        return ""
    if name in ("accuracy", "balanced_accuracy", "precision", "recall", "f1"):
        return f"{value:.1%}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


class Summary(str):
    """Text that a prompt or a notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def summary(network: Network) -> Summary:
    rows = [("", "input", network.chain.input_shape, "", "")]
    for layer in network.layers[1:]:
        name = "  " * layer.path.count(".")
        if layer.children():
            rows.append((layer.path, name + type(layer).__name__, layer.output_shape, "", ""))
        else:
            counts = (
                sum(getattr(layer, p).size for p in layer.parameter_names),
                layer.multiply_adds(),
            )
            size, work = (f"{count:,}" if count else "" for count in counts)
            rows.append((layer.path, name + repr(layer), layer.output_shape, size, work))
    total = ("", "total", "", f"{network.theta.size:,}", f"{network.multiply_adds:,}")
    header = ["", "layer", "output", "parameters", "multiply-adds"]
    return Summary(table(header, [*rows, total], left=3))
