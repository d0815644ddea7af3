"""Training data as every fitting method sees them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from skcalib.costs.log import LoggedCosts
from skcalib.data.distinct import DistinctRows
from skcalib.data.prohibitive import capped_to_mean, prohibitive_actions
from skcalib.data.rows import Rows
from skcalib.data.splitting import FEW_INPUTS


@dataclass(frozen=True)
class TrainingSet:
    """Rows with their weights, their rounded hashes, and costs.

    `costs` is (K, n): each row less its minimum, times its share of the weight, over `cost_unit`.
    That unit is the mean cost of an action, where a prohibitive one counts as an ordinary mistake.
    """

    rows: Rows
    weights: np.ndarray
    hashes: np.ndarray
    costs: np.ndarray
    cost_unit: float
    #: The (n, K) costs as the user gave them.
    table: np.ndarray | None = field(default=None, kw_only=True)
    #: Each row's true class, numbered as `outcomes_`; None when y was a table of costs.
    labels: np.ndarray | None = field(default=None, kw_only=True)
    #: The user's cost matrix, so that ``table == matrix[labels]``; None for per-example costs.
    matrix: np.ndarray | None = field(default=None, kw_only=True)
    #: The log that `table` was filled in from.
    log: LoggedCosts | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        rows: Rows,
        weights: np.ndarray,
        hashes: np.ndarray,
        table: np.ndarray,
        labels: np.ndarray | None = None,
        matrix: np.ndarray | None = None,
        log: LoggedCosts | None = None,
    ) -> TrainingSet:
        """From an (n, K) table in the user's units."""
        costs = np.array(table.T, order="C")
        costs -= costs.min(axis=0)
        costs *= weights / weights.sum()
        prohibitive, ordinary = prohibitive_actions(costs, weights)
        unit = float(np.where(prohibitive, ordinary, costs.sum(axis=1)).mean()) or 1.0
        costs /= unit
        given: dict[str, Any] = {"table": table, "labels": labels, "matrix": matrix, "log": log}
        return cls(rows, weights, hashes, costs, unit, **given)

    def capped_costs(self, level: float = 16.0) -> np.ndarray:
        """`costs`, with each prohibitive action's mean cut to `level` ordinary mistakes.

        Only its dearest entries are cut. Without such an action, this is `costs` itself.
        """
        prohibitive, ordinary = prohibitive_actions(self.costs, self.weights)
        prohibitive &= self.costs.sum(axis=1) > level * ordinary
        capped = self.costs.copy() if prohibitive.any() else self.costs
        for action in np.flatnonzero(prohibitive):
            capped[action] = capped_to_mean(capped[action], self.weights, level * ordinary)
        return capped

    @cached_property
    def distinct(self) -> DistinctRows:
        return DistinctRows.of(self.rows, self.hashes, self.weights)

    @cached_property
    def inputs_recur(self) -> bool:
        """Whether repeats are fresh observations of the same few inputs, as with categories.

        Otherwise they are taken for copies, which must not be split between folds.
        """
        distinct = self.distinct
        if len(distinct) < FEW_INPUTS or len(distinct) == np.count_nonzero(self.weights):
            return len(distinct) < FEW_INPUTS
        cheapest = self.costs.argmin(axis=0)
        differs = cheapest != cheapest[distinct.first][distinct.group]
        disputed = distinct.merge(self.weights * differs) > 0
        return bool(distinct.merge(self.weights)[disputed].sum() > self.weights.sum() / 2)

    @property
    def sample_size(self) -> float:
        """How many observations the data are worth: usually the number of distinct rows."""
        return max(len(self.distinct), self.inputs_recur * float(self.weights.sum()))

    @cached_property
    def effective_share(self) -> float:
        """Kish's effective sample size for the rows' stakes, over their number: 1 if all equal."""
        stakes, shares = self.costs.sum(axis=0), self.weights / self.weights.sum()
        mean_square = float((np.square(stakes[shares > 0]) / shares[shares > 0]).sum())
        return float(stakes.sum()) ** 2 / mean_square if mean_square else 1.0

    @property
    def free_action(self) -> int | None:
        """An action that never costs more than any other."""
        free = np.flatnonzero(~self.costs.any(axis=1))
        return int(free[0]) if free.size else None
