"""Two MPI ranks against one, what a step exchanges, and a prediction from that: make mpi-bench

Every rank has one thread. The jobs take turns, and the first epoch of each warms up.
"""

import argparse
import dataclasses
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np
from workloads import MAIN, Workload

import nanonet as nn
from nanonet.backend import Group
from nanonet.text import table

STEPS = {"mlp": 80, "convnet": 8, "pyramidnet-20": 2}  # in an epoch
EPOCHS, TURNS = 3, 2
LATENCY, BANDWIDTH = 30e-6, 1.25e9  # assumed for 10 Gbit/s Ethernet: seconds, bytes a second
MACHINES = (8, 64)


class Counter(Group):
    sums = nbytes = 0

    def sum(self, array, out=None):
        self.sums, self.nbytes = self.sums + 1, self.nbytes + array.nbytes
        return array


def exchange(workload: Workload) -> Counter:
    """The sums of one step: batch norm's, and the gradient's."""
    network, counter = workload.model().state.network, Counter()
    x, y = (
        np.zeros((2, *shape), network.dtype)
        for shape in (workload.shape, network.chain.output_shape)
    )
    network.backpropagate(x, y, None, nn.Run(training=True, group=counter))
    counter.sum(network.theta)
    return counter


def network_seconds(counter: Counter, machines: int) -> float:
    """A sum takes log₂ N hops, and each machine sends and receives nearly twice its bytes."""
    hops = counter.sums * math.log2(machines)
    return hops * LATENCY + 2 * (machines - 1) / machines * counter.nbytes / BANDWIDTH


def train(name: str) -> dict[str, list[float]]:
    """Seconds for a step in each timed epoch, and for gathering a batch's rows."""
    workload = dataclasses.replace(MAIN[name], steps=STEPS[name])
    model, ends = workload.model(), []
    x, y = workload.data(model)
    model.fit(
        x,
        y,
        optimizer=workload.new_optimizer(),
        batch_size=workload.batch,
        epochs=EPOCHS,
        callbacks=[lambda model, history: ends.append(time.perf_counter())],
        group=nn.mpi(),
    )
    rows = np.random.default_rng(0).permutation(len(x))
    gather = timeit.repeat(lambda: x.take(rows, axis=0), number=1, repeat=3)
    return {"step": list(np.diff(ends) / workload.steps), "gather": [min(gather) / workload.steps]}


def launch(ranks: int) -> dict[str, dict[str, list[float]]]:
    launcher = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    command = [launcher, "-n", str(ranks), sys.executable, __file__, "--rank"]
    return json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))


def show_exchange() -> None:
    rows = []
    for name in [*STEPS, "pyramidnet-110"]:
        counter = exchange(MAIN[name])
        times = (f"{1000 * network_seconds(counter, n):.1f}" for n in MACHINES)
        rows.append([name, counter.sums, f"{counter.nbytes:,}", *times])
    print(table(["a step", "sums", "bytes", *(f"predicted ms on {n}" for n in MACHINES)], rows))


def show_speed() -> None:
    turns, rows = [(launch(1), launch(2)) for _ in range(TURNS)], []
    for name in STEPS:
        one, two, gather = (
            statistics.median(each for turn in turns for each in turn[job][name][key])
            for job, key in [(0, "step"), (1, "step"), (0, "gather")]
        )
        # The batch grows with the machines, and every one of them gathers all its rows.
        counter = exchange(MAIN[name])
        steps = {n: one + (n - 1) * gather + network_seconds(counter, n) for n in MACHINES}
        predicted = (f"{n * one / step:.1f}x" for n, step in steps.items())
        rows.append(
            [name, f"{1000 * one:.3g}", f"{1000 * two:.3g}", f"{one / two:.2f}x", *predicted]
        )
    header = [
        "ms a step",
        "1 rank",
        "2 ranks",
        "speed-up",
        *(f"predicted on {n}" for n in MACHINES),
    ]
    print(f"\n{table(header, rows)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", action="store_true", help="only count what a step exchanges")
    parser.add_argument("--rank", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rank:
        results = {name: train(name) for name in STEPS}
        if nn.mpi().rank == 0:
            print(json.dumps(results))
        return
    show_exchange()
    if not arguments.count:
        show_speed()


if __name__ == "__main__":
    main()
