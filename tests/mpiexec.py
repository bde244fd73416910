"""Starting a job of local ranks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def mpiexec(size, *arguments):
    """Python on `size` ranks. A job that hangs is ended, and fails the test."""
    launcher = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    command = [launcher, "-n", str(size), sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as job:
        try:
            output = job.communicate(timeout=120)
        finally:
            job.terminate()  # unlike a kill, this is passed on to the ranks
    return subprocess.CompletedProcess(command, job.returncode, *output)
