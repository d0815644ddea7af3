"""Sharing the cores between Python threads and the two BLAS libraries."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def n_threads() -> int:
    """As many threads as BLAS may use, which joblib lowers inside a parallel search."""
    return min((library["num_threads"] for library in _blas().info()), default=1)


def serial_blas() -> AbstractContextManager[Any]:
    """A context in which BLAS and LAPACK use one thread."""
    return _blas().limit(limits=1)
