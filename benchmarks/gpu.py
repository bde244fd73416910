"""The whole suite on a real GPU, then training times beside eager PyTorch: make gpu-check

Both frameworks keep the data on the card, start from the same weights and must agree on the cost.
"""

import argparse
import dataclasses
import functools
import itertools
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from contestants import Nanonet
from workloads import MAIN, Workload

import nanonet as nn
from nanonet.backend import device_module
from nanonet.text import table

LEAST_STEPS = 8  # in a round, so that the work between epochs does not count for much
MLP_TARGET, CONVOLUTION_TARGET, CPU_TARGET = 2, 0.5, 30


class OnGpu(Workload):
    def model(self) -> nn.Model:
        return super().model().to("gpu")


def time_rounds(kind: Callable, workload: Workload, rounds: int) -> tuple[float, float]:
    """The median milliseconds a step after a round to warm up, and the cost at the start."""
    model, ends = workload.model(), []
    contestant = kind(workload, model, *workload.data(model))
    cost = contestant.cost()

    def enough() -> bool:
        ends.append(time.perf_counter())
        return len(ends) > rounds

    contestant.fit(enough)
    seconds = statistics.median(end - start for start, end in itertools.pairwise(ends))
    return 1000 * seconds / workload.steps, cost


def verdict(speed: float, target: float) -> list[str]:
    return [f"{speed:.2f}x", f"{target:g}x", "met" if speed >= target else "missed"]


def race(name: str, rounds: int, tf32: bool) -> tuple[float, float]:
    """Milliseconds a step: nanonet's, and PyTorch's in the better of its memory formats."""
    from peer_torch import Torch

    workload = dataclasses.replace(MAIN[name], steps=max(MAIN[name].steps, LEAST_STEPS))
    ours, cost = time_rounds(Nanonet, OnGpu(**vars(workload)), rounds)
    theirs = []
    for last in {False, workload.images}:
        kind = functools.partial(Torch, channels_last=last, device="cuda")
        milliseconds, their_cost = time_rounds(kind, workload, rounds)
        if not math.isclose(cost, their_cost, rel_tol=1e-2 if tf32 else 1e-3):
            sys.exit(f"{name}: nanonet's cost is {cost}, but PyTorch's is {their_cost}")
        theirs.append(milliseconds)
    return ours, min(theirs)


def time_all(names: list[str], rounds: int, tf32: bool) -> None:
    import torch

    if not torch.cuda.is_available():
        sys.exit("This PyTorch cannot use the GPU. Install one of its CUDA builds.")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    torch.backends.cudnn.benchmark = True
    rows, times = [], {}
    for name in names:
        times[name], theirs = race(name, rounds, tf32)
        target = CONVOLUTION_TARGET if MAIN[name].images else MLP_TARGET
        rows.append(
            [name, f"{times[name]:.3g}", f"{theirs:.3g}", *verdict(theirs / times[name], target)]
        )
        print(*rows[-1], file=sys.stderr)
    print(f"\n{torch.cuda.get_device_name()}, {'TF32' if tf32 else 'float32'}")
    print(table(["ms a step", "nanonet", "PyTorch", "speed", "target", ""], rows))
    if gpu := times.get("pyramidnet-110"):
        os.environ["OMP_NUM_THREADS"] = "2"
        cpu, _ = time_rounds(Nanonet, MAIN["pyramidnet-110"], 2)
        speed, target, outcome = verdict(cpu / gpu, CPU_TARGET)
        print(f"\npyramidnet-110: {speed} the speed of two cores; target {target}, {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"only time these, of: {', '.join(MAIN)}")
    parser.add_argument("--tf32", action="store_true", help="time both frameworks with TF32")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MAIN):
        parser.error(f"no workload is named {min(unknown)}")
    os.environ["CUPY_TF32"] = str(int(arguments.tf32))  # the tests turn it off again
    try:
        device_module("gpu")
    except RuntimeError as error:
        sys.exit(str(error))
    started, failed = time.perf_counter(), 0
    if not arguments.names:
        tests = [sys.executable, "-m", "pytest", "--quiet", "--gpu"]
        failed = subprocess.call(tests, cwd=Path(__file__).parents[1])
    time_all(arguments.names or list(MAIN), arguments.rounds, arguments.tf32)
    print(f"\nThat took {(time.perf_counter() - started) / 60:.1f} minutes.")
    sys.exit("Some tests failed: see above." if failed else 0)


if __name__ == "__main__":
    main()
