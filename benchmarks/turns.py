"""Inside a contestant's process: wait for a turn, work for a round, and say how long it took."""

import itertools
import os
import pkgutil
import time
import traceback
from multiprocessing.connection import Connection

from contestants import Contestant
from machine import peak_megabytes
from workloads import WORKLOADS, Workload

PREDICTING = 0.1  # seconds in a round of predictions
SINGLES = 64  # different samples to predict one at a time


def serve(kind: str, options: dict, name: str, launched: float, pipe: Connection) -> None:
    """Answer with the starting cost, and then with a round of each job that is asked for."""
    os.setpgrp()  # so that any compilers can be stopped along with this process
    try:
        workload = WORKLOADS[name]
        model, before_data = workload.model(), time.time()
        x, y = workload.data(model)
        launched += time.time() - before_data  # making up data is no part of a cold start
        contestant = pkgutil.resolve_name(kind)(workload, model, x, y, **options)
        del model, x, y  # a peer's memory should hold only what it uses
        ready = time.time() - launched
        Turns(pipe, {"ready": ready, "cost": contestant.cost()}).take(contestant, workload)
    except (EOFError, ConnectionError):
        pass  # the race has ended
    except Exception as error:
        traceback.print_exc()
        pipe.send(f"{type(error).__name__}: {error}".splitlines()[0])


class Turns:
    def __init__(self, pipe: Connection, greeting: dict) -> None:
        self.pipe = pipe
        self._wait(greeting)

    def take(self, contestant: Contestant, workload: Workload) -> None:
        while True:
            if self.job == "fit":
                contestant.fit(lambda: self._end_round(workload.steps) != "fit")
            else:
                singles = [slice(i, i + 1) for i in range(min(workload.rows, SINGLES))]
                self._predict(contestant, singles if self.job == "one" else [slice(None)])

    def _predict(self, contestant: Contestant, rows: list[slice]) -> None:
        job, inputs = self.job, itertools.cycle([contestant.inputs(each) for each in rows])
        while self.job == job:
            calls, end = 0, time.perf_counter() + PREDICTING
            while time.perf_counter() < end:
                contestant.predict(next(inputs))
                calls += 1
            self._end_round(calls)

    def _end_round(self, calls: int) -> str:
        seconds = time.perf_counter() - self.started
        self._wait({"seconds": seconds, "calls": calls, "megabytes": peak_megabytes()})
        return self.job

    def _wait(self, message: dict) -> None:
        for _ in range(15):  # idle threads spin for a while, which would slow the next contestant
            used = time.process_time()
            time.sleep(0.02)
            if time.process_time() - used < 0.002:
                break
        self.pipe.send(message)
        self.job, self.started = self.pipe.recv(), time.perf_counter()
