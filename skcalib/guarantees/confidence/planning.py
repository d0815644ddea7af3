"""How many rows a bound of a given width takes."""

from bisect import bisect_left
from numbers import Real

import numpy as np
from scipy.special import betainccinv
from sklearn.utils import check_scalar

from skcalib.guarantees.confidence.ceilings import ceiling_for, pilot_size, raised
from skcalib.guarantees.confidence.methods import error_probability, upper_of_counts


def rows_needed(
    width: float,
    *,
    max_cost: float = 1.0,
    min_cost: float = 0.0,
    risk: float | None = None,
    propensity: float = 1.0,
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
    propensity : float, default=1.0
        To plan a trial: the least chance that its log will give the rule's action, such as 1/K.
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
    means = np.linspace(0.0, 0.6, 61 if propensity == 1 else 13)
    means = means if risk is None else np.array([(risk - min_cost) / spread])

    check_scalar(propensity, "propensity", Real, min_val=0, max_val=1, include_boundaries="right")

    def upper(n: int, mean: float) -> float:
        if propensity == 1:
            return _coin_upper(n, mean, error, method)
        return _logged_upper(n, mean, propensity, error, method)

    def is_enough(n: int) -> bool:
        return all(min(upper(n, m), 1.0) - m <= width / spread for m in means)

    # From below, since the beta quantile is unreliable at astronomical sizes.
    enough = next((2**power for power in range(50) if is_enough(2**power)), 2**50)
    return 1 + bisect_left(range(1, enough), True, key=is_enough)


def _coin_upper(n: int, mean: float, error: float, method: str) -> float:
    if method == "gaffke":  # On two values it is Clopper and Pearson's bound.
        return float(betainccinv(n * mean + 1, n * (1 - mean), error)) if mean < 1 else 1.0
    return upper_of_counts(
        np.array([0.0, 1.0]), n * np.array([1 - mean, mean]), error, method, False
    )


def _logged_upper(n: int, mean: float, chance: float, error: float, method: str) -> float:
    """The bound from a log with just the expected counts of misses, and of each of two costs."""
    n, guesses, chances = n - pilot_size(n, 1 / chance), np.array([mean]), np.array([chance])
    top = ceiling_for(guesses, chances, 0.0, 1.0, n)
    [guess] = raised(guesses, chances, 1.0, top)
    levels = guess + np.array([0.0, -guess, 1 - guess]) / chance
    counts, low = n * np.array([1 - chance, chance * (1 - mean), chance * mean]), levels.min()
    scaled = np.minimum((levels - low) / (top - low), 1.0)[counts > 0]
    return low + (top - low) * upper_of_counts(scaled, counts[counts > 0], error, method, True)
