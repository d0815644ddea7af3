"""Confidence bounds from betting against a candidate mean (docs/theory.md)."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

#: The largest share of its wealth that a bet may lose on one row.
BOLDEST = 0.99
#: Each stake of a mixture is this share of the last, so one is always near the best.
_STAKE_RATIO = 0.4
#: More distinct values than this are split between the points of a grid.
_GRID = 2**14
_ROOT_TOLERANCE = 1e-11


def mixture_stakes(n: float) -> np.ndarray:
    """Stakes from the boldest down to what suits n tosses of a coin."""
    return BOLDEST * _STAKE_RATIO ** np.arange(2 + int(np.log(n) / 2 / -np.log(_STAKE_RATIO)))


def betting_upper(levels: np.ndarray, counts: np.ndarray, error: float, mixture: bool) -> float:
    """A bound on the average mean of independent values in [0, 1], which need not share one.

    A single bet suits values as variable as a coin. A `mixture` adapts to less variable ones.
    """
    n, log_odds = float(counts.sum()), -np.log(error)
    if len(levels) > _GRID:
        levels, counts = _spread_onto_grid(levels, counts)

    def log_wealth(m: float) -> float:
        tuned = min(np.sqrt(2 * log_odds * (1 - m) / (n * max(m, 1e-300))), BOLDEST)
        stakes = mixture_stakes(n) if mixture else np.array([tuned])
        each = np.log1p(np.outer(stakes, (m - levels) / (1 - m))) @ counts
        return float(np.logaddexp.reduce(each) - np.log(len(each)))

    return least_rejected_mean(lambda m: log_wealth(m) - log_odds, 0.0, 1.0, _ROOT_TOLERANCE)


def least_rejected_mean(
    surplus: Callable[[float], float], low: float, high: float, tolerance: float
) -> float:
    """Where `surplus`, which rises with the mean, turns positive; rounded up, at most `high`."""
    almost = high - tolerance
    if surplus(almost) < 0:
        return high
    if surplus(low) >= 0:
        return low
    return min(brentq(surplus, low, almost, xtol=tolerance) + 2 * tolerance, high)


def _spread_onto_grid(levels: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split each value between its grid neighbours. Log wealth is concave, so it can only fall."""
    below = np.minimum((levels * _GRID).astype(np.intp), _GRID - 1)
    share = levels * _GRID - below
    spread = np.bincount(below, counts * (1 - share), _GRID + 1)
    spread += np.bincount(below + 1, counts * share, _GRID + 1)
    return np.flatnonzero(spread) / _GRID, spread[spread > 0]
