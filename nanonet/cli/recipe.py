"""The default networks, and how they are trained."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import nanonet as nn
from nanonet.augment import Transform
from nanonet.backend import Shape

HIDDEN_FOR_TABLES, HIDDEN_FOR_IMAGES = (256,), (128,)
RATE, WEIGHT_DECAY, DROPOUT = 0.003, 0.1, 0.2
FEWEST_STEPS = 400  # a few validation rows can make a very early epoch look best by chance
MOST_CLASSES = 20  # a target with more different whole numbers is an amount


def holds_classes(y: Any) -> bool:
    y = np.asarray(y)
    if y.dtype.kind not in "iuf":
        return True
    count = len(np.unique(y))
    return count <= 2 or (y.dtype.kind != "f" and count <= min(MOST_CLASSES, len(y) // 4))


@dataclass
class Recipe:
    classes: list[Any] | None  # None for a regression
    hidden: Sequence[int] = ()
    epochs: int | None = None
    balance: bool = False
    augment: list[Transform] = field(default_factory=list)
    seed: int = 0

    def fit(self, x: Any, y: Any) -> tuple[nn.Model, nn.History]:
        """The model, and the learning curves behind its length of training.

        A trial at a constant rate finds when the validation loss stops falling. The model then
        learns from all the rows for twice as long, at a rate that falls to 0 and so averages half.
        """
        steps = math.ceil(len(x) / self._batch_size(x))  # in an epoch
        epochs, curves = self.epochs, None
        if epochs is None:
            most = int(np.clip((60_000 if x.ndim == 2 else 10_000) // steps, 10, 200))
            patience = max(3, most // 10)
            trial = self._fit(x, y, RATE, epochs=most, validation=0.2, patience=patience)
            curves = trial.history
            epochs = max(2 * (curves.best_epoch or most), FEWEST_STEPS // steps)
        model = self._fit(x, y, nn.schedules.Cosine(RATE, epochs=epochs), epochs=epochs)
        return model, curves or model.history

    def _fit(self, x: Any, y: Any, rate: Any, **keywords: Any) -> nn.Model:
        model = self._model(x.shape[1:])
        if self.balance and "validation" in keywords:
            keywords["monitor"] = "val_balanced_accuracy"  # the plain loss would oppose balancing
        model.fit(
            x,
            y,
            optimizer=nn.AdamW(rate, weight_decay=WEIGHT_DECAY),
            batch_size=self._batch_size(x),
            balance="weights" if self.balance else None,
            augment=self.augment or None,
            **keywords,
        )
        return model

    def _batch_size(self, x: Any) -> int:
        return int(np.clip(len(x) // 256, 32, 512 if x.ndim == 2 else 128))

    def _model(self, shape: Shape) -> nn.Model:
        layers: list[nn.Layer] = [nn.Standardize()]
        if len(shape) > 1:
            layers += _convolutions(min(shape[:2]))
        for units in self.hidden or (HIDDEN_FOR_IMAGES if len(shape) > 1 else HIDDEN_FOR_TABLES):
            layers += [nn.Dense(units), nn.ReLU()]
            layers += [nn.Dropout(DROPOUT)] * (units >= 16)  # fewer have none to spare
        if self.classes is None:
            layers += [nn.Dense(1), nn.Unstandardize()]
            return nn.Model(layers, nn.MeanSquaredError(), seed=self.seed)
        binary = len(self.classes) == 2
        layers.append(nn.Dense(1 if binary else len(self.classes)))
        loss = nn.BinaryCrossEntropy() if binary else nn.CrossEntropy()
        return nn.Model(layers, loss, classes=self.classes, seed=self.seed)


def _convolutions(side: int) -> list[nn.Layer]:
    """Halve the image, and double its channels, until fewer than 8 pixels are left on a side."""
    layers: list[nn.Layer] = []
    filters = 16
    while side >= 8:
        layers += [nn.Conv2D(filters, 3, padding=1, bias=False), nn.BatchNorm()]
        layers += [nn.ReLU(), nn.MaxPool2D(2)]
        side, filters = side // 2, min(2 * filters, 64)
    return [*layers, nn.Flatten()]
