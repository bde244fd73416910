"""Worker processes under MPI, on one machine or many."""

import atexit
import contextlib
import functools
import sys
import time
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn, TypeVar

import numpy as np

from .cores import available_cores, blas
from .devices import Array, array_module, take_card, to_host
from .groups import Group

T = TypeVar("T")


@functools.cache
def mpi() -> "Ranks":
    """The processes that `mpiexec` started, for `fit(group=...)`. Each must call this, early."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # the second if mpi4py finds no MPI library
        raise RuntimeError(
            "mpi() needs mpi4py and an MPI library: install mpi4py, and mpich if the "
            "machine has no mpiexec."
        ) from error
    return Ranks(MPI)


class Ranks(Group):
    """One process's view of the job. `rank` counts from 0 up to `size`."""

    def __init__(self, library: Any) -> None:
        self._mpi, self._world = library, library.COMM_WORLD.Dup()  # apart from the user's messages
        self.rank, self.size = self._world.rank, self._world.size
        machine = self._world.Split_type(library.COMM_TYPE_SHARED)
        self._neighbours = machine.size
        if self.size > 1:
            take_card(machine.rank)
            atexit.register(self._leave)

    def sum(self, array: Array, out: Array = None) -> Array:
        """A GPU's arrays go by way of the host, which every MPI library can do."""
        total = array if array is out else None
        total = total if type(total) is np.ndarray else np.array(to_host(array), order="C")
        self._world.Allreduce(self._mpi.IN_PLACE, total)
        return super().sum(array_module(array).asarray(total), out)

    def broadcast(self, value: T) -> T:
        """Rank 0's `value`."""
        first: T = self._world.bcast(value)
        return first

    @contextlib.contextmanager
    def together(self, shared: tuple[type[BaseException], ...] = ()) -> Iterator[None]:
        """A block that all ranks go through. Errors other than those `shared` end the job."""
        self._roll_call()
        threads = max(available_cores() // self._neighbours, 1)
        with self.or_abort(shared), blas().limit(limits=threads):
            yield

    @contextlib.contextmanager
    def or_abort(self, shared: tuple[type[BaseException], ...] = ()) -> Iterator[None]:
        """If one rank merely raised, the others would wait for its next sum for ever."""
        try:
            yield
        except shared:
            raise
        except KeyboardInterrupt:
            self._abort(f"Rank {self.rank} was interrupted.")
        except BaseException:
            self._abort(f"Rank {self.rank} failed:\n{traceback.format_exc()}")

    @contextlib.contextmanager
    def executor(self) -> Iterator[Any]:
        """On rank 0, an executor whose workers are the other ranks. They get None, afterwards."""
        from mpi4py.futures import MPICommExecutor

        with self.together(), MPICommExecutor(self._world) as pool:
            yield pool

    def _roll_call(self) -> None:
        if any(gone := self._world.allgather(False)):
            self._abort(f"Rank {gone.index(True)} has ended, so the others cannot go on.")

    def _leave(self) -> None:
        """Answer the others' next roll call, so that they do not wait for a rank that is gone."""
        if not self._mpi.Is_finalized():
            self._world.allgather(True)

    def _abort(self, message: str) -> NoReturn:
        try:
            print(message, file=sys.stderr, flush=True)
            sys.stdout.flush()
            time.sleep(0.2)  # mpiexec drops whatever output it has not yet passed on
        finally:
            self._world.Abort(1)
        raise SystemExit(1)
