"""What a user can say about a table when the file alone does not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from nanonet import checks

from . import cells

Column: TypeAlias = str | int


@dataclass
class Options:
    """The keywords of `read_table`."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    skip: Sequence[int] = ()
    pad: bool = False
    missing: Sequence[str] = ()
    numbers: Sequence[Column] = ()
    categories: Sequence[Column] = ()
    drop: Sequence[Column] = ()

    def __post_init__(self) -> None:
        checks.one_of("header", self.header, (None, True, False))
        checks.one_of("decimal", self.decimal, (None, ".", ","))
        sign = self.separator
        if sign is not None and (len(sign) != 1 or not sign.isascii() or sign in '"\r\n'):
            raise ValueError(f"separator must be one character, such as ';'; got {sign!r}.")
        self.skip = [checks.whole("A line number in skip", line) for line in _several(self.skip)]
        self.missing = [cells.tidy(marker) for marker in _several(self.missing)]
        for name in ("numbers", "categories", "drop"):
            setattr(self, name, _several(getattr(self, name)))

    def spell(self, name: str, value: object) -> str:
        """An option as the user would type it, for a message."""
        return f"{name}={value!r}"


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
