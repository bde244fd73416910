"""The table that ships with the package."""

import os
from pathlib import Path

import numpy as np

from nanonet.backend import Array

BANDS = 60


def sonar(path: str | os.PathLike[str] | None = None) -> tuple[Array, Array]:
    """208 sonar echoes: the energy in 60 frequency bands, and "M" for a mine or "R" for a rock.

    From R. P. Gorman and T. J. Sejnowski (1988), by way of the UCI Machine Learning Repository.
    `path` reads another file with that layout: 60 numbers and a label a line, with commas.
    """
    path = Path(__file__).with_name("sonar.all-data") if path is None else Path(path)
    x, y = [], []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), start=1):
        *energies, label = cells = [cell.strip().strip('"') for cell in line.split(",")]
        if not any(cells):
            continue
        try:
            if len(energies) != BANDS:
                raise ValueError(f"found {len(cells)} fields")
            if label.upper() not in ("M", "R"):
                raise ValueError(f"the label is {label!r}")
            x.append([float(energy) for energy in energies])
        except ValueError as error:
            raise ValueError(
                f"{path}, line {number}: expected {BANDS} numbers and then M or R, "
                f"with commas between and no header, but {error}."
            ) from None
        y.append(label.upper())
    if not y:
        raise ValueError(f"{path} has no rows.")
    return np.array(x, np.float32), np.array(y)
