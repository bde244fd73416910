"""A table as named columns of raw cells."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsInt

from .options import Options

AsText = Callable[[list[str], bool], Collection[int]]


@dataclass
class Grid:
    names: list[str]
    columns: list[Any]  # a pandas Series each, of numbers or of text
    has_header: bool
    options: Options
    source: str
    line: Callable[[int], int] | None = None  # in a file, where a row starts
    marks: set[str] = field(default_factory=set)  # the decimal marks that it is seen to use
    notes: list[str] = field(default_factory=list)
    separator: str = ""

    def __len__(self) -> int:
        return len(self.columns[0])

    def place(self, row: SupportsInt) -> str:
        return f"line {self.line(int(row))}" if self.line else f"row {row}"


def unique_names(header: Sequence[str]) -> list[str]:
    names, seen = [], Counter[str]()
    for i, name in enumerate(header):
        name = name or f"column {i}"
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        names.append(name)
    return names
