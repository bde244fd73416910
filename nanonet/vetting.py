"""Whether a file's header makes sense, found out before the model is built or changed."""

import copy
import math
from collections.abc import Mapping
from types import NoneType
from typing import Any

import numpy as np

from nanonet import archive, checks, labels, layers
from nanonet.backend import Array, Shape
from nanonet.data.preparation import Preparation
from nanonet.data.tasks import Classification, MultiLabel, Regression
from nanonet.files import FilePath
from nanonet.layers.base import channels_of, join
from nanonet.layers.scaling import Scaling
from nanonet.layers.sliding import Sliding, pair
from nanonet.losses import LogitLoss, Loss
from nanonet.metrics import HIGHER_IS_BETTER
from nanonet.network import Network
from nanonet.settings import OverLimit, is_built_in
from nanonet.state import State

LARGEST_ARRAY = 2**28  # values, in the forward pass of one sample

# The header's plain values. `int` stands for a whole number, 0 or more.
TYPES: dict[str, Any] = {
    "seed": int,
    "seed_was_given": bool,
    "has_learnt": bool,
    "steps": int,
    "epochs": int,
    "drawn": str,
    "run": str,
    "dtype": str,
    "input_shape": [int],
    "frozen": [str],
    "columns": (NoneType, [str]),
    "target_columns": (NoneType, [str]),
    "chosen_threshold": (NoneType, float),
    "optimizer": (NoneType, {"rule": dict, "steps": int, "epochs": int}),
    "optimizer_name": str,
    "history": {"values": dict, "best_epoch": (NoneType, int), "stopped_by": (NoneType, str)},
}
CHECKPOINT = {"recipe": {"starting weights": str}, "lr": (int, float, dict)}


def read(path: FilePath) -> tuple[dict[str, Any], dict[str, Array]]:
    """A file's header and arrays, with every plain value of the right type."""
    header, arrays = archive.read(path)
    with archive.reading(path):
        types = TYPES | ({"checkpoint": CHECKPOINT} if "checkpoint" in header else {})
        for name, kind in types.items():
            _require(_is(header[name], kind), name)
        _require(_is(header.get("checkpoint", {}).get("code", {}), dict), "checkpoint")
        for name, values in header["history"]["values"].items():
            measured = name.removeprefix("val_") in HIGHER_IS_BETTER  # callbacks may record others
            _require(_is(values, [(int, float)] if measured else list), f"history of {name}")
    return header, arrays


def _is(value: Any, kind: Any) -> bool:
    """`kind` is a type, a tuple of choices, `[kind]` for a list, or a dict of kinds."""
    match kind:
        case tuple():
            return any(_is(value, each) for each in kind)
        case [each]:
            return type(value) is list and all(_is(item, each) for item in value)
        case dict():
            return type(value) is dict and all(_is(value[name], kind[name]) for name in kind)
    return type(value) is kind and (kind is not int or value >= 0)


def _require(holds: bool, name: str) -> None:
    if not holds:
        raise ValueError(f"its {name} cannot be right")


def check_sizes(network: Network, shape: Shape, arrays: Mapping[str, Array]) -> Shape:
    """Follow a sample's shape to the output of the unbuilt layers, by arithmetic alone.

    Building allocates whatever the header asks for. So first, each layer's largest array must be
    in the file, and what a sample becomes must be within the limit.
    """

    def need(name: str, shape: Shape) -> None:
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has shape {arrays[name].shape}, not {shape}")

    def follow(layer: layers.Layer, path: str, shape: Shape) -> Shape:
        match layer:
            case _ if not is_built_in(type(layer)):  # only its own code knows
                shape = copy.deepcopy(layer).build(shape, np.random.default_rng(0))
            case layers.Sequential():
                for name, child in layer.children().items():
                    shape = follow(child, join(path, name), shape)
            case layers.Residual():
                skipped = follow(layer.shortcut, join(path, "shortcut"), shape)
                shape = follow(layer.layers, join(path, "layers"), shape)
                if shape != skipped:
                    raise ValueError(f"layer {path} cannot add shapes {shape} and {skipped}")
            case layers.Dense():
                need(f"parameters/{path}.w", (layer.units, *shape))
                shape = (layer.units,)
            case Sliding():
                window, channels = layer.window(shape), math.prod(shape[2:])
                _within_limit((*window.padded, channels))
                _within_limit((*window.output, *window.size, channels))
                if isinstance(layer, layers.Conv2D):
                    need(f"parameters/{path}.w", (layer.filters, *pair(layer.size), channels))
                    channels = layer.filters
                shape = (*window.output, channels)
            case layers.BatchNorm() | Scaling():
                need(f"statistics/{path}.mean", (channels_of(shape),))
            case layers.LayerNorm():
                need(f"parameters/{path}.gamma", shape[-1:])
            case layers.Flatten():
                shape = (math.prod(shape),)
            case layers.GlobalAvgPool2D():
                shape = (channels_of(shape),)
            case layers.PadChannels():
                shape = (*(shape if len(shape) == 2 else shape[:-1]), layer.channels)
        return _within_limit(shape)

    _require(min(shape, default=0) > 0, "input_shape")
    return follow(network.chain, "", _within_limit(shape))


def _within_limit(shape: Shape) -> Shape:
    if math.prod(shape) > LARGEST_ARRAY:
        raise OverLimit(
            f"one sample would need an array of shape {shape}, and the limit is {LARGEST_ARRAY:,} "
            "values. If you trust the file, raise nanonet.vetting.LARGEST_ARRAY"
        )
    return shape


def check_choices(network: Network, header: Mapping[str, Any]) -> None:
    """The frozen names and the threshold, which a resumed run takes from the file too."""
    _require({*header["frozen"]} <= {*network.parameters, *network.named_statistics}, "frozen")
    if (threshold := header["chosen_threshold"]) is not None:
        checks.number("threshold", threshold, *(network.bounds or ()))


def check_state(state: State) -> None:
    """Whether the parts of a loaded model belong together."""
    network, loss = state.network, state.network.loss
    inputs, outputs = network.chain.input_shape, network.chain.output_shape
    _require(type(loss).cost is not Loss.cost, "loss")
    _require(state.optimizer is None or hasattr(state.optimizer, "update"), "optimizer")
    if (how := state.preparation) is not None:
        _require(isinstance(how, Preparation) and how.fits(inputs, state.columns), "preparation")
    _require(state.columns is None or len(state.columns) == math.prod(inputs), "columns")
    _require(state.classes is None or _are_classes(state.classes), "classes")
    match task := state.task:
        case Classification():
            _require(_is(task.outputs, int) and (task.outputs,) == outputs, "task")
            _require(task.bounds == (network.bounds or (0, 1)), "task")
            _require(_are_classes(task.classes), "classes")
            if isinstance(loss, LogitLoss) and loss.class_weight is not None:
                labels.class_weights([*loss.class_weight], task.classes.tolist(), "class_weight")
        case MultiLabel():
            _require((task.outputs,) == outputs, "task")
        case Regression():
            _require(task.shape == outputs and _is(list(task.shape), [int]), "task")
            _require(task.flat is False or outputs == (1,), "task")
        case _:
            _require(task is None, "task")


def _are_classes(classes: Any) -> bool:
    return isinstance(classes, np.ndarray) and len(labels.as_classes(classes)) > 1
