"""The cheapest action on each row, among those that are available there."""

from typing import Any

import numpy as np

from skcalib.costs.labels import plain, positions
from skcalib.costs.tables import check_same_rows


def cheapest(costs: Any, actions: np.ndarray, available: Any = None, X: Any = None) -> Any:
    """The column of least cost on each row; `available` is a user's mask over the `actions`.

    `costs` may be a Dask array. With `X`, a mask that has an index must have that of X.
    """
    if available is not None:
        costs = np.where(read_available(available, actions, costs.shape[0], X), costs, np.inf)
    return costs.argmin(axis=1)


def read_available(available: Any, actions: np.ndarray, n_rows: int, X: Any = None) -> np.ndarray:
    """A user's mask as (n, K) booleans in the order of the actions, with an action on each row."""
    mask = np.asarray(available)
    if mask.shape != (n_rows, len(actions)) and not hasattr(available, "columns"):
        raise ValueError(
            f"available must have shape {(n_rows, len(actions))}, with a row for each example and "
            f"a column for each of the actions {plain(actions)}; got shape {mask.shape}."
        )
    check_same_rows(available, "available", X=range(n_rows) if X is None else X)
    if hasattr(available, "columns"):
        mask = mask[:, columns_named(available, "available", actions)]
    if mask.dtype != bool:
        mask = _booleans(mask)
    refuse_rows_without_action(mask)
    return mask


def columns_named(frame: Any, name: str, actions: np.ndarray) -> np.ndarray:
    """The frame's column for each action."""
    names = plain(frame.columns)
    columns = positions(actions, names)
    if (columns < 0).any() or len(names) != len(actions):
        raise ValueError(f"{name} has the columns {names}, but it needs {plain(actions)}.")
    return columns


def refuse_rows_without_action(mask: np.ndarray) -> None:
    """Raise if the (n, K) mask leaves a row with nothing to choose."""
    stuck = np.flatnonzero(~mask.any(axis=1))
    if len(stuck):
        others = f" (nor on {len(stuck) - 1:,} more)" * (len(stuck) > 1)
        raise ValueError(
            f"No action is available on row {stuck[0]}{others}. Every row needs at least one."
        )


def _booleans(mask: np.ndarray) -> np.ndarray:
    try:
        if ((mask == 0) | (mask == 1)).all():
            return mask.astype(bool)
    except TypeError:  # pandas' NA is neither equal nor unequal.
        pass
    raise ValueError("available must hold only True and False (or 1 and 0), with none missing.")
