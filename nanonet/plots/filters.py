"""What a convolution looks for, and what it finds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array, to_host
from nanonet.text import listing

from .figures import Destination, finish, grid, title
from .subject import Subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def kernels(
    model: Subject, path: Destination = None, *, layer: int | str | None = None, most: int = 32
) -> Figure:
    """The filters of a convolution, by default the first. Input channels lie side by side."""
    found = {name[:-2]: w for name, w in model.parameters.items() if name.endswith(".w")}
    place = _choose(layer, [name for name, w in found.items() if w.ndim == 4], "convolution")
    w = to_host(found[place])
    shown = w[..., :4].transpose(0, 1, 3, 2)
    spaced = np.pad(shown, [(0, 0)] * 3 + [(0, 1)], constant_values=np.nan)
    tiles = spaced.reshape(*w.shape[:2], -1)[..., :-1]
    part = f", input channels 0 to 3 of {w.shape[3]}" if w.shape[3] > 4 else ""
    return _tiles(tiles, f"Kernels of layer {place}{part}", most, path)


def feature_maps(
    model: Subject,
    image: Any,
    path: Destination = None,
    *,
    layer: int | str | None = None,
    most: int = 32,
) -> Figure:
    """Each channel of a layer's output for one image; by default the first convolution's."""
    outputs = model.activations(np.asarray(image)[None])
    places = [name for name, output in outputs.items() if output.ndim == 4]
    places.sort(key=lambda name: f"{name}.w" not in model.parameters)
    place = _choose(layer, places, "layer whose output is an image")
    return _tiles(outputs[place][0].transpose(2, 0, 1), f"Output of layer {place}", most, path)


def _choose(layer: int | str | None, places: Sequence[str], kind: str) -> str:
    if not places:
        raise ValueError(f"The model has no {kind}.")
    if layer is not None and str(layer) not in places:
        raise ValueError(f"Layer {layer} is no {kind}. Choose from {listing(places)}.")
    return places[0] if layer is None else str(layer)


def _tiles(tiles: Array, heading: str, most: int, path: Destination) -> Figure:
    """All on one scale, on which zero is white."""
    shown = tiles[: checks.whole("most", most)]
    limit = np.nanmax(abs(shown)) or 1
    wide = shown.shape[2] > 2 * shown.shape[1]
    figure, axes = grid(path, len(shown), 4 if wide else 8, (2.4, 0.9) if wide else (1.2, 1.3))
    width, height = figure.get_size_inches()
    figure.set_size_inches(max(width + 0.8, 4.8), height + 0.5)  # room for the bar and heading
    for number, (panel, tile) in enumerate(zip(axes, shown, strict=True)):
        image = panel.imshow(tile, "RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
        panel.set(xticks=[], yticks=[], facecolor="dimgrey")  # seen between the channels
        title(panel, number)
    figure.colorbar(image, ax=list(axes), aspect=8 * height)
    part = f": the first {len(shown)} of {len(tiles)}" if len(shown) < len(tiles) else ""
    figure.suptitle(heading + part, parse_math=False)
    return finish(figure, path)
