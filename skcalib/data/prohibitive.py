"""Actions so dear that no good rule pays their price, which then says nothing about the stakes.

Costs here are (K, n), less each row's minimum and times its share of the weight.
"""

import numpy as np

# Ratios of 100 to 1 between two mistakes are common, and must count as ordinary.
_PROHIBITIVE = 64.0


def prohibitive_actions(costs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """A mask of the prohibitive actions, and the cost of an ordinary mistake.

    That is what the best constant action costs. Where one class dominates it is tiny, and the
    lower quartile of each row's cheapest mistake takes its place.
    """
    means = costs.sum(axis=1)
    ordinary = float(means.min())
    if means.max() > _PROHIBITIVE * ordinary:
        used = costs.any(axis=0)
        shares = weights[used] / weights.sum()
        cheapest = costs.min(axis=0, where=costs > 0, initial=np.inf)[used] / shares
        quartile = np.quantile(cheapest, 0.25, weights=shares, method="inverted_cdf")
        ordinary = max(ordinary, float(quartile))
    return means > _PROHIBITIVE * ordinary, ordinary


def capped_to_mean(costs: np.ndarray, weights: np.ndarray, mean: float) -> np.ndarray:
    """One action's costs, under the ceiling on a row's cost that brings their mean to `mean`."""
    ceiling = mean / weights.sum()
    # Newton's method on a concave, piecewise-linear sum rises to the root and stops there.
    while (above := costs > ceiling * weights).any():
        raised = (mean - costs[~above].sum()) / weights[above].sum()
        if raised <= ceiling:
            break
        ceiling = raised
    return np.minimum(costs, ceiling * weights)
