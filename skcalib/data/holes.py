"""Completing a table of costs that has holes, so that any method can be fitted on it.

An action that a row does not allow is filled like one that was not measured. The model then learns
what the action costs where it is allowed, and the mask keeps it from being chosen elsewhere.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from skcalib.data.rows import as_rows, dense
from skcalib.data.view import NumericView
from skcalib.utils.threads import n_threads

#: The filled costs are averaged again by the model, so a small forest is enough.
_TREES = 40
#: Rows that each column's forest learns from, which keeps the time linear in the rest.
_MOST_ROWS = 10_000
#: Wider data are projected, since a forest's time grows with the columns.
_MOST_COLUMNS = 500
#: The width of that projection. It is also all that a Dask array sends to this process.
_COMPONENTS = 32


def fill_holes(
    table: np.ndarray, weights: np.ndarray, X: Any, labels: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The table with each hole predicted from X, the label and the row's other costs.

    Also the weights, with 0 for a row where nothing was measured.
    """
    if (measured := np.isfinite(table)).all():
        return table, weights
    weights = weights * measured.any(axis=1)
    if not weights.any():
        raise ValueError("Every cost is NaN or infinite, so nothing was measured.")
    taught = measured & (weights > 0)[:, None]
    known = np.flatnonzero(taught.any(axis=0))
    costs, filled = np.where(measured, table, np.nan)[:, known], table.copy()
    centre = np.nanmean(costs[weights > 0], axis=0)
    # In units that cannot overflow the forest's float32.
    unit = float(np.nanmax(np.abs(costs - centre))) or 1.0
    costs = (costs - centre) / unit
    features = summarised(X, len(table))
    if labels is not None:
        features = np.column_stack([features, labels.astype(np.float32)])
    for at, column in enumerate(known):
        if (holes := ~measured[:, column]).any():
            guesses = _predict_column(costs, at, features, weights * taught[:, column], holes)
            filled[holes, column] = centre[at] + unit * guesses
    if len(known) < table.shape[1]:
        unknown = np.flatnonzero(~taught.any(axis=0))
        warnings.warn(
            f"The action in column {unknown[0]} of classes_ has no finite cost on any training "
            "row, so it is taken to be the dearest.",
            UserWarning,
            stacklevel=4,
        )
        filled[:, unknown] = filled[:, known].max(axis=1, keepdims=True) + unit
    return filled, weights


def _predict_column(
    costs: np.ndarray, column: int, features: np.ndarray, weights: np.ndarray, holes: np.ndarray
) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesRegressor  # Slow to import, and needed only here.

    rows = _sample(np.flatnonzero(weights))
    target, others = costs[rows, column], np.delete(costs, column, axis=1)
    level = np.nansum(others, axis=1) / np.maximum(np.isfinite(others).sum(axis=1), 1)
    # Rows often differ by a common amount, which a line follows far better than steps do.
    slope = (weights[rows] * level[rows]) @ target / (weights[rows] @ level[rows] ** 2 or 1.0)

    def inputs(part: np.ndarray) -> np.ndarray:
        others_filled = np.where(np.isnan(others[part]), level[part, None], others[part])
        return np.column_stack([features[part], others_filled, level[part]])

    forest = ExtraTreesRegressor(_TREES, max_features=0.5, n_jobs=n_threads(), random_state=0).fit(
        inputs(rows), target - slope * level[rows], weights[rows]
    )
    # Threads would add up the trees in no fixed order.
    guesses = forest.set_params(n_jobs=None).predict(inputs(holes)) + slope * level[holes]
    return np.clip(guesses, np.nanmin(costs[:, column]), np.nanmax(costs[:, column]))


def summarised(X: Any, n_rows: int) -> np.ndarray:
    """A narrow and dense summary of X."""
    rows = as_rows(NumericView.fit(X).transform(X))
    if rows.n_columns <= (_MOST_COLUMNS if rows.is_local else _COMPONENTS):
        return np.asarray(dense(rows.X))
    basis = randomized_svd(rows.take(_sample(np.arange(n_rows))), _COMPONENTS, random_state=0)[2].T
    return rows.join(lambda block: (block @ basis).T, width=rows.stored_width).T


def _sample(rows: np.ndarray) -> np.ndarray:
    if len(rows) <= _MOST_ROWS:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False))
