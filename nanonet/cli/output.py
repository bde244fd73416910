"""What the commands write: notes, JSON, CSV, and files that are not replaced unasked."""

import csv
import functools
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from nanonet.files import check_writable
from nanonet.reports import Report

# A spreadsheet starts a cell after any of these, according to its language.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_HARMLESS = re.compile(r"[+-]|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def tell(*notes: object) -> None:
    """Notes go to standard error, so that standard output holds the result alone."""
    for note in notes:
        click.echo(note, err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(_plain(value), indent=2, ensure_ascii=False))


def _plain(value: Any) -> Any:
    match value:
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float():
            return value if math.isfinite(value) else None  # JSON has no NaN
        case None | int() | str():
            return value
    return str(value)


def report_fields(report: Report) -> dict[str, Any]:
    fields = {"rows": report.count, "metrics": report, "baseline": report.baseline}
    if report.classes is not None:
        fields |= {"classes": report.classes, "confusion": report.confusion}
    return fields


def print_csv(header: Sequence[str], columns: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_as_cells(header))
    writer.writerows(zip(*map(_as_cells, columns), strict=True))
    sys.stdout.flush()


def _as_cells(values: Iterable[Any]) -> Iterator[str]:
    are_numbers = isinstance(values, np.ndarray) and values.dtype.kind in "iuf"
    return map(str, values) if are_numbers else map(_defused, map(str, values))


@functools.lru_cache(maxsize=1024)  # the same few labels come in every row
def _defused(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return text if _HARMLESS.fullmatch(text) else _FORMULA.sub(r"\1'", text)


def claim(outputs: Sequence[Path], inputs: Iterable[Path], force: bool) -> None:
    """Refuse, before any work is done, what could not or should not be written."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise FileExistsError(f"{path} is in use by this command. Choose another name.")
        taken.add(path.resolve())
        if path.is_file() and not force:
            raise FileExistsError(f"{path} exists. Choose another name, or pass --force.")
        first_new = next(each for each in [path, *path.parents] if each.parent.exists())
        check_writable(first_new)


def make_room(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
