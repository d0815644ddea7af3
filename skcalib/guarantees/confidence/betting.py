"""Confidence bounds from betting against a candidate mean (docs/theory.md)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

#: The largest share of its wealth that a bet may lose on one row.
BOLDEST = 0.99
#: Each stake of a mixture is this share of the last, so one is always near the best.
_STAKE_RATIO = 0.4
#: More distinct values than this are split between the points of a grid.
_GRID = 2**14
_ROOT_TOLERANCE = 1e-11


class Game(NamedTuple):
    """Bets whose bounds are never under their sample's own, so they need no share of its error.

    Against a mean of m, a stake multiplies wealth on each row by
    (1 + stake·(pace·(m − offset) − weight·value) / (top − m)) ** power.
    """

    weight: np.ndarray
    pace: np.ndarray
    power: np.ndarray
    top: float
    offset: float = 0.0
    #: The stakes whose wealths are averaged; None if any one may be chosen after seeing the rows.
    stakes: np.ndarray | None = None
    #: The part of the error probability that the sample's own bound leaves to bets.
    share: float = 1.0

    def log_odds(self, error: float) -> float:
        """The log wealth at which one stake rejects a mean."""
        return float(
            np.log((1 if self.stakes is None else len(self.stakes)) / (self.share * error))
        )

    def allowed(self, stake: float) -> float:
        """The nearest stake that may be played."""
        if self.stakes is None:
            return min(stake, BOLDEST)
        return float(self.stakes[np.abs(np.log(self.stakes / stake)).argmin()])

    def gains(self, values: np.ndarray, m: float) -> np.ndarray:
        """What a stake of 1 wins on each row; rows are the last axis of `values`."""
        return (self.pace * (m - self.offset) - self.weight * values) / (self.top - m)

    def rejects(self, values: np.ndarray, m: float, error: float) -> bool:
        """Whether one quick bet shows that the sample's upper bound on the mean is at most m."""
        if m >= self.top:
            return True
        gains = self.gains(values, m)
        if (drift := self.power @ gains) <= 0:
            return False
        stake = self.allowed(drift / (self.power @ np.square(gains)))
        return bool(self.power @ np.log1p(stake * gains) >= self.log_odds(error))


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
