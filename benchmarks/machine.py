"""What the machine is, what it can do, and how much of its memory a process has used."""

import os
import platform
import re
import resource
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np

PACKAGES = ("numpy", "numba", "torch", "jax", "scikit-learn")
LINUX = sys.platform == "linux"


def describe() -> dict:
    from importlib import metadata

    from threadpoolctl import threadpool_info

    installed = {each.name.lower(): each.version for each in metadata.distributions()}
    blas = [
        f"{each['internal_api']} {each['version']} ({each.get('architecture', 'any')} kernels)"
        for each in threadpool_info()
        if each["user_api"] == "blas"
    ]
    limits = [f"{name}={n}" for name, n in os.environ.items() if name.endswith("_NUM_THREADS")]
    return {
        "processor": (LINUX and _field("/proc/cpuinfo", "model name")) or platform.machine(),
        "cores": len(os.sched_getaffinity(0)) if LINUX else os.cpu_count(),
        "software": [
            f"{platform.system()}, Python {platform.python_version()}",
            *(f"{name} {installed.get(name, 'not installed')}" for name in PACKAGES),
            *blas,
            *limits,
        ],
    }


def product_peak(dtype: str, n: int = 2048) -> float:
    """Operations a second in the best of several large matrix products."""
    a, b, c = np.random.default_rng(0).random((3, n, n), dtype)
    return 2 * n**3 / min(timeit.repeat(partial(np.matmul, a, b, out=c), number=1, repeat=3))


def peak_megabytes() -> float:
    if LINUX:  # where ru_maxrss starts from the parent's peak
        return int(_field("/proc/self/status", "VmHWM").removesuffix("kB")) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # macOS counts bytes


def _field(path: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)", Path(path).read_text(), re.MULTILINE)
    return found[1] if found else ""
