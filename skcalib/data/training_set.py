"""Training data as every fitting method sees them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from skcalib.data.distinct import DistinctRows
from skcalib.data.rows import Rows

_FEW_INPUTS = 30


@dataclass(frozen=True)
class TrainingSet:
    """Rows with their weights, their rounded hashes, and costs.

    `costs` is (K, n): shifted, weighted, and scaled so that the mean cost of an action is 1.
    `cost_unit` is the size of that 1 in the user's units.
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

    @classmethod
    def of(
        cls,
        rows: Rows,
        weights: np.ndarray,
        hashes: np.ndarray,
        table: np.ndarray,
        labels: np.ndarray | None = None,
        matrix: np.ndarray | None = None,
    ) -> "TrainingSet":
        """From an (n, K) table in the user's units."""
        costs = np.array(table.T, order="C")
        costs -= costs.min(axis=0)
        costs *= weights / weights.sum()
        unit = float(costs.sum() / len(costs)) or 1.0
        costs /= unit
        return cls(rows, weights, hashes, costs, unit, table=table, labels=labels, matrix=matrix)

    @cached_property
    def distinct(self) -> DistinctRows:
        return DistinctRows.of(self.rows, self.hashes, self.weights)

    @cached_property
    def inputs_recur(self) -> bool:
        """Whether repeats are fresh observations of the same few inputs, as with categories.

        Otherwise they are taken for copies, which must not be split between folds.
        """
        distinct = self.distinct
        if len(distinct) < _FEW_INPUTS or len(distinct) == np.count_nonzero(self.weights):
            return len(distinct) < _FEW_INPUTS
        cheapest = self.costs.argmin(axis=0)
        differs = cheapest != cheapest[distinct.first][distinct.group]
        disputed = distinct.merge(self.weights * differs) > 0
        return bool(distinct.merge(self.weights)[disputed].sum() > self.weights.sum() / 2)

    @property
    def sample_size(self) -> float:
        """How many observations the data are worth: usually the number of distinct rows."""
        return max(len(self.distinct), self.inputs_recur * float(self.weights.sum()))

    @property
    def free_action(self) -> int | None:
        """An action that never costs more than any other."""
        free = np.flatnonzero(~self.costs.any(axis=1))
        return int(free[0]) if free.size else None
