"""What the ensemble asks of a member."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import numpy as np

from skcalib.data.task import Model, Task
from skcalib.utils.threads import n_threads, serial_blas


class Fitted(NamedTuple):
    """A member's model, and what the blend needs to know about it."""

    model: Model
    #: Estimates for `task.scored`, each from a fit that did not see its row.
    out_of_fold: np.ndarray
    #: How much the model relies on each column of the table, in any unit; None if it cannot say.
    importances: np.ndarray | None = None
    #: For a log, the estimates on all rows of each model of `task.left_out`, if those are cheap.
    by_model: list[np.ndarray] | None = None


class Member(Protocol):
    """A way to estimate a task's targets."""

    def __call__(self, task: Task) -> Fitted:
        """Fit on the task's rows and folds."""


def in_threads[T](function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """`function` of each item. Separate small fits use the cores better than BLAS within one."""
    with ThreadPoolExecutor(n_threads()) as pool, serial_blas():
        return list(pool.map(function, items))


def by_measured_rows(
    task: Task, rows: np.ndarray, solve: Callable[[Any, Any], np.ndarray]
) -> np.ndarray:
    """`solve(among, columns)`, side by side: once for all targets or, in a log, once for each.

    `among` picks those of the `rows` on which the `columns` were measured.
    """
    if task.importances is None:
        return solve(slice(None), slice(None))
    masks = enumerate(task.importances[rows].T)
    return np.hstack([solve(np.flatnonzero(mask), slice(at, at + 1)) for at, mask in masks])


def by_fold(task: Task, estimates: Iterable[np.ndarray]) -> np.ndarray:
    """The estimates for each fold, as one array, also when there are no folds."""
    return np.vstack([task.targets[:0], *estimates])


def by_column(task: Task, importances: np.ndarray) -> np.ndarray:
    """Importances of the scaled columns, summed for each column of the table."""
    return np.bincount(task.inputs.sources, importances, task.inputs.table.shape[1])


def sample(task: Task, rows: np.ndarray, most: int, salt: int = 0) -> np.ndarray:
    """At most `most` of the `rows`. Rare classes lose the fewest."""
    if len(rows) <= most:
        return rows
    keys = np.random.default_rng([task.seed, salt]).random(len(rows))
    if task.labels is not None:
        keys *= np.sqrt(np.bincount(task.labels))[task.labels[rows]]
    return np.sort(rows[np.argpartition(keys, most)[:most]])
