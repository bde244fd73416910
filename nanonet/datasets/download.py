"""Where data sets are kept, and fetching those that are not there yet."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from nanonet.text import has_screen

Root: TypeAlias = str | os.PathLike[str] | None


class Source(NamedTuple):
    folder: str  # under the root
    mirrors: Sequence[str]
    hashes: Mapping[str, str]  # SHA-256, by file name


def root_folder(root: Root) -> Path:
    """`root`, or else the folder in NANONET_DATA, or else the user's cache."""
    if chosen := root or os.environ.get("NANONET_DATA"):
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("nanonet"))


def fetch(source: Source, name: str, folder: Path) -> Path:
    """Download one file. It appears in `folder` only when it is whole and has the right hash."""
    import pooch

    for mirror in source.mirrors:
        try:
            with _Bar(name) as bar:
                downloader = pooch.HTTPDownloader(progressbar=bar, timeout=30, chunk_size=2**16)
                pooch.retrieve(mirror + name, source.hashes[name], name, folder, None, downloader)
            return folder / name
        except (OSError, ValueError) as error:
            failure = error
    reason = (
        "it came with the wrong hash" if type(failure) is ValueError else type(failure).__name__
    )
    raise OSError(
        f"Could not download {name} ({reason}). Get {', '.join(source.hashes)} from "
        f"{source.mirrors[0]} and put {'them' if len(source.hashes) > 1 else 'it'} in {folder}, "
        "or name the folder that has the data with root= or NANONET_DATA."
    ) from failure


class _Bar:
    """Rich's progress bar, with the names that Pooch calls."""

    total = 0

    def __init__(self, name: str) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.TextColumn(name),
            progress.BarColumn(),
            progress.DownloadColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not has_screen(),
        )
        self._task = self._bar.add_task(name, total=None)

    def __enter__(self) -> "_Bar":
        return self

    def __exit__(self, *error: Any) -> None:
        self.close()

    def update(self, count: int) -> None:
        self._bar.start()  # no sooner, or Pooch's own message would land on the bar's line
        self._bar.update(self._task, total=self.total or None, advance=count)

    def reset(self) -> None:
        self._bar.reset(self._task)

    def close(self) -> None:
        if not self._bar.disable:
            self._bar.stop()
