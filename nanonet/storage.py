"""A model's state as the header and arrays of a file, and back. See docs/files.md."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from nanonet import archive, vetting
from nanonet.backend import Array, device_module
from nanonet.files import FilePath
from nanonet.history import History
from nanonet.network import Network, Weights
from nanonet.settings import CannotDescribe, UnknownName, describe, rebuild
from nanonet.state import Memory, State

# The fields of a State that are stored as they are.
FIELDS = (
    "seed",
    "seed_was_given",
    "classes",
    "task",
    "preparation",
    "columns",
    "target_columns",
    "chosen_threshold",
    "has_learnt",
    "steps",
    "epochs",
    "drawn",
    "run",
)


def save(state: State, path: FilePath) -> None:
    """Write the model with its present weights."""
    archive.write(path, *contents(state, state.built_network().snapshot()))


def contents(state: State, weights: Weights) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the arrays of a file that holds this model with these `weights`."""
    network, history = state.network, state.history
    header = describe_network(network) | {
        name: describe(getattr(state, name), name) for name in FIELDS
    }
    header["history"] = {
        "values": {
            name: describe(values, f"history[{name!r}]") for name, values in history.items()
        },
        "best_epoch": history.best_epoch,
        "stopped_by": history.stopped_by,
    }
    arrays = weight_arrays(network, weights)
    header["optimizer"], header["optimizer_name"] = None, state.lost_optimizer
    if state.optimizer is not None:
        header["optimizer_name"] = type(state.optimizer).__name__
        memory = state.memory(state.optimizer)
        with contextlib.suppress(CannotDescribe):  # the weights matter more than this does
            rule = describe(state.optimizer)
            header["optimizer"] = {
                "rule": rule,
                "steps": memory.steps,
                "epochs": memory.epochs,
                "missed": memory.missed,
            }
            arrays |= {f"optimizer/{name}": memory.vectors[name] for name in state.optimizer.state}
    return header, arrays


def describe_network(network: Network) -> dict[str, Any]:
    """The header's keys from which the network is made again."""
    return {
        "layers": describe(network.chain.layers),
        "loss": describe(network.loss),
        "input_shape": list(network.chain.input_shape),
        "dtype": network.dtype.name,
        "frozen": sorted(network.frozen),
    }


def weight_arrays(network: Network, weights: Weights, prefix: str = "") -> dict[str, Array]:
    """Views into `weights`, under the names that they have in a file."""
    kinds = {
        "parameters": network.parameters.over(weights.theta),
        "statistics": network.named_statistics.over(weights.statistics),
    }
    return {
        f"{prefix}{kind}/{name}": views[name] for kind, views in kinds.items() for name in views
    }


def load(path: FilePath, custom: Iterable[Any], device: str) -> State:
    """Read a model onto `device`. `custom` has the user's classes and functions that it names."""
    device_module(device)
    known = {each.__name__: each for each in ([custom] if isinstance(custom, type) else custom)}
    header, arrays = vetting.read(path)
    with archive.reading(path):
        layers, loss = (rebuild(header[name], known) for name in ("layers", "loss"))
        network = Network(layers, loss, header["dtype"], device)
        state = State(network, **{name: rebuild(header[name], known) for name in FIELDS})
        vetting.check_sizes(network, shape := tuple(header["input_shape"]), arrays)
        state.build(shape)
        vetting.check_choices(network, header)
        state.drawn, state.history = header["drawn"], read_history(header)
        network.restore(read_weights(network, arrays))
        network.set_frozen(frozenset(header["frozen"]))
        state.lost_optimizer = header["optimizer_name"]
        if header["optimizer"]:
            with contextlib.suppress(UnknownName):  # predicting should not need its class
                state.optimizer = optimizer = rebuild(header["optimizer"]["rule"], known)
                state.memories[optimizer] = read_memory(network, optimizer.state, header, arrays)
        vetting.check_state(state)
    return state


def read_weights(network: Network, arrays: Mapping[str, Array], prefix: str = "") -> Weights:
    """The inverse of `weight_arrays`."""
    weights = network.snapshot()
    views = weight_arrays(network, weights, prefix)
    stored = {
        name for name in arrays if name.startswith((f"{prefix}parameters/", f"{prefix}statistics/"))
    }
    if extra := stored - views.keys():
        raise ValueError(f"the layers have no place for {min(extra)}")
    for name, view in views.items():
        view[...] = _read_array(network, arrays, name, view)
    return weights


def read_memory(
    network: Network, names: Iterable[str], header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> Memory:
    """What the optimiser had built up, with its vectors of these `names`."""
    vectors = {
        name: _read_array(network, arrays, f"optimizer/{name}", network.theta) for name in names
    }
    steps, epochs, missed = (header["optimizer"][name] for name in ("steps", "epochs", "missed"))
    if not all(name in network.parameters and 0 <= missed[name] <= steps for name in missed):
        raise ValueError("its counts of missed steps cannot be right")
    return Memory(steps, epochs, vectors, {name: int(count) for name, count in missed.items()})


def read_history(header: Mapping[str, Any]) -> History:
    """The history in a header."""
    stored = header["history"]
    history = History(stored["values"])
    history.best_epoch, history.stopped_by = stored["best_epoch"], stored["stopped_by"]
    return history


def _read_array(network: Network, arrays: Mapping[str, Array], name: str, like: Array) -> Array:
    if arrays[name].shape != like.shape:
        raise ValueError(f"{name} has shape {arrays[name].shape}, not {like.shape}")
    return network.xp.asarray(arrays[name], network.dtype)
