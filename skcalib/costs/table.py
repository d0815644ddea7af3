"""Arithmetic on an (n, K) table of costs, which may have holes."""

import numpy as np

from skcalib.inputs.labels import plain


def shift(table: np.ndarray) -> np.ndarray:
    """Costs above each row's least finite one: the same decisions and excess cost. Holes stay."""
    least = np.fmin.reduce(table, axis=1, keepdims=True)
    return table - np.where(np.isfinite(least), least, 0.0)


def finite_range(table: np.ndarray) -> tuple[float, float]:
    """The least and the largest cost that is no hole."""
    measured = np.isfinite(table)
    if not measured.any():
        raise ValueError("Every cost is NaN or infinite, so nothing was measured.")
    values = table if measured.all() else table[measured]
    return float(values.min()), float(values.max())


def check_max_cost(costs: np.ndarray, max_cost: float | None) -> None:
    """Refuse costs above the limit that the user stated, since every bound relies on it."""
    if max_cost is None:
        return
    if (largest := costs.max(where=np.isfinite(costs), initial=-np.inf)) > max_cost:
        raise ValueError(f"A cost of {largest:g} exceeds the stated max_cost={max_cost:g}.")


def chosen(table: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One entry of each row."""
    return table[np.arange(len(table)), columns]


def refuse_forbidden(table: np.ndarray, columns: np.ndarray, actions: np.ndarray) -> None:
    """Raise if a decision has an infinite cost."""
    rows = np.flatnonzero(chosen(table, columns) == np.inf)
    if len(rows):
        raise ValueError(
            f"The decision {plain(actions)[columns[rows[0]]]!r} is not allowed in row "
            f"{rows[0]}, where its cost is infinite ({len(rows)} rows are like it). Decide with "
            "predict(X, available=...); PlugInCostClassifier gives that to any other model."
        )
