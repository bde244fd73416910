"""The container of a model file: an `.npz` of plain arrays with a JSON header."""

import contextlib
import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from nanonet.backend import Array, to_host
from nanonet.files import FilePath, replacing
from nanonet.settings import OverLimit, UnknownName

FORMAT = "nanonet"
VERSION = 1

MOST_GROWTH = 2**26  # bytes by which a file may grow when unpacked; one that `write` made shrinks
DEEPEST = 128  # lists and dicts inside one another in the header
_TOO_DEEP = f"its settings are nested deeper than the limit of {DEEPEST} levels"


def write(path: FilePath, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Store `header`, which is JSON data, and the arrays by name."""
    if _too_deep(header):  # or the file would never load
        raise ValueError(f"Cannot write {path}: {_TOO_DEEP}.")
    text = json.dumps({"format": FORMAT, "version": VERSION, **header})
    with replacing(path) as file:
        try:
            _write_arrays(file, {"header": np.frombuffer(text.encode(), np.uint8), **arrays})
        except ValueError as error:
            if isinstance(error.__context__, KeyboardInterrupt):  # zipfile's cleanup hid it
                raise error.__context__ from None
            raise


def _write_arrays(file: BinaryIO, arrays: Mapping[str, Array]) -> None:
    """As `np.savez`, which in NumPy 2.0 leaves the archive open when the disk is full."""
    with zipfile.ZipFile(file, "w") as zipped:
        for name, array in arrays.items():
            with zipped.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, to_host(array), allow_pickle=False)


def read(path: FilePath) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the arrays, if the file is whole and of a version that is known."""
    with Path(path).open("rb") as file, reading(path):
        if file.read(2) != b"PK":
            raise ValueError("it is not an .npz archive")
        arrays = _read_arrays(file)
        header = _parse(arrays.pop("header").tobytes())
        if header["format"] != FORMAT:
            raise ValueError("it comes from another program")
        version = int(header["version"])
    if version > VERSION:
        raise ValueError(
            f"Cannot load {path}: it has format version {version}, and this nanonet reads "
            f"up to version {VERSION}. Install a newer one."
        )
    return header, arrays


def _read_arrays(file: BinaryIO) -> dict[str, Array]:
    room = os.fstat(file.fileno()).st_size + MOST_GROWTH
    with zipfile.ZipFile(file) as zipped:
        members = zipped.infolist()
        if (size := sum(member.file_size for member in members)) > room:
            raise OverLimit(
                f"it would unpack to {size >> 20:,} MiB, and the limit is {MOST_GROWTH >> 20} MiB "
                "more than its own size. If you trust it, store it without compression"
            )
        return {each.filename.removesuffix(".npy"): _read_array(zipped, each) for each in members}


def _read_array(zipped: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    name = member.filename
    # With the other methods, zipfile unpacks a whole block before it looks at the stated size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in a way that NumPy never uses")
    with zipped.open(member) as stream:
        if np.lib.format.read_magic(stream) != (1, 0):
            raise ValueError(f"{name} is not a plain array")
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if dtype.kind not in "biuf":
            raise ValueError(f"{name} holds {'a pickle' if dtype.hasobject else dtype}")
        # NumPy would allocate what the shape says. Reading to the very end also checks the CRC.
        if stream.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"{name} does not hold the shape that it states, {shape}")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _parse(text: bytes) -> Any:
    with contextlib.suppress(RecursionError):
        if not _too_deep(header := json.loads(text)):
            return header
    raise OverLimit(_TOO_DEEP)


def _too_deep(header: Any) -> bool:
    level = [header]
    for _ in range(DEEPEST):
        contents = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in contents for item in items if isinstance(item, dict | list)]
    return bool(level)


@contextlib.contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Turn whatever a bad file provokes into one kind of error, which names the file."""
    try:
        yield
    except (UnknownName, OverLimit) as error:
        raise ValueError(f"Cannot load {path}: {error}.") from None
    except Exception as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(
            f"Cannot load {path}: it is damaged, or not a nanonet model ({reason})."
        ) from error
