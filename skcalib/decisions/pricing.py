"""From class probabilities to expected costs, and from those to the cheapest action."""

from typing import Any

import numpy as np

from skcalib.costs.spec import CostSpec
from skcalib.data.rows import is_dask
from skcalib.inputs.tables import read_mask

#: Of float64's 52 bits, the last that the order of a sum can change, with a wide margin.
_NOISY_BITS = 16


def expected_costs(probabilities: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The product of the two, in which equal costs tie whatever the size of the batch."""
    return without_noise(probabilities @ matrix)


def with_minimum_apart(table: np.ndarray) -> np.ndarray:
    """The shifted costs and then each row's minimum, so that a shift cannot change a decision."""
    least = table.min(axis=1, keepdims=True)
    return np.hstack([table - least, least])


def normalised(odds: np.ndarray) -> np.ndarray:
    """Each row over its sum."""
    return odds / np.maximum(odds.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis. Unlike scipy's, it is plain arithmetic, which `to_onnx` can trace."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def cheapest(costs: Any, spec: CostSpec, available: Any, X: Any) -> Any:
    """The action of least cost on each row, among those `available`. `costs` may be lazy."""
    if available is not None:
        costs = np.where(read_mask(available, spec.actions, X), costs, np.inf)
    elif spec.needs_mask:
        raise ValueError(
            "This model was fitted on rows that forbid some actions, so it must be told which are "
            "allowed: predict(X, available=mask), or available=True if all are. For a search, "
            "call that on its best_estimator_."
        )
    columns = costs.argmin(axis=1)
    if is_dask(columns):
        return columns.map_blocks(spec.actions.take, meta=spec.actions[:0])
    return spec.actions.take(columns)


def without_noise(values: Any) -> np.ndarray:
    """Rounded to drop the last bits: BLAS adds up one row and many in different orders."""
    bits = values.astype(np.float64, copy=False).view(np.int64) + (1 << (_NOISY_BITS - 1))
    bits &= -(1 << _NOISY_BITS)
    return bits.view(np.float64)
