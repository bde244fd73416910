"""The table that ships with the package."""

from pathlib import Path

import numpy as np

from nanonet.backend import Array
from nanonet.data.readers.columns import Cells
from nanonet.data.readers.dialect import Expected
from nanonet.data.readers.options import Options
from nanonet.data.readers.sources import read_grid
from nanonet.files import FilePath

BANDS = 60
LABELS = {"m": "M", "mine": "M", "r": "R", "rock": "R"}


def sonar(path: FilePath | None = None) -> tuple[Array, Array]:
    """208 sonar echoes: the energy in 60 frequency bands, and "M" for a mine or "R" for a rock.

    From R. P. Gorman and T. J. Sejnowski (1988), by way of the UCI Machine Learning Repository.
    `path` reads another table with 60 numbers and a label a row, in a form that `read_table` takes.
    """
    if path is not None:
        return _read(path)
    rows = np.loadtxt(Path(__file__).with_name("sonar.all-data"), str, delimiter=",")
    return rows[:, :BANDS].astype(np.float32), rows[:, BANDS].astype("U1")


def _read(path: FilePath) -> tuple[Array, Array]:
    grid = read_grid(path, Options(), Expected(widths=[BANDS + 1]))

    def refuse(wrong: Array, what: str) -> None:
        if wrong.any():
            raise ValueError(
                f"{path}, {grid.place(wrong.argmax())}: expected {BANDS} numbers and then M or R, "
                f"but {what}."
            )

    refuse(np.array([len(grid.names) != BANDS + 1]), f"found {len(grid.names)} fields")
    bands = [Cells(grid, band).numbers(lenient=True) for band in range(BANDS)]
    for field, energies in enumerate(bands, start=1):
        refuse(np.isnan(energies), f"field {field} is no number")
    y = np.array([LABELS.get(str(cell).strip().lower(), "") for cell in grid.columns[BANDS]])
    refuse(y == "", "the label is neither")
    return np.stack(bands, axis=1).astype(np.float32), y
