"""The table that ships with the package."""

import csv
import math
import os
from pathlib import Path

import numpy as np

from nanonet.backend import Array

BANDS = 60
LABELS = {"m": "M", "mine": "M", "r": "R", "rock": "R"}


def sonar(path: str | os.PathLike[str] | None = None) -> tuple[Array, Array]:
    """208 sonar echoes: the energy in 60 frequency bands, and "M" for a mine or "R" for a rock.

    From R. P. Gorman and T. J. Sejnowski (1988), by way of the UCI Machine Learning Repository.
    `path` reads another UTF-8 file with that layout: 60 numbers and a label a line, parted by
    commas, semicolons or tabs. Titles and a header above them are skipped.
    """
    path = Path(__file__).with_name("sonar.all-data") if path is None else Path(path)
    text = path.read_text("utf-8-sig", errors="replace")
    # Where commas are decimal signs, there are as many of them as of the true separator.
    separator = max(";\t,", key=lambda sign: text.count(sign) * (1 if sign == "," else 2))
    rows = csv.reader(text.splitlines(), delimiter=separator, skipinitialspace=True)
    samples: list[tuple[list[float], str]] = []
    for row in rows:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if not cells or (not samples and _is_heading(cells)):
            continue
        try:
            samples.append(_sample(cells))
        except ValueError as error:
            raise ValueError(
                f"{path}, line {rows.line_num}: expected {BANDS} numbers and then M or R, "
                f"but {error}."
            ) from None
    if not samples:
        raise ValueError(
            f"{path} has no line of {BANDS} numbers and then M or R. It must be UTF-8 text, "
            "with commas, semicolons or tabs between the values."
        )
    x, y = zip(*samples, strict=True)
    return np.array(x, np.float32), np.array(y)


def _is_heading(cells: list[str]) -> bool:
    """A header may number its columns, but only data has fractions or ends in a label."""
    fractions = any(_number(cell) % 1 > 0 for cell in cells)
    return not fractions and cells[-1].lower() not in LABELS


def _sample(cells: list[str]) -> tuple[list[float], str]:
    *energies, label = cells
    if len(energies) != BANDS:
        raise ValueError(f"found {len(cells)} fields")
    if label.lower() not in LABELS:
        raise ValueError(f"the label is {label!r}")
    numbers = [_number(cell) for cell in energies]
    for field, (cell, number) in enumerate(zip(energies, numbers, strict=True), start=1):
        if not math.isfinite(number):
            raise ValueError(f"field {field} is {cell!r}")
    return numbers, LABELS[label.lower()]


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))  # no energy is above 1, so never a thousands sign
    except ValueError:
        return math.nan
