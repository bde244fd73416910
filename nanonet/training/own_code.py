"""Fingerprints of the user's own code, by which a checkpoint notices an edit.

They are taken from the compiled instructions: a notebook has no source file, a script's may have
changed since it started, and comments, docstrings and layout should not count.
"""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any

from nanonet.settings import is_built_in


def fingerprints(parts: Iterable[object]) -> dict[str, str]:
    """For the classes of these objects, and the functions that they hold, unless built in."""
    found: dict[str, set[str]] = {}
    for part in parts:
        owners: dict[Any, list[Any]]
        owners = {kind: [*vars(kind).values()] for kind in type(part).__mro__}
        owners |= {each: [each] for each in vars(part).values() if inspect.isfunction(each)}
        for owner, members in owners.items():
            if not is_built_in(owner) and (listings := _listings(members)):
                found.setdefault(owner.__name__, set()).update(listings)
    # Each version of Python compiles in its own way, so only its own fingerprints compare.
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return {
        f"the code of {name} ({python})": hashlib.sha256(ascii(sorted(code)).encode()).hexdigest()
        for name, code in found.items()
    }


def _listings(members: Iterable[Any]) -> list[str]:
    functions = filter(inspect.isfunction, map(inspect.unwrap, members))
    return [" ".join(_words(each.__code__)) for each in functions]


def _words(code: CodeType) -> Iterator[str]:
    """The instructions, less whatever depends on the layout of the lines or on the process."""
    for step in dis.get_instructions(code):
        value = step.argval
        if step.opcode in dis.haslocal:  # two on one line may be fused into one instruction
            yield from value if isinstance(value, tuple) else [value]
        elif step.opcode in dis.hasjrel:
            yield step.opname
        elif isinstance(value, CodeType):
            yield from _words(value)
        elif isinstance(value, frozenset):
            yield from sorted(map(repr, value))
        elif step.opname not in ("NOP", "EXTENDED_ARG"):
            yield f"{step.opname} {value!r}"
