"""Checks on arguments. Each returns the value as a plain Python type, or says what is wrong."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

T = TypeVar("T")


def whole(name: str, value: object, least: int = 1) -> int:
    """An integer from `least` up. True and False are not numbers here."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more; got {value!r}.")
    return int(value)


def number(name: str, value: object, least: float = -math.inf, most: float = math.inf) -> float:
    """A finite number from `least` to `most`, both included."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number; got {value!r}.")
    if not least <= float(value) <= most:
        wanted = f"{least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
        raise ValueError(f"{name} must be {wanted}; got {value!r}.")
    return float(value)


def positive(name: str, value: object) -> float:
    """A finite number above 0."""
    checked = number(name, value)
    if checked <= 0:
        raise ValueError(f"{name} must be above 0; got {value!r}.")
    return checked


def fraction(name: str, value: object) -> float:
    """A number from 0 up to, but not including, 1."""
    checked = number(name, value)
    if not 0 <= checked < 1:
        raise ValueError(f"{name} must be at least 0 and below 1; got {value!r}.")
    return checked


def one_of(name: str, value: T, options: Collection[object]) -> T:
    """One of the `options`."""
    if getattr(value, "ndim", 0) or value not in list(options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return value


def instance(name: str, value: object, kind: type[T], example: str) -> T:
    """An object of this `kind`. The message shows `example` as one."""
    if isinstance(value, type) and issubclass(value, kind):
        raise TypeError(f"{name} is the class {value.__name__}; call it: {value.__name__}(...).")
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a nanonet {kind.__name__}, like {example}; got {value!r}.")
    return value
