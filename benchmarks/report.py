"""Results as Markdown tables."""

import statistics
from collections.abc import Iterable

from results import OURS, best, median, speed

PEERS = ("PyTorch", "JAX", "scikit-learn")


def markdown(machine: dict, rows: list[dict]) -> str:
    fits, ones, manys, waits = (
        [row for row in rows if row["job"] == job] for job in ("fit", "one", "many", "wait")
    )
    tuned, untuned = ([row for row in fits if row["tuned"] == flag] for flag in (True, False))
    by_peak = sorted(fits + ones + manys, key=lambda row: row["peak"])
    peaks = {row["dtype"]: row["peak"] for row in by_peak}  # the highest comes last, and stays
    sections = {
        "Training: ms a step": times(tuned, peaks),
        "Training untuned shapes: ms a step": times(untuned, peaks),
        "Predicting one sample: ms": times(ones, peaks),
        "Predicting many samples: ms": times(manys, peaks),
        "Training: peak MB of the whole process": figures(fits, "megabytes"),
        "Training: seconds from a new process to the end of the first epoch": cold_starts(tuned),
        "Other waits: ms": other_waits(waits),
    }
    parts = [f"## {title}\n\n{text}" for title, text in sections.items() if text]
    return "\n\n".join([introduction(machine, peaks), *parts]) + "\n"


def introduction(machine: dict, peaks: dict[str, float]) -> str:
    rates = " and ".join(f"{peak / 1e9:.0f} GFLOP/s in {dtype}" for dtype, peak in peaks.items())
    lines = [
        f"{machine['processor']}, {machine['cores']} cores.",
        f"{', '.join(machine['software'])}.",
        f"Times are medians, with their range. Timed rounds: {machine['rounds']}.",
    ]
    if peaks:
        lines += [
            "Speed is a multiple of PyTorch's in its best way, which is eager and with a fused "
            "optimiser unless it says otherwise.",
            f"Large matrix products peak at {rates}.",
            "nanonet's share of that, without and with Numba, is by the textbook count of "
            "operations, of which Winograd's method saves some.",
        ]
    return "\n".join(lines)


def times(rows: list[dict], peaks: dict[str, float]) -> str:
    return table([time_cells(row, peaks) for row in rows], left=2) + failed_ways(rows)


def time_cells(row: dict, peaks: dict[str, float]) -> list[tuple[str, str]]:
    cells = [("Workload", f"`{row['workload']}`")]
    if row["job"] == "fit":
        cells.append(("Network; batch; optimiser", row["about"]))
    else:
        cells.append(("Samples", f"{row['rows'] if row['job'] == 'many' else 1:,}"))
    for name in OURS:
        ratio = speed(row, name)
        cells += [(name, timed(row, name)), ("Speed", f"**{ratio:.2f}×**" if ratio else "")]
    for name in PEERS:
        if way := best(row, name):
            cells.append((name, timed(row, name)))
            if name == "PyTorch":
                cells.append(("Its best way", "" if way["failure"] else way["way"]))
    least_ms = 1000 * row["operations"] / peaks[row["dtype"]]
    shares = (f"{least_ms / ms:.1%}" if (ms := median(row, name)) else "–" for name in OURS)
    return [*cells, ("Share of peak", "; ".join(shares))]


def timed(row: dict, contestant: str) -> str:
    way = best(row, contestant)
    return way["failure"] or spread(way["ms"])


def failed_ways(rows: list[dict]) -> str:
    """Those that no cell shows, because the contestant had another."""
    failed: dict[str, list[str]] = {}
    for row in rows:
        for way in row["ways"]:
            if way["failure"] and way is not best(row, way["contestant"]):
                what = f"{way['contestant']}, {way['way']}: {way['failure']}"
                failed.setdefault(what, []).append(f"`{row['workload']}`")
    return "".join(f"\n\n{what} on {', '.join(names)}." for what, names in failed.items())


def cold_starts(rows: list[dict]) -> str:
    note = (
        "Imports and compiling count; making up the data and checking the cost do not. Numba is "
        "made to compile at once, and JAX may find its work cached by an earlier run."
    )
    return f"{figures(rows, 'cold')}\n\n{note}" if rows else ""


def figures(rows: list[dict], key: str) -> str:
    """A figure for each contestant: for memory that of its fastest way, for a start the least."""
    names = [name for name in (*OURS, *PEERS) if any(best(row, name) for row in rows)]

    def figure(row: dict, name: str) -> str:
        if not (way := best(row, name)) or way["failure"]:
            return way["failure"] if way else "not run"
        if key == "cold":
            return number(min(w[key] for w in row["ways"] if w["contestant"] == name and key in w))
        return f"{way[key]:,.0f}"

    return table(
        [
            ("Workload", f"`{row['workload']}`"),
            ("Rows", f"{row['rows']:,}"),
            *((name, figure(row, name)) for name in names),
        ]
        for row in rows
    )


def other_waits(rows: list[dict]) -> str:
    def cells(row: dict) -> list[tuple[str, str]]:
        (what, ms), *others = row["ms"].items()
        beside = "; ".join(f"{name}: {spread(each)}" for name, each in others)
        return [("What", what), ("Input", row["input"]), ("ms", spread(ms)), ("Beside", beside)]

    return table(map(cells, rows), left=2)


def table(rows: Iterable[list[tuple[str, str]]], left: int = 1) -> str:
    """Each row is a list of (heading, cell). The first `left` columns are set to the left."""
    if not (rows := list(rows)):
        return ""
    lines = [[heading for heading, _ in rows[0]], *([cell for _, cell in row] for row in rows)]
    header, *body = (f"| {' | '.join(c.replace('|', '/') for c in line)} |" for line in lines)
    return "\n".join([header, "|" + "---|" * left + "--:|" * (len(rows[0]) - left), *body])


def spread(values: list[float]) -> str:
    return f"{number(statistics.median(values))} ({number(min(values))}–{number(max(values))})"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
