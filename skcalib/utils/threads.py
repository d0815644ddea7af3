"""Sharing the cores between Python threads and the two BLAS libraries."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[Any] = []


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def n_threads() -> int:
    """As many threads as BLAS may use, which joblib lowers inside a parallel search."""
    # cvxpy's solvers bring a single-threaded BLAS of their own, so the least would always be 1.
    return max((library["num_threads"] for library in _blas().info()), default=1)


@contextmanager
def serial_blas() -> Iterator[None]:
    """A context in which BLAS and LAPACK use one thread.

    The limit is global, so it is undone in stack order even when Python threads leave out of turn.
    """
    with _lock:
        _limits.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
