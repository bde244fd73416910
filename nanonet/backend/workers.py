"""Worker threads. NumPy releases the interpreter's lock while it computes, so they overlap."""

import contextlib
import contextvars
import functools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from . import cores
from .devices import Array, array_module
from .groups import ALONE, Group
from .memory import RECYCLER, Recycler

T = TypeVar("T")
Jobs: TypeAlias = SimpleQueue[Callable[[], None] | None]


class Abandoned(Exception):
    """Another worker failed, so the sum that this one waits for will never come."""


class ThreadGroup(Group):
    """One thread's view of its group. `mail[i][j]` carries arrays from worker i to worker j."""

    result: Any = None

    def __init__(
        self, rank: int, mail: list[list[SimpleQueue[Array]]], failures: list[BaseException]
    ) -> None:
        self.rank, self.size, self.mail, self.failures = rank, len(mail), mail, failures

    def do(self, work: Callable[[Group], object]) -> None:
        try:
            self.result = work(self)
        except BaseException as error:
            self.failures.append(error)
        finally:
            self.leave()

    def check_others(self) -> None:
        if self.failures:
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
    """`size` workers, the calling thread being the first. Use it in a `with` block.

    A lone worker may have more `threads`, for what it hands to `share_out`. BLAS then has one.
    """

    def __init__(self, size: int, threads: int = 1) -> None:
        self.size, self.threads = size, max(size, threads)
        self.leader: tuple[int, int] | None = None  # the process and thread, while it is open

    def __enter__(self) -> Self:
        self._recyclers = [Recycler() for _ in range(self.threads)]
        self._jobs: list[Jobs] = [SimpleQueue() for _ in range(self.threads - 1)]
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._recyclers.clear)
            cleanup.callback(RECYCLER.reset, RECYCLER.set(self._recyclers[0]))
            cleanup.callback(_TEAM.reset, _TEAM.set(self))
            if self._jobs:
                limit_blas = cleanup.enter_context(cores.one_blas_thread())
                for jobs in self._jobs:
                    thread = threading.Thread(
                        None, _serve, "nanonet", (jobs, limit_blas), daemon=True
                    )
                    cleanup.callback(_dismiss, thread, jobs)
                    thread.start()
                self.warm_up()
            self.leader, self._cleanup = _this_thread(), cleanup.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self.leader = None
        self._cleanup.close()

    def warm_up(self) -> None:
        """BLAS has a working memory for each thread that is in it at the same time."""
        if self.threads not in _WARM:
            self.run(_warm_up_together, self.threads)
            _WARM.add(self.threads)

    def run(self, work: Callable[[Group], T], most: int) -> list[T]:
        """Call `work` on at most `most` threads at once. If one fails, all stop."""
        size = min(self.threads, most)
        if size == 1:
            return [work(ALONE)]
        mail: list[list[SimpleQueue[Array]]]
        mail = [[SimpleQueue() for _ in range(size)] for _ in range(size)]
        failures: list[BaseException] = []
        groups = [ThreadGroup(rank, mail, failures) for rank in range(size)]
        try:
            for jobs, group in zip(self._jobs, groups[1:], strict=False):
                context = contextvars.copy_context()  # carries np.errstate
                context.run(RECYCLER.set, self._recyclers[group.rank])
                jobs.put(functools.partial(context.run, group.do, work))
            groups[0].do(work)
            self._wait(size)
        except BaseException as error:  # Ctrl-C
            failures.append(error)
            for group in groups:
                group.leave()
            self._wait(size)  # so that nothing writes to the model after this
            raise
        if failures:
            unequal = RuntimeError("The workers did not all call run.group.sum equally often.")
            raise next((each for each in failures if not isinstance(each, Abandoned)), unequal)
        return [group.result for group in groups]

    def _wait(self, size: int) -> None:
        done: SimpleQueue[None] = SimpleQueue()
        for jobs in self._jobs[: size - 1]:
            jobs.put(functools.partial(done.put, None))
        for _ in range(size - 1):
            done.get()


_TEAM: contextvars.ContextVar[Team | None] = contextvars.ContextVar("team", default=None)
_WARM: set[int] = set()


def share_out(work: Callable[[Group], object]) -> None:
    """Call `work` on each of a lone worker's threads, or else on this one."""
    team = _TEAM.get()
    # A fork or an asyncio task inherits the variable, but not the threads.
    if team and team.size == 1 and team.leader == _this_thread():
        team.warm_up()
        team.run(work, team.threads)
    else:
        work(ALONE)


def _this_thread() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


def _warm_up_together(group: Group) -> None:
    group.sum(np.zeros(1))
    cores.warm_up_blas()


def _serve(jobs: Jobs, limit_blas: Callable[[], object] | None) -> None:
    if limit_blas:
        limit_blas()
    while job := jobs.get():
        job()
        del job  # or its arrays would stay until the next one comes


def _dismiss(thread: threading.Thread, jobs: Jobs) -> None:
    jobs.put(None)
    if thread.is_alive():  # Ctrl-C may have come while it was starting
        thread.join()
