"""The held-out folds and the order of the actions, for the tree and ensemble estimators."""

import numpy as np

from skcalib.data.hashing import uniform
from skcalib.data.training_set import TrainingSet

N_FOLDS = 5
_ENOUGH_HELD_OUT = 3_000
_FEWEST_ROWS = 25


def held_out_folds(data: TrainingSet, seed: int) -> list[np.ndarray]:
    """Rows of as many of five folds as hold out 3,000 rows; none for tiny data."""
    used = np.flatnonzero(data.costs.any(axis=0))
    if len(used) < _FEWEST_ROWS:
        return []
    if data.inputs_recur:
        folds = np.random.default_rng(seed).permutation(len(used)) % N_FOLDS
    else:
        folds = data.distinct.folds(N_FOLDS, seed)[data.distinct.group[used]]
    n_folds = min(-(-_ENOUGH_HELD_OUT * N_FOLDS // len(used)), N_FOLDS)
    held_out = [used[folds == fold] for fold in range(n_folds)]
    return [rows for rows in held_out if 0 < len(rows) < len(used)]


def rounded(costs: np.ndarray) -> np.ndarray:
    """Costs without the noise that a change of units leaves in their last digits."""
    return costs.astype(np.float32).astype(np.float64)


def canonical_costs(data: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """The (K, n) costs with a mean of 1, and the order of the actions in them.

    Random trees would differ if actions were renamed or costs rescaled, so the actions are put in
    an order that only their costs decide, and the costs are rounded.
    """
    costs = rounded(data.costs * np.count_nonzero(data.weights))
    order = np.argsort((costs * uniform(np.arange(costs.shape[1], dtype=np.uint64), 0)).sum(axis=1))
    return costs[order], order


def unweighted(
    data: TrainingSet, order: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`canonical_costs` of some weighty rows, as an (n, K) table and weights of mean 1."""
    weights = data.weights[rows] / data.weights[rows].mean()
    return rounded(data.costs[order][:, rows] * len(rows) / weights).T, weights
