"""A view of a raw table in which distances mean something, whatever its units and outliers."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from skcalib.data.columns import Categories

#: Plain arrays, since it is part of a stored model.
Scaling = dict[str, np.ndarray]

_MOST_INDICATORS = 40
#: A sparse row's squared length: that of 30 standardised columns, which default penalties suit.
SPARSE_ROW_SQUARE = 30.0


def fit_scaling(X: Any, categories: Categories) -> Scaling:
    """What `apply_scaling` needs to know about the training rows."""
    if sparse.issparse(X):
        return {
            "rarity": 1
            + np.log((1 + X.shape[0]) / (1 + (X != 0).sum(axis=0))).view(np.ndarray).ravel()
        }
    is_numeric = np.array([values is None for values in categories])
    missing = np.isnan(X)
    numeric = np.flatnonzero(is_numeric & ~missing.all(axis=0))
    values = X[:, numeric].astype(np.float64)
    centre = np.nanmedian(values, axis=0)
    deviations = np.nan_to_num(np.abs(values - centre))
    unit = 2 * deviations.mean(axis=0)
    scaling = {"numeric": numeric, "centre": centre, "unit": np.where(unit > 0, unit, 1.0)}
    squashed = _squashed(X, scaling)
    # A two-valued column differs by 2 whether it is rare or not, as a balanced one would.
    is_flag = ((squashed == squashed.min(axis=0)) | (squashed == squashed.max(axis=0))).all(axis=0)
    spread = np.where(is_flag, np.ptp(squashed, axis=0) / 2, squashed.std(axis=0))
    levels = [
        (column, code)
        for column, names in enumerate(categories)
        for code in range(min(len(names or ()), _MOST_INDICATORS))
    ]
    return scaling | {
        "spread": np.where(spread > 0, spread, np.inf),
        "gappy": np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)),
        "levels": np.array(levels, dtype=np.intp).reshape(-1, 2).T,
    }


def apply_scaling(X: Any, scaling: Scaling) -> Any:
    """Squashed numbers, then indicators of categories and of gaps; tf-idf for sparse columns."""
    if "rarity" in scaling:
        damped = sparse.csr_matrix(X, dtype=np.float64, copy=True)
        damped.data = np.arcsinh(damped.data) * scaling["rarity"][damped.indices]
        return normalize(damped) * np.sqrt(SPARSE_ROW_SQUARE)
    columns, codes = scaling["levels"]
    parts = [
        _squashed(X, scaling) / scaling["spread"],
        2.0 * (X[:, columns] == codes),
        np.isnan(X[:, scaling["gappy"]]),
    ]
    view = np.hstack(parts)
    return view if view.shape[1] else np.zeros((len(view), 1))


def _squashed(X: np.ndarray, scaling: Scaling) -> np.ndarray:
    """Linear near the median and logarithmic in the tails; a gap sits at the median."""
    return np.nan_to_num(
        np.arcsinh((X[:, scaling["numeric"]] - scaling["centre"]) / scaling["unit"])
    )
