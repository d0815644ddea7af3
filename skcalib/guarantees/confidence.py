"""Upper confidence bounds on the mean of independent values in [0, 1] (docs/theory.md)."""

from bisect import bisect_left
from collections.abc import Callable
from numbers import Integral, Real

import numpy as np
from scipy.optimize import brentq
from sklearn.utils import check_scalar

METHODS = ("betting", "bernstein", "hoeffding")
_BOLDEST = 0.99
_GRID = 2048
_ROOT_TOLERANCE = 1e-11


def error_probability(confidence: float, n_candidates: int, method: str) -> float:
    """The chance of failure left to each of `n_candidates` models, after checking the options."""
    check_scalar(confidence, "confidence", Real, min_val=0, max_val=1, include_boundaries="neither")
    check_scalar(n_candidates, "n_candidates", Integral, min_val=1)
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}.")
    if np.isnan(confidence):
        raise ValueError("confidence must be a number between 0 and 1, got NaN.")
    return (1 - confidence) / n_candidates


def upper_mean(values: np.ndarray, error: float, method: str, *, mixture: bool = False) -> float:
    """A bound that the true mean exceeds with chance at most `error`, whatever the row order.

    A `mixture` of bets adapts to values whose variance is far below that of a coin.
    """
    levels, counts = np.unique(values, return_counts=True)
    if method == "betting" and len(levels) > _GRID:
        levels, counts = _spread_onto_grid(levels, counts)
    return _upper(levels, counts, error, method, mixture)


def rows_needed(
    width: float,
    *,
    max_cost: float = 1.0,
    min_cost: float = 0.0,
    risk: float | None = None,
    confidence: float = 0.95,
    method: str = "betting",
    n_candidates: int = 1,
) -> int:
    """How many held-out rows make ``risk_bound - risk`` at most `width`.

    It plans for the most variable costs, which are always `min_cost` or `max_cost`.

    Parameters
    ----------
    width : float
        The wanted distance between the bound and the held-out cost, in cost units.
    max_cost, min_cost : float, default=1.0 and 0.0
        The range of the costs.
    risk : float, optional
        The held-out cost that you expect. By default, the worst case.
    confidence, method, n_candidates
        As in `certify`.

    Returns
    -------
    int
        The number of independent rows (or groups).
    """
    error = error_probability(confidence, n_candidates, method)
    check_scalar(max_cost, "max_cost", Real, min_val=min_cost, include_boundaries="neither")
    spread = max_cost - min_cost
    check_scalar(width, "width", Real, min_val=1e-6 * spread)
    if risk is not None:
        check_scalar(risk, "risk", Real, min_val=min_cost, max_val=max_cost)
    means = np.linspace(0.0, 0.6, 61) if risk is None else np.array([(risk - min_cost) / spread])

    def is_enough(n: int) -> bool:
        coin = np.array([0.0, 1.0])
        widths = (_upper(coin, n * np.array([1 - m, m]), error, method, False) - m for m in means)
        return all(found <= width / spread for found in widths)

    return 1 + bisect_left(range(1, 2**50), True, key=is_enough)


def _upper(
    levels: np.ndarray, counts: np.ndarray, error: float, method: str, mixture: bool
) -> float:
    n, evidence = float(counts.sum()), -np.log(error)
    mean = float(counts @ levels) / n
    if method == "hoeffding":
        return min(mean + float(np.sqrt(evidence / (2 * n))), 1.0)
    if method == "bernstein":
        if n < 1.5:
            return 1.0
        variance, doubled = counts @ np.square(levels - mean) / (n - 1), evidence + np.log(2)
        return min(
            mean + float(np.sqrt(2 * variance * doubled / n) + 7 * doubled / (3 * (n - 1))), 1.0
        )

    def stakes(m: float) -> np.ndarray:
        """Shares of wealth at risk: the bet b is stake / (1 − m)."""
        tuned = min(np.sqrt(2 * evidence * (1 - m) / (n * max(m, 1e-300))), _BOLDEST)
        return _fixed_stakes(n) if mixture else np.array([tuned])

    return _least_rejected_mean(levels, counts, stakes, evidence)


def _fixed_stakes(n: float) -> np.ndarray:
    return _BOLDEST * 0.4 ** np.arange(2 + int(np.log(n) / 2 / np.log(2.5)))


def _least_rejected_mean(
    levels: np.ndarray, counts: np.ndarray, stakes: Callable[[float], np.ndarray], evidence: float
) -> float:
    """Where the wealth from betting against a mean of m, which rises with m, reaches 1/error."""

    def surplus(m: float) -> float:
        log_wealth = np.log1p(np.outer(stakes(m), (m - levels) / (1 - m))) @ counts
        return float(np.logaddexp.reduce(log_wealth) - np.log(len(log_wealth)) - evidence)

    almost_one = 1 - _ROOT_TOLERANCE
    if surplus(almost_one) < 0:
        return 1.0
    return min(brentq(surplus, 0.0, almost_one, xtol=_ROOT_TOLERANCE) + 2 * _ROOT_TOLERANCE, 1.0)


def _spread_onto_grid(levels: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split each value between its grid neighbours. Log wealth is concave, so it can only fall."""
    below = np.minimum((levels * _GRID).astype(np.intp), _GRID - 1)
    share = levels * _GRID - below
    spread = np.bincount(below, counts * (1 - share), _GRID + 1)
    spread += np.bincount(below + 1, counts * share, _GRID + 1)
    return np.flatnonzero(spread) / _GRID, spread[spread > 0]
