"""Transforms of images as they are typed: high-pass:2,fill=1 is HighPass(2, fill=1)."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any

import click

from nanonet import augment
from nanonet.augment import Transform

from .options import Command

_NEED_CODE = ("Append", "Compose", "Mixer", "OneOf", "Pillow", "Transform")
KINDS: dict[str, type[Transform]] = {
    re.sub("(?<=[a-z])(?=[A-Z])", "-", name).lower(): getattr(augment, name)
    for name in augment.__all__
    if name not in _NEED_CODE
}


def option(name: str, purpose: str) -> Callable[[Command], Command]:
    text = f"{purpose}: random-flip, cutout:8, high-pass:2,fill=1. Repeatable."
    return click.option(name, "specs", multiple=True, metavar="TRANSFORM", help=text)


def parse(specs: Iterable[str], always: bool = False) -> list[Transform]:
    """With `always`, the chance p is 1 unless it is given, or the transform is a random flip."""
    return [_transform(spec, always) for spec in specs]


def _transform(spec: str, always: bool) -> Transform:
    name, _, arguments = spec.partition(":")
    plain = {key.replace("-", ""): kind for key, kind in KINDS.items()}
    if (kind := plain.get(re.sub("[-_]", "", name.lower()))) is None:
        raise click.UsageError(f"There is no transform {name!r}. There are {', '.join(KINDS)}.")
    parts = [part.rpartition("=") for part in arguments.split(",") if part]
    keywords = {key.strip(): _value(text) for key, _, text in parts if key}
    signature = inspect.signature(kind)
    try:
        bound = signature.bind(*(_value(text) for key, _, text in parts if not key), **keywords)
    except TypeError as error:
        takes = ", ".join(signature.parameters)
        raise click.UsageError(f"{spec}: {error}. {name} takes {takes}.") from None
    if always and kind is not augment.RandomFlip:
        bound.arguments.setdefault("p", 1.0)
    return kind(*bound.args, **bound.kwargs)


def _value(text: str) -> Any:
    try:
        return int(text) if re.fullmatch(r"\s*-?\d+\s*", text) else float(text)
    except ValueError:
        return text.strip()
