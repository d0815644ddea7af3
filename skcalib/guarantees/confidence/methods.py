"""Upper confidence bounds on the mean of independent values in [0, 1] (docs/theory.md)."""

from numbers import Integral, Real

import numpy as np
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
    return upper_of_counts(levels, counts, error, method, mixture)


def ratio_upper(
    totals: np.ndarray, weights: np.ndarray | None, error: float, method: str, mixture: bool
) -> float:
    """A bound on E[total] / E[weight]: an upper over a lower bound, which share the error."""
    if weights is None:
        return upper_mean(totals, error, method, mixture=mixture)
    most = upper_mean(totals, error / 2, method, mixture=mixture)
    least = 1 - upper_mean(1 - weights, error / 2, method, mixture=True)
    return most / least if most < least else 1.0


def upper_of_counts(
    levels: np.ndarray, counts: np.ndarray, error: float, method: str, mixture: bool
) -> float:
    """`upper_mean` of values that take each level so many times."""
    if method == "gaffke":
        return gaffke_upper(levels, None, error, counts)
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
