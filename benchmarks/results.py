"""A run's raw results: a line of JSON about the machine, and then one for each row of a table."""

import json
import statistics
from pathlib import Path

FILE = "results.jsonl"
OURS = ("nanonet", "with Numba")


def append(folder: Path, row: dict) -> None:
    with (folder / FILE).open("a", encoding="utf-8") as file:
        print(json.dumps(row), file=file)


def read(folder: Path) -> tuple[dict, list[dict]]:
    machine, *rows = map(json.loads, (folder / FILE).read_text(encoding="utf-8").splitlines())
    return machine, rows


def best(row: dict, contestant: str) -> dict | None:
    """A contestant's fastest way of those that stayed to the end, or else one that failed."""
    ways = [way for way in row["ways"] if way["contestant"] == contestant]
    if working := [way for way in ways if not way["failure"]]:
        return min(working, key=lambda way: (-len(way["ms"]), statistics.median(way["ms"])))
    return ways[0] if ways else None


def median(row: dict, contestant: str) -> float | None:
    way = best(row, contestant)
    return statistics.median(way["ms"]) if way and not way["failure"] else None


def speed(row: dict, contestant: str) -> float | None:
    """As a multiple of PyTorch's."""
    theirs, ours = median(row, "PyTorch"), median(row, contestant)
    return theirs and ours and theirs / ours
