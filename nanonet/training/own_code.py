"""Fingerprints of the user's own code, by which a checkpoint notices an edit.

They are taken from the compiled instructions: a notebook has no source file, a script's may have
changed since it started, and comments, docstrings and layout should not count.
"""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterable
from types import CodeType
from typing import Any

from nanonet.settings import is_built_in

_PADDING = ("NOP", "EXTENDED_ARG")  # instructions that come and go with the layout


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
    functions = (inspect.unwrap(each) for each in members if callable(each))
    return [_listing(each.__code__) for each in functions if inspect.isfunction(each)]


def _listing(value: Any) -> str:
    match value:
        case CodeType():
            steps = (each for each in dis.get_instructions(value) if each.opname not in _PADDING)
            return " ".join(
                each.opname + ("" if each.opcode in dis.hasjrel else _listing(each.argval))
                for each in steps
            )
        case frozenset():  # its order changes from one process to the next
            return repr(sorted(map(repr, value)))
    return repr(value)
