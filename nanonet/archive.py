"""The container of a model file: an `.npz` of plain arrays with a JSON header."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from nanonet.backend import Array, to_host
from nanonet.settings import UnknownName

FORMAT = "nanonet"
VERSION = 1

FilePath: TypeAlias = str | os.PathLike[str]


def write(path: FilePath, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Replace `path` in one move, so that it is always the whole old file or the whole new one."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **header})
    members: dict[str, Any] = {name: to_host(array) for name, array in arrays.items()}
    target = Path(path).resolve()
    with _draft(path) as (draft, file):
        try:
            np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **members)
        except ValueError as error:
            if isinstance(error.__context__, KeyboardInterrupt):  # zipfile's cleanup hid it
                raise error.__context__ from None
            raise
        file.flush()
        os.fsync(file.fileno())
        file.close()
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def check_writable(path: FilePath) -> None:
    with _draft(path):
        pass


@contextlib.contextmanager
def _draft(path: FilePath) -> Iterator[tuple[Path, BinaryIO]]:
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Give a file name.")
    if target.exists() and not os.access(target, os.W_OK):  # renaming would get round that
        raise PermissionError(f"Cannot write {path}: the file is read-only.")
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield draft, file
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):  # it has been renamed, or was never made
            draft.unlink()


def read(path: FilePath) -> tuple[dict[str, Any], dict[str, Array]]:
    with Path(path).open("rb") as file, reading(path):
        if file.read(2) != b"PK":
            raise ValueError("it is not an .npz archive")
        file.seek(0)
        with np.load(file, allow_pickle=False) as members:
            arrays = dict(members)
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != FORMAT:
            raise ValueError("it comes from another program")
        version = int(header["version"])
    if version > VERSION:
        raise ValueError(
            f"Cannot load {path}: it has format version {version}, and this nanonet reads "
            f"up to version {VERSION}. Install a newer one."
        )
    return header, arrays


@contextlib.contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Turn whatever a bad file provokes into one kind of error, which names the file."""
    try:
        yield
    except UnknownName as error:
        raise ValueError(f"Cannot load {path}: {error}.") from None
    except Exception as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(
            f"Cannot load {path}: it is damaged, or not a nanonet model ({reason})."
        ) from error
