"""Time `fit` or `predict` beside PyTorch: python benchmarks/speed.py [NAME ...]

Each contestant has its own process, and they take turns, a round at a time. PyTorch runs in
several ways and the fastest counts. All start from the same weights and must agree on the cost.
"""

import argparse
import contextlib
import math
import multiprocessing
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from contestants import run_nanonet, run_torch
from workloads import MAIN, OTHERS

from nanonet.text import table

WORKLOADS = MAIN | OTHERS
JOBS = {"fit": "ms a step", "one": "ms to predict one", "many": "ms to predict all"}


class Result(NamedTuple):
    times: list[float]  # milliseconds a step or call, in each round
    megabytes: float

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    def __str__(self) -> str:
        return f"{self.median:.4g} ({min(self.times):.4g}-{max(self.times):.4g})"


def contestant(name: str, job: str, run: Callable, pipe) -> None:
    """Work for ever, waiting for a turn before each round."""
    started = time.perf_counter()

    def report(cost: float) -> None:
        nonlocal started
        milliseconds = (time.perf_counter() - started) * 1000 / WORKLOADS[name].calls(job)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        pipe.send((cost, milliseconds, peak / (2**20 if sys.platform == "darwin" else 2**10)))
        pipe.recv()
        started = time.perf_counter()

    run(WORKLOADS[name], job, report)


def race(name: str, job: str, rounds: int) -> tuple[Result, Result, Result]:
    """nanonet as installed by default, nanonet with Numba, and the best of PyTorch."""
    images = len(WORKLOADS[name].shape) > 1
    ways = [partial(run_nanonet, fast=fast) for fast in (False, True)]
    ways += [
        partial(run_torch, fused=True, last=images),
        partial(run_torch, fused=images, last=False),
    ]
    context, pipes, costs = multiprocessing.get_context("spawn"), [], []
    with contextlib.ExitStack() as stack:
        for run in ways:
            ours, theirs = context.Pipe()
            process = context.Process(target=contestant, args=(name, job, run, theirs))
            process.start()
            theirs.close()
            stack.callback(process.kill)
            pipes.append(ours)
            costs.append(ours.recv()[0])  # the first round warms up
        if not all(math.isclose(cost, costs[0], rel_tol=1e-3) for cost in costs):
            sys.exit(f"{name}: the contestants disagree on the cost: {costs}")
        turns = [[take_turn(pipe) for pipe in pipes] for _ in range(rounds)]
    plain, fast, *torch = (
        Result([time for _, time, _ in own], own[-1][2]) for own in zip(*turns, strict=True)
    )
    return plain, fast, min(torch, key=lambda result: result.median)


def take_turn(pipe) -> tuple[float, float, float]:
    time.sleep(0.15)  # for the threads of the one before to stop spinning
    pipe.send(None)
    return pipe.recv()


def import_times() -> list[float]:
    def once(module: str) -> float:
        code = (
            f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
        )
        return float(subprocess.check_output([sys.executable, "-c", code])) * 1000

    pairs = [(once("nanonet"), once("numpy")) for _ in range(15)]
    return [statistics.median(times) for times in zip(*pairs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of: {', '.join(WORKLOADS)}; by default all")
    parser.add_argument("--job", choices=JOBS, default="fit")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(WORKLOADS):
        parser.error(f"no workload is named {min(unknown)}")
    rows = []
    for name in arguments.names or WORKLOADS:
        plain, fast, torch = race(name, arguments.job, arguments.rounds)
        speeds = [f"{torch.median / ours.median:.2f}x" for ours in (plain, fast)]
        print(f"{name}: {', '.join(speeds)}", file=sys.stderr)
        memory = [f"{each.megabytes:.0f}" for each in (plain, torch)]
        rows.append((name, torch, plain, speeds[0], fast, speeds[1], *memory))
    header = ["PyTorch", "nanonet", "speed", "with Numba", "speed", "nanonet MB", "PyTorch MB"]
    print(table([JOBS[arguments.job], *header], rows))
    if not arguments.names:
        print("\nimport nanonet: {:.0f} ms; import numpy: {:.0f} ms".format(*import_times()))


if __name__ == "__main__":
    main()
