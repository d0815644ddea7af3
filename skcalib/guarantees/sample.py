"""Held-out rows as independent units, with weights: where row values become confidence bounds."""

from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length

from skcalib.costs.labels import encode
from skcalib.guarantees.confidence import upper_mean


class Sample:
    """Rows, or groups of rows, drawn independently. A group's value is the mean over its rows.

    `weights` lie in [0, 1]. The mean in question is then E[w·value] / E[w].
    """

    def __init__(self, n_rows: int, groups: Any, weights: np.ndarray | None, method: str) -> None:
        self.method = method
        self.shares = np.ones(n_rows) if weights is None else weights
        self.is_weighted = weights is not None
        self._unit = None
        self.n_units = n_rows
        if groups is not None:
            check_consistent_length(self.shares, groups)
            self._unit = encode(groups)[1]
            sizes = np.bincount(self._unit)
            self.shares, self.n_units = self.shares / sizes[self._unit], len(sizes)

    def mean(self, values: np.ndarray) -> float:
        """The estimate of the mean."""
        return float(self.shares @ values / self.shares.sum())

    def upper(
        self, values: np.ndarray, low: float, high: float, error: float, *, mixture: bool = True
    ) -> float:
        """A bound on the mean of values that never exceed `high`. Those below `low` count as it."""
        if high <= low:
            return high
        error /= 1 + self.is_weighted
        scaled = np.clip((values - low) / (high - low), 0.0, 1.0)
        bound = upper_mean(self._per_unit(scaled), error, self.method, mixture=mixture)
        return low + (high - low) * self._over_mean_weight(bound, error)

    def hoeffding_upper(self, total: float, half_range: float, error: float) -> float:
        """Bound the mean of values within ±`half_range` whose weighted sum is at most `total`."""
        if half_range == 0:
            return 0.0
        error /= 1 + self.is_weighted
        bound = total / half_range / self.n_units + np.sqrt(-2 * np.log(error) / self.n_units)
        return half_range * self._over_mean_weight(float(bound), error)

    def _per_unit(self, values: np.ndarray) -> np.ndarray:
        weighted = self.shares * values
        return (
            weighted if self._unit is None else np.minimum(np.bincount(self._unit, weighted), 1.0)
        )

    def _over_mean_weight(self, bound: float, error: float) -> float:
        """`bound` over a lower confidence bound on E[w], and at most 1."""
        least = 1.0
        if self.is_weighted:
            lightness = 1 - self._per_unit(np.ones_like(self.shares))
            least -= upper_mean(lightness, error, self.method, mixture=True)
        return bound / least if bound < least else 1.0
