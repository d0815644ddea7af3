"""The two splitters: stratified folds for tuning, and plain random splits for certifying."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    check_cv,
    train_test_split,
)
from sklearn.utils import check_random_state

from skcalib.data.hashing import uniform
from skcalib.inputs.containers import n_rows
from skcalib.inputs.labels import read_column

#: Among fewer distinct rows than this, repeats are fresh observations and not copies.
FEW_INPUTS = 30


def seed_of(random_state: Any) -> int:
    """A `random_state` as an integer. Building a RandomState is slow next to a small fit."""
    if isinstance(random_state, Integral):
        return int(random_state) % 2**30
    return int(check_random_state(random_state).randint(2**30))


def units_of(groups: Any, n_rows: int) -> np.ndarray:
    """The number of each row's independent unit: its group, or else the row itself."""
    return np.arange(n_rows) if groups is None else read_column(groups, "groups").codes


def tuning_folds(units: np.ndarray, n_folds: int, seed: int, labels: Any = None) -> np.ndarray:
    """The fold of each row. Each class of `labels` is spread evenly, and no unit is split.

    `units` are numbers or hashes. The folds depend on those alone, not on the order of the rows.
    """
    distinct, first, unit = np.unique(units, return_index=True, return_inverse=True)
    draws = uniform(distinct.astype(np.uint64), seed)
    order = np.argsort(draws) if labels is None else np.lexsort((draws, labels[first]))
    return (np.argsort(order) % n_folds)[unit]


def with_every_class(rows: np.ndarray, units: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
    """A mask of rows to fit on, with one more unit for each class that it lacks."""
    if labels is None:
        return rows
    lacking = ~np.isin(labels, labels[rows])
    first = np.unique(labels[lacking], return_index=True)[1]
    return rows | np.isin(units, units[lacking][first])


def last_rows(X: Any, groups: Any, test_size: Any) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows for data in time order: the units that begin last are held out."""
    units = units_of(groups, n_rows(X))
    by_start = np.argsort(np.unique(units, return_index=True)[1])
    is_last = np.isin(units, train_test_split(by_start, test_size=test_size, shuffle=False)[1])
    return np.flatnonzero(~is_last), np.flatnonzero(is_last)


def certifying_splits(
    X: Any, y: Any, groups: Any, random_state: Any, *, cv: Any = None, test_size: Any = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows: the folds of `cv`, or else one split.

    Ours are not stratified, so that the test rows stay independent. No group may be split.
    """
    if isinstance(cv, StratifiedGroupKFold):
        raise ValueError(
            "StratifiedGroupKFold deals groups by their size and labels, so its folds are not "
            "random samples and no bound would be valid. Pass cv as an integer, with groups."
        )
    if test_size is not None:
        once = ShuffleSplit if groups is None else GroupShuffleSplit
        cv = once(1, test_size=test_size, random_state=random_state)
    elif isinstance(cv, GroupKFold) and not cv.shuffle:  # It would deal the largest groups first.
        cv = GroupKFold(cv.n_splits, shuffle=True, random_state=random_state)
    elif isinstance(cv, Integral):
        cv = (KFold if groups is None else GroupKFold)(cv, shuffle=True, random_state=random_state)
    units = units_of(groups, n_rows(X))
    for train, test in check_cv(cv).split(X, y, groups):
        if np.isin(units[test], units[train]).any():
            raise ValueError(
                "The training and test parts share rows or groups, so no bound would be valid. "
                "With groups, use a splitter such as GroupKFold."
            )
        yield np.sort(train), np.sort(test)
