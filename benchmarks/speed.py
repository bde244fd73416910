"""Time nanonet beside PyTorch, JAX and scikit-learn, and make Markdown tables and a chart.

Each contestant has its own process, and they take turns, a round at a time. PyTorch runs in
several ways and the fastest counts. All start from the same weights and must agree on the cost.
To use fewer cores, start it under taskset: JAX heeds no thread variable.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import machine
import results
from race import race, ways
from report import markdown
from workloads import MAIN, UNTUNED, WORKLOADS

JOBS = ["fit", "one", "many"]
GROUPS = {"main": list(MAIN), "untuned": list(UNTUNED), "waits": ["waits"]}
RUNS = Path(__file__).parents[1] / "build" / "bench"
WAIT_ROUNDS = 3  # at most


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"of: {', '.join([*GROUPS, *WORKLOADS])}; by default all")
    add("--job", choices=JOBS, help="only train, or predict one sample, or predict many")
    add("--eager", action="store_true", help="race against eager PyTorch only, which is quick")
    add("--rounds", type=int, default=5, help="timed rounds, after one to warm up (5)")
    add(
        "--limit",
        type=float,
        default=45,
        metavar="SECONDS",
        help="for torch.compile, and for JAX, to compile and warm up a workload (45; 0 for none)",
    )
    add(
        "--redraw", type=Path, metavar="FOLDER", help="only make the tables and chart of a past run"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - {*GROUPS, *WORKLOADS}:
        parser.error(f"nothing is named {min(unknown)}; see --help")
    if options.rounds < 1 or not 0 <= options.limit < 10**6:
        parser.error("--rounds must be at least 1, and --limit a number of seconds, or 0 for none")
    if options.redraw and not (options.redraw / results.FILE).is_file():
        parser.error(f"{options.redraw} holds no {results.FILE}")
    return options


def selected(options: argparse.Namespace) -> list[str]:
    names = options.names or [
        "main",
        *(["untuned"] if options.job in (None, "fit") else []),
        *([] if options.job or options.eager else ["waits"]),
    ]
    chosen = {each for name in names for each in GROUPS.get(name, [name])}
    return [name for name in (*WORKLOADS, "waits") if name in chosen]


def measure(name: str, options: argparse.Namespace) -> Iterator[dict]:
    if name == "waits":
        from waits import waits  # contestants' processes import this file, and must stay light

        yield from waits(min(options.rounds, WAIT_ROUNDS))
        return
    workload, tuned = WORKLOADS[name], name in MAIN
    jobs = [options.job] if options.job else JOBS if tuned else ["fit"]
    chosen = ways(workload, options.eager or not tuned, options.limit or None)
    precision = "" if workload.dtype == "float32" else f" in {workload.dtype}"
    about = f"{workload.about}{precision}; {workload.batch:,}; {workload.optimizer}"
    facts = {"about": about, "tuned": tuned, "rows": workload.rows, "dtype": workload.dtype}
    # One slow moment must not set the peak, so it is measured again and again, and the best counts.
    operations, facts["peak"] = workload.operations(), machine.product_peak(workload.dtype)
    for row in race(name, jobs, chosen, options.rounds, cold=tuned and "fit" in jobs):
        speeds = (results.speed(row, ours) for ours in results.OURS)
        shown = (f"{speed:.2f}×" if speed else "failed" for speed in speeds)
        print(f"{name}, {row['job']}: {', '.join(shown)}", file=sys.stderr)
        yield row | facts | {"operations": operations[row["job"]]}


def show(folder: Path) -> None:
    from chart import chart

    about, rows = results.read(folder)
    print(text := markdown(about, rows))
    (folder / "tables.md").write_text(text, encoding="utf-8")
    if figure := chart(rows):
        figure.savefig(folder / "speed.png")
    print(f"The results are in {folder}", file=sys.stderr)


def main() -> None:
    options = parse()
    if options.redraw:
        return show(options.redraw)
    started, folder = time.perf_counter(), RUNS / time.strftime("%Y%m%d-%H%M%S")
    folder.mkdir(parents=True)
    results.append(folder, machine.describe() | {"rounds": options.rounds})
    try:
        for name in selected(options):
            for row in measure(name, options):
                results.append(folder, row | {"elapsed": time.perf_counter() - started})
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
    finally:
        show(folder)
    print(f"That took {(time.perf_counter() - started) / 60:.1f} minutes.", file=sys.stderr)


if __name__ == "__main__":
    main()
