"""Replacing a file safely: a draft is written beside it, and then takes its name."""

import contextlib
import glob
import math
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

ABANDONED_AFTER = 3600  # seconds without a write, after which a draft's process is taken for dead
RENAME_PAUSES = (0.05, 0.2, 0.75, 2)  # seconds

FilePath: TypeAlias = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Replace `path` in one move, so that it is always the whole old file or the whole new one."""
    target = Path(path).resolve()
    with _draft(path) as (draft, file):
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()
        if target.exists():
            draft.chmod(target.stat().st_mode)
        _rename(draft, target)
    remove_drafts(path, ABANDONED_AFTER)  # a fresh one may be that of a save under way


def _rename(draft: Path, target: Path) -> Path:
    """Windows refuses while the target is open, as it is for a moment in a reader or a scanner."""
    for pause in RENAME_PAUSES:
        with contextlib.suppress(PermissionError):
            return draft.replace(target)
        time.sleep(pause)
    return draft.replace(target)


def check_writable(path: FilePath) -> None:
    """Raise now what `replacing` would raise later."""
    with _draft(path):
        pass


def remove_drafts(path: FilePath, older_than: float = -math.inf) -> None:
    """Clear away what processes left that were killed while they wrote `path`."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f"{glob.escape(_draft_prefix(target))}.*.tmp"):
        with contextlib.suppress(OSError):  # it has gone since, or is another user's
            if time.time() - draft.stat().st_mtime > older_than:
                draft.unlink()


def _draft_prefix(target: Path) -> str:
    """Short enough for any file system, and yet apart for long names that begin alike."""
    return f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}"


@contextlib.contextmanager
def _draft(path: FilePath) -> Iterator[tuple[Path, BinaryIO]]:
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Give a file name.")
    if target.exists() and not target.is_file():  # renaming would put a file in its place
        raise OSError(f"Cannot write {path}: it is a device or a pipe. Give a file name.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.exists() and not os.access(target, os.W_OK):  # renaming would get round that
        raise PermissionError(f"Cannot write {path}: the file is read-only.")
    draft = target.with_name(f"{_draft_prefix(target)}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield draft, file
    except OSError as error:
        kept = " The earlier file is unchanged." if target.exists() else ""
        named = type(error)(f"Cannot write {path}: {error.strerror or error}.{kept}")
        named.errno = error.errno
        raise named from error
    finally:
        with contextlib.suppress(OSError):  # it has been renamed, or was never made
            draft.unlink()
