"""How the held-out rows were drawn, which turns values on rows into confidence bounds."""

from typing import Any

import numpy as np

from skcalib.guarantees.confidence.betting import Game, betting_upper, mixture_stakes
from skcalib.guarantees.confidence.gaffke import gaffke_upper
from skcalib.guarantees.confidence.methods import ratio_upper
from skcalib.guarantees.confidence.stratified import stratified_upper
from skcalib.inputs.labels import read_column

#: The extent of values: one number, or one for each true class.
type Extent = float | np.ndarray
#: Under a prior, the part of the error probability for the bets, and for the classes' intervals.
_SIDE_SHARE = 0.1


class Sample:
    """Rows, or groups of rows, drawn independently. A group's value is the mean over its rows.

    `weights` lie in [0, 1]. The mean in question is then E[w·value] / E[w].
    """

    def __init__(
        self,
        n_rows: int,
        groups: Any = None,
        weights: np.ndarray | None = None,
        method: str = "gaffke",
    ) -> None:
        self.method = method
        self.is_weighted = weights is not None
        self.is_plain = weights is None and groups is None
        self.weights = np.ones(n_rows) if weights is None else weights
        self._unit, self._power, self.n_units = None, np.ones(n_rows), n_rows
        if groups is not None:
            self._unit = read_column(groups, "groups").codes
            sizes = np.bincount(self._unit)
            self._power, self.n_units = 1 / sizes[self._unit], len(sizes)
        self.shares = self.weights * self._power

    def given(self, condition: np.ndarray) -> Sample:
        """The sample of the rows that meet a condition. Without weights, of the groups that do."""
        units = None if self._unit is None else self._unit[condition]
        found = Sample(n_rows := int(condition.sum()), units, None, self.method)
        if self.is_weighted:  # A row keeps its share of its whole group.
            return Sample(n_rows, units, self.shares[condition] / found.shares, self.method)
        return found

    def mean(self, values: np.ndarray) -> float:
        """The estimate of the mean, from the rows where the value is known; NaN if none is."""
        known = ~np.isnan(values)
        shares = self.shares * known
        return float(shares @ np.where(known, values, 0) / shares.sum()) if shares.any() else np.nan

    def upper(
        self, values: np.ndarray, low: Extent, high: Extent, error: float, *, mixture: bool = True
    ) -> float:
        """A bound on the mean of values that never exceed `high`. Those below `low` count as it.

        `mixture` matters only to the method "betting".
        """
        low, high = float(np.min(low)), float(np.max(high))
        if high <= low:
            return high
        totals = self._per_unit(np.clip((values - low) / (high - low), 0.0, 1.0))
        weights = self._per_unit(1.0) if self.is_weighted else None
        bound = gaffke_upper(totals, weights, error)
        if self.method != "gaffke":
            # The others are nearly always wider; `game` relies on their never being narrower.
            bound = max(bound, ratio_upper(totals, weights, error, self.method, mixture))
        return low + (high - low) * bound

    def lower(
        self, values: np.ndarray, low: Extent, high: Extent, error: float, *, mixture: bool = True
    ) -> float:
        """`upper`, from the other side."""
        return 0.0 - self.upper(-values, -high, -low, error, mixture=mixture)

    def game(self, high: Extent) -> Game:
        """The bets on values of at most `high` ≥ 0, from a `low` ≤ 0, that never beat `upper`."""
        return Game(self.weights, self.weights, self._power, float(np.max(high)))

    def _per_unit(self, values: np.ndarray | float) -> np.ndarray:
        weighted = self.shares * values
        if self._unit is None:
            return weighted
        return np.minimum(np.bincount(self._unit, weighted), 1.0)


class PriorSample(Sample):
    """Independent rows of each class, reweighted to the class frequencies `prior`.

    `labels` index `prior`. Bounds hold given the class counts, so those may be fixed by design.
    """

    def __init__(self, labels: np.ndarray, prior: np.ndarray, method: str = "gaffke") -> None:
        counts = np.bincount(labels, minlength=len(prior))
        self.labels, self.prior, self._present = labels, prior, counts > 0
        self._class_weights = prior * len(labels) / np.maximum(counts, 1)
        self._bet_share = _SIDE_SHARE if method == "gaffke" else 1.0
        super().__init__(len(labels), weights=self._class_weights[labels], method=method)

    def upper(
        self, values: np.ndarray, low: Extent, high: Extent, error: float, *, mixture: bool = True
    ) -> float:
        low, high = (np.broadcast_to(end, self.prior.shape).astype(float) for end in (low, high))
        values = np.clip(values, low[self.labels], high[self.labels])
        bound = min(self._by_betting(values, low, high, self._bet_share * error), self.prior @ high)
        varying = np.flatnonzero(self._present & (self.prior > 0) & (high > low))
        if self.method == "gaffke" and len(varying):
            classes = [(values[self.labels == k] - low[k]) / (high - low)[k] for k in varying]
            errors = _SIDE_SHARE * error, (1 - 2 * _SIDE_SHARE) * error
            above = stratified_upper(classes, (self.prior * (high - low))[varying], *errors)
            bound = min(bound, self.prior @ np.where(self._present, low, high) + above)
        return float(bound)

    def game(self, high: Extent) -> Game:
        top, absent = self._top_and_absent(np.broadcast_to(high, self.prior.shape))
        ones, stakes = np.ones(self.n_units), mixture_stakes(self.n_units)
        return Game(self.shares, ones, ones, top + absent, absent, stakes, self._bet_share)

    def _by_betting(
        self, values: np.ndarray, low: np.ndarray, high: np.ndarray, error: float
    ) -> float:
        # Measured from the possible value nearest 0, so that a shift of the costs adds no variance.
        centre = np.clip(0.0, low, high)
        levels, counts = np.unique(self.shares * (values - centre[self.labels]), return_counts=True)
        bound, absent = self._top_and_absent(high - centre)
        if (span := bound - levels[0]) > 0:
            bound = levels[0] + span * betting_upper(
                (levels - levels[0]) / span, counts, error, True
            )
        return float(bound + absent + self.prior @ centre)

    def _top_and_absent(self, high: np.ndarray) -> tuple[float, float]:
        """The largest weighted value, and the most that the classes without rows can add."""
        top = (self._class_weights * high)[self._present].max()
        return float(top), float(self.prior[~self._present] @ high[~self._present])
