"""Decisions beside their costs, and the figures that metrics and scorers take from them."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import _check_sample_weight

from skcalib.costs.models import refuse_forbidden
from skcalib.costs.spec import CostSpec, chosen, finite_range, shift


def read_weights(sample_weight: Any, table: np.ndarray) -> np.ndarray:
    """Non-negative float64 weights, one for each row of the table."""
    weights = _check_sample_weight(sample_weight, table, dtype=np.float64, ensure_non_negative=True)
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


class Record(NamedTuple):
    """A cost table without NaN, the column chosen on each row, and the row weights."""

    table: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, spec: CostSpec, table: np.ndarray, y: Any, decisions: Any, sample_weight: Any
    ) -> "Record":
        """The record of some decisions, with the rows reweighted to the prior of `spec`."""
        columns = spec.columns_of(decisions)
        refuse_forbidden(spec, table, columns)
        weights = read_weights(sample_weight, table)
        if np.isnan(table).any():
            weights = weights * np.isfinite(table).any(axis=1)
            table = _charge_unmeasured(table, weights)
        return cls(table, columns, spec.reweighted(y, weights))

    def mean_cost(self) -> float:
        """The weighted mean cost of the decisions."""
        return float(np.average(chosen(self.table, self.columns), weights=self.weights))

    def shifted(self) -> "Record":
        """The same, with costs above each row's minimum."""
        return self._replace(table=shift(self.table))

    def savings(self) -> float:
        """The share of the best constant action's shifted cost that the decisions save."""
        shifted = self.shifted()
        cost, constant = shifted.mean_cost(), float(shifted._constant_costs().min())
        if constant == 0:
            return 0.0 if cost == 0 else -np.inf
        return 1.0 - cost / constant

    def closeness(self) -> float:
        """One minus the mean cost over the mean of each row's largest allowed cost."""
        largest = self.table.max(axis=1, where=self.table < np.inf, initial=0.0)
        worst = float(np.average(largest, weights=self.weights))
        return 1.0 - self.mean_cost() / worst if worst > 0 else 1.0

    def _constant_costs(self) -> np.ndarray:
        """The cost of always taking each action or, where it is not allowed, the next best."""
        table, allowed = self.table, self.table < np.inf
        if not allowed.all():
            means = _column_means(table, allowed, self.weights)
            fallback = np.where(allowed, np.nan_to_num(means, nan=table[allowed].max()), np.inf)
            table = np.where(allowed, table, chosen(table, fallback.argmin(axis=1))[:, None])
        return np.average(table, axis=0, weights=self.weights)


def _charge_unmeasured(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each NaN as its row's dearest measured cost, or its column's mean if that is higher.

    Leaving such rows out, or guessing the cost, would reward a model for choosing holes.
    """
    measured = np.isfinite(table)
    least, largest = finite_range(table[weights > 0])
    dearest = table.max(axis=1, where=measured, initial=least, keepdims=True)
    means = np.nan_to_num(_column_means(table, measured, weights), nan=largest)
    return np.where(np.isnan(table), np.maximum(dearest, means), table)


def _column_means(table: np.ndarray, counted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return weights @ np.where(counted, table, 0.0) / (weights @ counted)
