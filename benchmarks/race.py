"""One workload's race. Each way of running it has a process, and they take turns by rounds."""

import contextlib
import math
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import NamedTuple

from turns import serve
from workloads import WORKLOADS, Workload

SLOW_MS = 3000  # a way that needs more, and three times what the fastest does, gets one round


class Way(NamedTuple):
    contestant: str
    name: str
    kind: str  # where its class is
    options: dict
    limit: float | None = None  # seconds for starting, compiling and warming up, in all


def ways(workload: Workload, eager_only: bool, limit: float) -> list[Way]:
    torch, images = "peer_torch:Torch", workload.images
    eager = {"eager": {}, "not fused": {"fused": False}}
    if images:
        eager = {"channels last": {"channels_last": True}, "channels first": {}}
    chosen = [
        Way("nanonet", "default", "contestants:Nanonet", {}),
        Way("with Numba", "fast", "contestants:Nanonet", {"fast": True}),
        *(Way("PyTorch", name, torch, options) for name, options in eager.items()),
    ]
    if not eager_only:
        chosen += [
            Way("PyTorch", "compiled", torch, {"channels_last": images, "compiled": True}, limit),
            Way("JAX", "jitted", "peer_jax:Jax", {}, limit),
            Way("scikit-learn", "MLP", "peer_sklearn:Sklearn", {}),
        ]
        if not images:  # handing a short step to another thread can cost more than the step
            chosen.append(Way("JAX", "synchronous", "peer_jax:Jax", {"queued": False}, limit))
    return chosen


class Runner:
    """A way's process, seen from outside. Once it has a `failure`, it is asked nothing more."""

    def __init__(self, way: Way, name: str, stack: contextlib.ExitStack) -> None:
        self.way, self.left, self.failure = way, way.limit, None
        if way.contestant == "scikit-learn" and WORKLOADS[name].images:
            self.failure = "no convolutions"
            return
        # A cache for this process alone: one that is stopped at its limit leaves broken files.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = stack.enter_context(TemporaryDirectory())
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        arguments = way.kind, way.options, name, time.time(), theirs
        self.process = context.Process(target=serve, args=arguments)
        self.process.start()
        theirs.close()
        stack.callback(self._stop)

    def greet(self) -> None:
        self.greeting = self._answer(limited=True)

    def turn(self, job: str, warming_up: bool = False) -> dict:
        if not self.failure:
            with contextlib.suppress(OSError):  # if it has died, the answer says so
                self.pipe.send(job)
        return self._answer(limited=warming_up)

    def _answer(self, limited: bool) -> dict:
        if self.failure:
            return {}
        if limited and self.left is not None:
            started = time.perf_counter()
            if not self.pipe.poll(max(self.left, 0)):
                return self._fail(f"not ready in {self.way.limit:g} s")
            self.left -= time.perf_counter() - started
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            answer = "its process died"
        return self._fail(f"failed: {answer}") if isinstance(answer, str) else answer

    def _fail(self, failure: str) -> dict:
        self.failure = failure
        self._stop()
        return {}

    def _stop(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()  # it may be too young to have a group
        self.process.join()


def race(name: str, jobs: list[str], chosen: list[Way], rounds: int, cold: bool) -> Iterator[dict]:
    """A row of results for each job. Starts are timed if `cold`, and else may overlap."""
    with contextlib.ExitStack() as stack:
        runners = (Runner(way, name, stack) for way in chosen)
        ready = []
        for runner in runners if cold else list(runners):
            runner.greet()
            ready.append(runner)
        check_costs(name, [runner for runner in ready if not runner.failure])
        for job in jobs:
            # Without an optimiser, "not fused" is the same as "eager".
            entrants = [each for each in ready if job == "fit" or each.way.name != "not fused"]
            yield {"workload": name, "job": job, "ways": run_job(entrants, job, rounds, cold)}


def check_costs(name: str, runners: list[Runner]) -> None:
    costs = {f"{each.way.contestant} ({each.way.name})": each.greeting["cost"] for each in runners}
    first = next(iter(costs.values()), None)
    if not all(math.isclose(cost, first, rel_tol=1e-4) for cost in costs.values()):
        sys.exit(f"{name}: the contestants disagree on the cost: {costs}")


def run_job(runners: list[Runner], job: str, rounds: int, cold: bool) -> list[dict]:
    results = {}
    for runner in runners:
        results[runner] = {"contestant": runner.way.contestant, "way": runner.way.name, "ms": []}
        if (first := runner.turn(job, warming_up=True)) and cold and job == "fit":
            results[runner]["cold"] = runner.greeting["ready"] + first["seconds"]
    for done in range(rounds):
        for runner in still_racing(results, done):
            if answer := runner.turn(job):
                results[runner]["ms"].append(1000 * answer["seconds"] / answer["calls"])
                results[runner]["megabytes"] = answer["megabytes"]
    return [result | {"failure": runner.failure} for runner, result in results.items()]


def still_racing(results: dict[Runner, dict], done: int) -> list[Runner]:
    """All but the ways that clearly lose to another of the same contestant, or take too long."""
    active = [each for each in results if not each.failure and len(results[each]["ms"]) == done]
    if not done:
        return active
    best = {each: min(results[each]["ms"]) for each in active}
    margin = 1 + 0.6 / done  # the more rounds, the less a lead can be luck
    return [
        each
        for each in active
        if best[each] < max(SLOW_MS, 3 * min(best.values()))
        and all(
            best[each] <= margin * best[other]
            for other in active
            if other.way.contestant == each.way.contestant
        )
    ]
