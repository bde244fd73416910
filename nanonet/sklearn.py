"""Dense networks as scikit-learn estimators. See docs/scikit-learn.md."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from nanonet import checks, labels
from nanonet.backend import Array
from nanonet.layers import (
    GELU,
    Dense,
    Dropout,
    Layer,
    ReLU,
    Sigmoid,
    Standardize,
    Tanh,
    Unstandardize,
)
from nanonet.losses import BinaryCrossEntropy, CrossEntropy, Loss, Quadratic
from nanonet.model import Model
from nanonet.optimizers import Adam

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "nanonet.sklearn needs scikit-learn 1.6 or later: pip install -U scikit-learn."
    ) from error

__all__ = ["MLPClassifier", "MLPRegressor"]

ACTIVATIONS = {"relu": ReLU, "tanh": Tanh, "logistic": Sigmoid, "gelu": GELU}
FLOATS = (np.float64, np.float32)  # any other type becomes the first


class _MLP(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: Iterable[int] | int = (100,),
        activation: str = "relu",
        *,
        alpha: float = 0.0001,
        dropout: float = 0.0,
        learning_rate_init: float = 0.001,
        batch_size: int = 200,
        max_iter: int = 200,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.alpha = alpha
        self.dropout = dropout
        self.learning_rate_init = learning_rate_init
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state

    def _train(
        self, x: Array, y: Array, weights: Any, head: list[Layer], loss: Loss, classes: Array = None
    ) -> Self:
        if weights is not None:
            x, y, weights = _weighted_rows(x, y, weights)
        layers = [Standardize(), *self._hidden_layers(), *head]
        model = Model(layers, loss, classes=classes, seed=self._seed(), dtype=x.dtype)
        rows = min(checks.whole("batch_size", self.batch_size), len(x))
        optimizer = Adam(
            checks.positive("learning_rate_init", self.learning_rate_init),
            # scikit-learn adds α ‖w‖² / 2 to the sum of a batch's costs, not to their mean.
            weight_decay=checks.number("alpha", self.alpha, least=0) / rows,
        )
        history = model.fit(
            x,
            y,
            sample_weight=weights,
            optimizer=optimizer,
            epochs=checks.whole("max_iter", self.max_iter),
            batch_size=rows,
            progress=False,
            **self._stopping(),
        )
        self.model_, self.n_iter_, self.loss_curve_ = model, history.epochs, history["loss"]
        return self

    def _hidden_layers(self) -> list[Layer]:
        activation = ACTIVATIONS[checks.one_of("activation", self.activation, ACTIVATIONS)]
        noise = [Dropout(self.dropout)] if checks.fraction("dropout", self.dropout) else []
        sizes = self.hidden_layer_sizes
        layers: list[Layer] = []
        for size in sizes if isinstance(sizes, Iterable) else [sizes]:
            layers += [Dense(checks.whole("A hidden layer's size", size)), activation(), *noise]
        return layers

    def _stopping(self) -> dict[str, Any]:
        if not checks.one_of("early_stopping", self.early_stopping, (True, False)):
            return {}
        share = checks.positive("validation_fraction", self.validation_fraction)
        return {
            "validation": checks.fraction("validation_fraction", share),
            "patience": checks.whole("n_iter_no_change", self.n_iter_no_change),
        }

    def _seed(self) -> int | None:
        given = self.random_state
        if isinstance(given, np.random.RandomState):
            return int(given.randint(2**31 - 1))
        return None if given is None else checks.whole("random_state", given, least=0)

    def _inputs(self, x: Any) -> Array:
        check_is_fitted(self, "model_")
        return validate_data(self, x, dtype=FLOATS, reset=False)

    def predict(self, X: Any) -> Array:
        """A label, or for a regressor the values, for each row."""
        x = self._inputs(X)
        return self.model_.predict(x)


def _weighted_rows(x: Array, y: Array, sample_weight: Any) -> tuple[Array, Array, Array]:
    """As scikit-learn has it, a row of weight 0 is absent, and only the weights' ratios matter."""
    weights = labels.as_weights(sample_weight, len(x))
    if not (kept := weights > 0).any():
        raise ValueError("Every sample_weight is zero, so there is nothing to learn from.")
    return x[kept], y[kept], weights[kept] / weights[kept].mean()


class MLPClassifier(ClassifierMixin, _MLP):  # type: ignore[misc]
    """A dense network that standardises its inputs and learns one class a sample, by Adam.

    The parameters are named as in scikit-learn's own. After `fit`, `model_` is the nanonet model.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network on a label for each row."""
        x, y = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(y)
        self.classes_ = classes = np.unique(y)
        if len(classes) < 2:
            raise ValueError(f"y has one class only, {classes.item()!r}.")
        if len(classes) == 2:
            return self._train(x, y, sample_weight, [Dense(1)], BinaryCrossEntropy(), classes)
        return self._train(x, y, sample_weight, [Dense(len(classes))], CrossEntropy(), classes)

    def predict_proba(self, X: Any) -> Array:
        """Probabilities, with a column for each of `classes_`."""
        x = self._inputs(X)
        return self.model_.predict_proba(x)


class MLPRegressor(MultiOutputMixin, RegressorMixin, _MLP):  # type: ignore[misc]
    """A dense network that standardises its inputs and its targets, and learns by Adam.

    The parameters are named as in scikit-learn's own. After `fit`, `model_` is the nanonet model.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network on one or several values for each row."""
        x, y = validate_data(self, X, y, dtype=FLOATS, multi_output=True, y_numeric=True)
        head = [Dense(y[:1].size), Unstandardize()]
        return self._train(x, y.astype(np.float64), sample_weight, head, Quadratic())
