"""The settings of layers, losses and optimisers: shown by `repr`, and kept as plain JSON."""

import datetime
import enum
import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nanonet.backend import Array, to_host
from nanonet.text import listing

LARGEST_TEXT_ARRAY = 2**28  # bytes
FIXED_TYPES = (type(None), bool, int, float, str, tuple)


class Configurable:
    """An object that its attributes describe in full."""

    def settings(self) -> dict[str, Any]:
        """What a file must hold to make this object again."""
        if is_built_in(type(self)):
            return {name: getattr(self, name) for name in _arguments(type(self))}
        return dict(vars(self))

    def __repr__(self) -> str:
        shown = []
        for name, argument in _arguments(type(self)).items():
            if name in vars(self) and not isinstance(value := vars(self)[name], np.ndarray):
                if argument.default is argument.empty:
                    shown.append(repr(value))
                elif value != argument.default:
                    shown.append(f"{name}={value!r}")
        return f"{type(self).__name__}({', '.join(shown)})"


class UnknownName(ValueError):
    """A file names a class or function that is neither built in nor given in `custom`."""


class OverLimit(ValueError):
    """A file asks for more than loading allows."""


class CannotDescribe(TypeError):
    """A value that plain JSON cannot hold."""


def is_built_in(kind: Any) -> bool:
    """Whether a class or function is nanonet's, rather than the user's."""
    return str(kind.__module__).startswith("nanonet.")


def is_as_shipped(thing: Configurable, arrays: Iterable[str] = ()) -> bool:
    """Whether it is built in and holds nothing of the user's that could act or change unseen.

    That would be a replaced method, an added attribute other than `arrays`, or a list as a setting.
    """
    kind, arguments = type(thing), _arguments(type(thing))
    methods = (each for base in kind.__mro__[:-1] for each in vars(base).values() if callable(each))
    # A wrapper can take on a method's __module__, but not its globals.
    homes = (getattr(each, "__globals__", {}) for each in methods if not isinstance(each, type))
    if not is_built_in(kind) or not all(
        h.get("__name__", "").startswith("nanonet.") for h in homes
    ):
        return False
    declared = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
    declared |= {name for name in dir(kind) if not callable(getattr(kind, name))}
    added = vars(thing).keys() - {*arguments, *arrays, *declared}
    settings = (getattr(thing, name) for name in arguments)
    return all(name[0] == "_" and not hasattr(kind, name) for name in added) and all(
        map(_is_fixed, settings)
    )


def _is_fixed(value: Any) -> bool:
    if isinstance(value, list):  # of layers, which are looked at in their turn
        return all(isinstance(each, Configurable) for each in value)
    return callable(value) or isinstance(value, Configurable) or type(value) in FIXED_TYPES


def _arguments(kind: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters


def describe(value: Any, where: str = "a value") -> Any:
    """`value` as JSON data. Whatever is not a JSON scalar or list is a dict with a telling key."""
    match value:
        case enum.Enum():
            return {"enum": type(value).__name__, "member": value.name}
        case np.generic() if value.dtype.kind in "biufU":
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case datetime.date():
            kind = "datetime" if isinstance(value, datetime.datetime) else "date"
            return {kind: value.isoformat()}
        case list():
            return [describe(item, where) for item in value]
        case tuple():
            return {"tuple": describe(list(value), where)}
        case dict():
            return {"dict": [describe([key, item], where) for key, item in value.items()]}
        case Configurable():
            name = type(value).__name__
            settings = {k: describe(v, f"{name}.{k}") for k, v in value.settings().items()}
            return {"class" if is_built_in(type(value)) else "custom": name, "settings": settings}
        case _ if callable(value) and getattr(value, "__name__", "<").isidentifier():
            return {"function": value.__name__}
        case _ if isinstance(getattr(value, "dtype", None), np.dtype) and value.dtype.kind != "V":
            array, kind = to_host(value), value.dtype.kind
            array = np.char.decode(array, "latin-1") if kind == "S" else array  # any bytes at all
            items = (array.astype(np.int64) if kind in "mM" else array).tolist()
            return {"array": describe(items, where), "dtype": value.dtype.str}
        case np.random.Generator() | np.random.RandomState():
            raise CannotDescribe(
                f"Cannot save {where}, a random generator. For draws that can be resumed, use the "
                "rng that a transform's apply is given, or a layer's run.uniform and run.normal."
            )
    raise CannotDescribe(
        f"Cannot save {where}, a {type(value).__name__}. A file holds numbers, text, lists, "
        "tuples, dicts, arrays, named functions and nanonet's own objects."
    )


def rebuild(data: Any, custom: Mapping[str, Any]) -> Any:
    """The inverse of `describe`. Names are looked up, never imported."""

    def given(name: str) -> Any:
        if name not in custom:
            raise UnknownName(f"it uses {name}, which is not part of nanonet: pass custom=[{name}]")
        return custom[name]

    def values(settings: dict[str, Any]) -> dict[str, Any]:
        return {name: rebuild(value, custom) for name, value in settings.items()}

    match data:
        case list():
            return [rebuild(item, custom) for item in data]
        case {"tuple": items}:
            return tuple(rebuild(items, custom))
        case {"dict": pairs}:
            return dict(rebuild(pairs, custom))
        case {"array": items, "dtype": dtype}:
            return _array(rebuild(items, custom), np.dtype(dtype))
        case {"date": text}:
            return datetime.date.fromisoformat(text)
        case {"datetime": text}:
            return datetime.datetime.fromisoformat(text)
        case {"enum": name, "member": member}:
            return given(name)[member]
        case {"function": name}:
            return given(name)
        case {"class": name, "settings": settings}:
            made = _built_in_classes(Configurable)[name](**values(settings))
            if lost := made.settings().keys() - settings.keys():  # a default must not stand in
                raise ValueError(f"{name} lacks its {min(lost)}")
            return made
        case {"custom": name, "settings": settings}:
            # Its constructor may transform its arguments, so the attributes are put back instead.
            made = object.__new__(given(name))
            vars(made).update(values(settings))
            return made
        case dict():
            raise ValueError(f"no kind of value has the keys {listing(data)}")
    return data


def _array(items: Any, dtype: np.dtype[Any]) -> Array:
    """Text takes the same room for every item, so a short header could ask for a huge array."""
    if dtype.kind == "V" or not dtype.itemsize:
        raise ValueError(f"an array has the type {dtype}")
    if dtype.kind in "SU" and np.array(items, object).size * dtype.itemsize > LARGEST_TEXT_ARRAY:
        raise OverLimit(f"an array of text is over the limit of {LARGEST_TEXT_ARRAY >> 20} MiB")
    return np.array(np.char.encode(items, "latin-1") if dtype.kind == "S" else items, dtype)


def _built_in_classes(base: type) -> dict[str, type]:
    found = {base.__name__: base}
    subclasses: list[type] = base.__subclasses__()
    for kind in filter(is_built_in, subclasses):
        found |= _built_in_classes(kind)
    return found
