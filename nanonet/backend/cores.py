"""The processor's cores: how many there are, and BLAS's use of them."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def available_cores() -> int:
    """The cores that this process may use, by its affinity and the usual thread variables."""
    limits = (os.environ.get(name, "").split(",")[0].strip() for name in THREAD_VARIABLES)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *(int(limit) for limit in limits if limit.isdigit() and int(limit))])


def warm_up_blas() -> None:
    """Make one large product of each type, so that BLAS's working memory is all in place.

    OpenBLAS reads ahead into pages that it has not used yet. Until something does use them,
    products of middling size can take three times as long.
    """
    for dtype in (np.float32, np.float64):
        matrix = np.zeros((512, 320), dtype)
        matrix.dot(matrix.T.copy())


_BLAS_LOCK = threading.Lock()


@functools.cache
def blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[Callable[[], object] | None]:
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
