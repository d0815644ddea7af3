"""Upper confidence bounds on the mean of independent values in [0, 1] (docs/theory.md)."""

from bisect import bisect_left
from numbers import Integral, Real

import numpy as np
from scipy.special import betainccinv
from sklearn.utils import check_scalar

from skcalib.guarantees.confidence.betting import betting_upper
from skcalib.guarantees.confidence.gaffke import gaffke_upper

METHODS = ("gaffke", "betting", "bernstein", "hoeffding")


def error_probability(confidence: float, n_candidates: int, method: str) -> float:
    """The chance of failure left to each of `n_candidates` models, after checking the options."""
    check_scalar(confidence, "confidence", Real, min_val=0, max_val=1, include_boundaries="neither")
    check_scalar(n_candidates, "n_candidates", Integral, min_val=1)
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}.")
    if not confidence >= 0.5:  # Under a half, upper bounds would lie below lower ones.
        raise ValueError(f"confidence must be from 0.5 to 1, such as 0.95; got {confidence}.")
    return (1 - confidence) / n_candidates


def upper_mean(values: np.ndarray, error: float, method: str, *, mixture: bool = False) -> float:
    """A bound that the true mean exceeds with chance at most `error`, whatever the row order.

    `mixture` is as in `betting_upper`.
    """
    if method == "gaffke":
        return gaffke_upper(values, None, error)
    levels, counts = np.unique(values, return_counts=True)
    return _upper(levels, counts, error, method, mixture)


def ratio_upper(
    totals: np.ndarray, weights: np.ndarray | None, error: float, method: str, mixture: bool
) -> float:
    """A bound on E[total] / E[weight]: an upper over a lower bound, which share the error."""
    if weights is None:
        return upper_mean(totals, error, method, mixture=mixture)
    most = upper_mean(totals, error / 2, method, mixture=mixture)
    least = 1 - upper_mean(1 - weights, error / 2, method, mixture=True)
    return most / least if most < least else 1.0


def rows_needed(
    width: float,
    *,
    max_cost: float = 1.0,
    min_cost: float = 0.0,
    risk: float | None = None,
    confidence: float = 0.95,
    method: str = "gaffke",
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
        return all(_coin_upper(n, m, error, method) - m <= width / spread for m in means)

    # From below, since the beta quantile is unreliable at astronomical sizes.
    enough = next((2**power for power in range(50) if is_enough(2**power)), 2**50)
    return 1 + bisect_left(range(1, enough), True, key=is_enough)


def _coin_upper(n: int, mean: float, error: float, method: str) -> float:
    if method == "gaffke":  # On two values it is Clopper and Pearson's bound.
        return float(betainccinv(n * mean + 1, n * (1 - mean), error)) if mean < 1 else 1.0
    return _upper(np.array([0.0, 1.0]), n * np.array([1 - mean, mean]), error, method, False)


def _upper(
    levels: np.ndarray, counts: np.ndarray, error: float, method: str, mixture: bool
) -> float:
    n, log_odds = float(counts.sum()), -np.log(error)
    mean = float(counts @ levels) / n
    if method == "hoeffding":
        return min(mean + float(np.sqrt(log_odds / (2 * n))), 1.0)
    if method == "bernstein":
        if n < 1.5:
            return 1.0
        variance, doubled = counts @ np.square(levels - mean) / (n - 1), log_odds + np.log(2)
        return min(
            mean + float(np.sqrt(2 * variance * doubled / n) + 7 * doubled / (3 * (n - 1))), 1.0
        )
    return betting_upper(levels, counts, error, mixture)
