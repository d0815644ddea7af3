"""Sharing the cores between Python threads and BLAS, and leaving the process as it was found."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import joblib
from threadpoolctl import ThreadpoolController

#: Held by the one thread that has limited BLAS.
_limiting = threading.Lock()
_first_process = os.getpid()


@cache
def _pools(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)


def n_threads() -> int:
    """As many threads as BLAS may use (joblib lowers that in a search), within any CPU quota."""
    # After a fork, OpenMP would wait for ever for the parent's threads.
    if _limiting.locked() or os.getpid() != _first_process:
        return 1
    # threadpoolctl cannot see Apple's BLAS. OpenMP's limit is lowered by the same means.
    return min(_most_threads("blas") or _most_threads("openmp") or _usable_cores(), _usable_cores())


@cache
def _usable_cores() -> int:
    return joblib.cpu_count()


@contextmanager
def serial_blas() -> Iterator[None]:
    """A context in which BLAS and LAPACK use one thread.

    The limit is global, and threadpoolctl lets only the thread that set it undo it. So the first
    thread to enter sets it and undoes it, and others change nothing.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        # A limit of 1 may be another library's, which restoring would make permanent.
        if _most_threads("blas") > 1:
            with _pools("blas").limit(limits=1):
                yield
        else:
            yield
    finally:
        _limiting.release()


def _most_threads(user_api: str) -> int:
    """The largest limit among the libraries that can use threads; 0 if there is none."""
    # cvxpy's solvers bring a BLAS of their own, built without threads.
    pools = [pool for pool in _pools(user_api).info() if pool.get("threading_layer") != "disabled"]
    return max((pool["num_threads"] or 0 for pool in pools), default=0)
