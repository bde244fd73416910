"""Worker threads. NumPy releases the interpreter's lock while it computes, so they overlap."""

import contextlib
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from .devices import Array, array_module
from .groups import ALONE, Group
from .memory import RECYCLER, Recycler

T = TypeVar("T")

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def available_cores() -> int:
    """The cores that this process may use, by its affinity and the usual thread variables."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = (os.environ.get(name, "").split(",")[0].strip() for name in THREAD_VARIABLES)
    return min([cores or 1, *(int(limit) for limit in limits if limit.isdigit() and int(limit))])


class Abandoned(Exception):
    """Another worker failed, so the sum that this one waits for will never come."""


class ThreadGroup(Group):
    """One thread's view of its group. `mail[i][j]` carries arrays from worker i to worker j."""

    def __init__(
        self, rank: int, mail: list[list[SimpleQueue[Array]]], failed: threading.Event
    ) -> None:
        self.rank, self.size, self.mail, self.failed = rank, len(mail), mail, failed

    def do(self, work: Callable[[Group], T]) -> T:
        try:
            return work(self)
        except BaseException:
            self.failed.set()
            raise
        finally:
            self.leave()

    def check_others(self) -> None:
        if self.failed.is_set():
            raise Abandoned

    def sum(self, array: Array, out: Array = None) -> Array:
        self._send(array)
        arrays = [sender[self.rank].get() for sender in self.mail]
        if any(each is None for each in arrays):
            raise Abandoned
        # Adding in order of rank gives every worker, and every run, the same bits.
        if out is None:
            return sum(arrays[1:], start=arrays[0])
        part = self.share(len(out))
        total = arrays[0][part]
        for each in arrays[1:]:
            total = array_module(out).add(total, each[part], out=out[part])
        return out

    def leave(self) -> None:
        self._send(None)

    def _send(self, array: Array) -> None:
        for box in self.mail[self.rank]:
            box.put(array)


class Team:
    """Up to `size` workers, the calling thread being the first. Use it in a `with` block."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._recyclers = [Recycler() for _ in range(self.size)]
        self._cleanup.callback(self._recyclers.clear)
        self._cleanup.callback(RECYCLER.reset, RECYCLER.set(self._recyclers[0]))
        if self.size > 1:
            from concurrent.futures import ThreadPoolExecutor

            limit_blas = self._cleanup.enter_context(_one_blas_thread())
            # A pool each, so that a worker stays on one thread, near its cache.
            self._threads = [
                self._cleanup.enter_context(ThreadPoolExecutor(1, "nanonet", limit_blas))
                for _ in range(self.size - 1)
            ]
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def run(self, work: Callable[[Group], T], most: int) -> list[T]:
        """Call `work` on at most `most` workers at once. If one fails, all stop."""
        size = min(self.size, most)
        if size == 1:
            return [work(ALONE)]
        mail: list[list[SimpleQueue[Array]]]
        mail = [[SimpleQueue() for _ in range(size)] for _ in range(size)]
        failed = threading.Event()
        groups = [ThreadGroup(rank, mail, failed) for rank in range(size)]
        futures = []
        try:
            for thread, group in zip(self._threads, groups[1:], strict=False):
                context = contextvars.copy_context()  # carries np.errstate
                context.run(RECYCLER.set, self._recyclers[group.rank])
                futures.append(thread.submit(context.run, group.do, work))
            mine = []
            with contextlib.suppress(Abandoned):  # the error behind it is raised below
                mine.append(groups[0].do(work))
            errors = [future.exception() for future in futures]
        except BaseException:
            failed.set()
            groups[0].leave()
            for future in futures:
                future.exception()  # wait, so that nothing writes to the model after this
            raise
        for error in errors:
            if error and not isinstance(error, Abandoned):
                raise error
        if not mine or any(errors):
            raise RuntimeError("The workers did not all call run.group.sum equally often.")
        return mine + [future.result() for future in futures]


_BLAS_LOCK = threading.Lock()


@functools.cache
def blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def _one_blas_thread() -> Iterator[Callable[[], object] | None]:
    """Keep BLAS from competing with the workers. Yields what each new thread must call.

    The setting is per thread in some libraries and per process in others, so where teams overlap
    only the first changes it, and that one puts it back.
    """
    if not _BLAS_LOCK.acquire(blocking=False):
        yield None
        return
    try:
        with blas().limit(limits=1):
            yield functools.partial(blas().limit, limits=1)
    finally:
        _BLAS_LOCK.release()
