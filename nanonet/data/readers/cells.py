"""What one cell says: nothing, a number, or a name."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"])
# Among numbers these are gaps too, in any letter case. Among words they may be categories.
_NO_NUMBER = {each.lower() for each in MISSING} | {"none", "missing", "n.a.", "--", *"-–—."}

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_ESCAPED = re.compile("[\udc80-\udcff]+")  # bytes of an argument or a path, in an ASCII locale
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_SIGNS = str.maketrans("−–’", "--'") | _FULL_WIDTH
_CURRENCY = re.compile(r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹]$")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d*)"  # perhaps in thousands
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?\d{1,20}(\.(\d{1,2}|\d{4,}))?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    r"(\d{1,4}([-/.])(\d{1,2}|[a-z]{3})\2\d{1,4}"
    rf"|(\d\d?\.? {_MONTH}|{_MONTH} \d\d?),? \d{{4}})(,?[ T]\d.*)?",
    re.IGNORECASE,
)
WITH_UNIT = re.compile(r"[+-]?\d[\d.,]* ?(?P<unit>[^\d\s.,:/+-][^\d\s]{0,7})")


def tidy(cell: object) -> str:
    """The cell as text, without stray spaces. 3.0 is "3", since a spreadsheet shows it so."""
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    if not (text := str(cell)).isascii():
        text = _ESCAPED.sub(_unescaped, text)
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def _unescaped(match: re.Match[str]) -> str:
    return match[0].encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_gap(text: str) -> bool:
    """Whether tidy text, in a column of numbers, stands for a missing one."""
    return text.lower() in _NO_NUMBER


def readings(text: str) -> dict[str, float]:
    """The number in tidy text, for each decimal mark with which it is one."""
    if _PLAIN.fullmatch(text):  # most are, and this is quick
        return {".": float(text)} if "." in text else dict.fromkeys(".,", float(text))
    text = text.translate(_SIGNS).strip("'")
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):  # as in accounts
        text = "-" + text.removeprefix("(")[:-1]
    text = _CURRENCY.sub(r"\1", text)
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    found = {
        mark: float(re.sub(rf"[^\deE+{mark}-]", "", text).replace(mark, ".")) / scale
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }
    return {mark: value for mark, value in found.items() if math.isfinite(value)}


def marks_shown(numbers: Iterable[dict[str, float]]) -> set[str]:
    """The decimal marks that these `readings` prove to be in use: 1,5 does, and 1,500 does not."""
    return {mark for found in numbers if len(found) == 1 for mark in found}


def key(name: str) -> str:
    """What is left of a column's name however it is typed."""
    return re.sub(r"[\s_-]+", "", tidy(name).casefold())


def find(names: Sequence[str], wanted: Iterable[str]) -> list[int | None]:
    """Where each of `wanted` is among `names`: as it is spelt, or else by its `key`."""
    wanted = list(wanted)
    exact, taken = {name: i for i, name in enumerate(names)}, set(wanted)
    loose: dict[str, int | None] = {}
    for i, name in enumerate(names):
        if name not in taken:
            loose[key(name)] = None if key(name) in loose else i
    return [exact.get(name, loose.get(key(name))) for name in wanted]
