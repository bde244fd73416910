"""A text file or a workbook's sheet as UTF-8 lines."""

from __future__ import annotations

import codecs
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from nanonet.text import listing

from . import cells
from .options import Options


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_contents(path: Path, options: Options, notes: list[str]) -> bytes:
    """Skipped lines are left empty, so that the others keep their numbers."""
    if is_workbook(path):
        data = _sheet_as_csv(path, options, notes).encode()
    else:
        data = path.read_bytes()
        if options.encoding != "utf-8":  # which is decoded as it is read
            data = decode(data, options).encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if (nul := data.find(b"\0")) >= 0:  # pandas would end a cell there
        raise _not_text(data, nul, options)
    if skip := set(options.skip):
        lines = enumerate(data.splitlines(), start=1)
        data = b"\n".join(b"" if number in skip else line for number, line in lines)
    return data


def decode(data: bytes, options: Options) -> str:
    try:
        return data.decode(options.encoding)
    except LookupError:
        raise ValueError(f"there is no encoding named {options.encoding!r}.") from None
    except UnicodeDecodeError as error:
        raise _not_text(error.object, error.start, options) from None


def _not_text(data: bytes, place: int, options: Options) -> ValueError:
    line, spell = data.count(b"\n", 0, place) + 1, options.spell
    return ValueError(
        f"line {line} is not {options.encoding} text. Save the table as CSV in UTF-8 or "
        f"as .xlsx, or name its encoding, such as {spell('encoding', 'cp1252')} or "
        f"{spell('encoding', 'utf-16')}."
    )


def _sheet_as_csv(path: Path, options: Options, notes: list[str]) -> str:
    import pandas as pd

    wanted = None if options.sheet is None else cells.tidy(options.sheet)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            sheets = pd.read_excel(
                file, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
        except Exception as error:
            raise ValueError(f"this is not a readable .xlsx workbook ({error}).") from None
    sheets = {cells.tidy(name): sheet for name, sheet in sheets.items()}
    if wanted is not None and wanted not in sheets:
        raise ValueError(f"there is no sheet {wanted!r}, only {listing(sheets)}.")
    tables = [name for name, sheet in sheets.items() if min(sheet.shape) > 1] or list(sheets)
    name = tables[0] if wanted is None else wanted
    if wanted is None and len(tables) > 1:
        other = options.spell("sheet", tables[1])
        notes.append(f"Read the sheet {name!r}. For another, pass {other}.")

    def text(cell: Any) -> str:
        if isinstance(cell, float) and cell % 1:  # as 1.234 it could be taken for thousands
            return np.format_float_positional(cell, min_digits=4)
        return cells.tidy(cell)

    return str(sheets[name].map(text).to_csv(header=False, index=False))
