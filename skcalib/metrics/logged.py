"""Decisions beside a log, and the estimates that metrics and scorers take from them."""

from typing import NamedTuple, Self

import numpy as np

from skcalib.costs.importance import action_means, estimated_costs
from skcalib.costs.log import LoggedCosts
from skcalib.costs.table import finite_range


class LogRecord(NamedTuple):
    """Every rule gets the same guesses, so two differ only on the rows where they disagree."""

    log: LoggedCosts
    columns: np.ndarray
    weights: np.ndarray
    #: Each action's mean cost.
    guesses: np.ndarray
    least: float
    worst: float
    offset: float = 0.0

    @classmethod
    def of(
        cls, log: LoggedCosts, columns: np.ndarray, weights: np.ndarray, max_cost: float | None
    ) -> Self:
        """`max_cost`, or else the log's largest cost, is charged where it could not have tried."""
        least, worst = finite_range(log.table)
        worst = worst if max_cost is None else max(worst, max_cost)
        return cls(log, columns, weights, action_means(log, weights), least, worst)

    def of_rule(self, columns: np.ndarray) -> Self:
        """The record of other decisions on the same rows."""
        return self._replace(columns=columns)

    def mean_cost(self) -> float:
        """The estimated mean cost of the decisions."""
        guesses = self.guesses[self.columns]
        values = estimated_costs(self.log, self.columns, guesses, self.worst, self.weights)
        mean = np.average(values, weights=self.weights)
        return float(np.clip(mean, self.least, self.worst)) - self.offset

    def shifted(self) -> Self:
        """The same, with costs above the log's least: it shows no row's own minimum."""
        return self._replace(offset=self.least)

    def constant_cost(self) -> float:
        """The least cost of always taking one action or, where it is not allowed, the next best."""
        allowed = self.log.available
        fallback = np.where(allowed, self.guesses, np.inf).argmin(axis=1)
        rules = (np.where(mask, action, fallback) for action, mask in enumerate(allowed.T))
        return min(self.of_rule(columns).mean_cost() for columns in rules)

    def closeness(self) -> float:
        """One minus the mean cost over the largest."""
        worst = self.worst - self.offset
        return 1.0 - self.mean_cost() / worst if worst > 0 else 1.0
