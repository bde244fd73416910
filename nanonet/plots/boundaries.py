"""What a classifier of two features answers, all over the plane."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nanonet.text import listing

from .figures import Destination, finish, legend, panels
from .subject import Subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINTS = 250  # along each side


def decision_boundary(model: Subject, x: Any, y: Any, path: Destination = None) -> Figure:
    """The plane coloured by `model.predict`, under the samples coloured by their labels."""
    from matplotlib import colormaps

    points, labels = np.asarray(x, float), np.asarray(y)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"A decision boundary needs x of shape (N, 2); got {points.shape}.")
    answers, classes = model.predict(x), model.classes
    if classes is None or answers.size != len(points):
        raise ValueError("A decision boundary needs a model that gives one class for each sample.")
    if labels.size != len(points):
        raise ValueError(f"y must be {len(points)} labels, one a sample; got shape {labels.shape}.")
    numbers = {label: i for i, label in enumerate(classes)}
    if unknown := [each for each in dict.fromkeys(labels.ravel().tolist()) if each not in numbers]:
        raise ValueError(f"The model has no class {listing(unknown)}; it has {listing(classes)}.")

    margin = 0.1 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    plane: Any = np.stack(np.meshgrid(*np.linspace(low, high, POINTS).T), axis=-1).reshape(-1, 2)
    names = list(getattr(x, "columns", ["x₁", "x₂"]))
    if hasattr(x, "columns"):  # the model matches a table's columns by name
        plane = type(x)(dict(zip(names, plane.T, strict=True)))
    regions, truth = (
        np.array([numbers[each] for each in found.ravel().tolist()])
        for found in (model.predict(plane), labels)
    )

    count = len(classes)
    palette = colormaps["tab10"] if count <= 10 else colormaps["turbo"].resampled(count)
    figure, (panel,) = panels(path, 1, size=(5.2, 4))
    picture = palette(regions.reshape(POINTS, POINTS), alpha=0.25)
    panel.imshow(picture, origin="lower", aspect="auto", extent=(low[0], high[0], low[1], high[1]))
    dots = [
        panel.scatter(*points[truth == i].T, 28, color=palette(i), edgecolor="white", lw=0.5)
        for i in range(count)
    ]
    legend(panel, list(zip(dots, classes, strict=True)))
    panel.set_xlabel(str(names[0]), parse_math=False)
    panel.set_ylabel(str(names[1]), parse_math=False)
    return finish(figure, path)
