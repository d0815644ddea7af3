"""Decisions beside their costs, and the figures that metrics and scorers take from them."""

from typing import Any, NamedTuple

import numpy as np

from skcalib.costs.importance import may_be_logged, refuse_contradiction
from skcalib.costs.spec import CostSpec
from skcalib.costs.table import chosen, finite_range, shift
from skcalib.inputs.containers import check_same_rows
from skcalib.inputs.labels import MANY_ROWS
from skcalib.inputs.vectors import read_weights
from skcalib.metrics.logged import LogRecord
from skcalib.models.running import cost_table, decisions_of

_MOSTLY_HOLES = (
    "Half or more of the costs, or of these decisions' costs, were not measured. A score would "
    "then rank rules by how often they meet a hole, not by their cost. If only the action taken "
    "has a cost, pass LoggedCosts(action, cost, propensity) as y. Otherwise score on rows with "
    "most costs measured; certify gives bounds that hold whatever the holes hide."
)


class Record(NamedTuple):
    """A cost table without NaN, the column chosen on each row, and the row weights."""

    table: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    #: Whether half or more of the costs were not measured, so that charging them decides a score.
    is_mostly_holes: bool = False

    @classmethod
    def of(
        cls, spec: CostSpec, table: np.ndarray, y: Any, decisions: Any, sample_weight: Any
    ) -> Record | LogRecord:
        """The record of some decisions, with the rows reweighted to the prior of `spec`."""
        columns = spec.allowed_columns(decisions, table)
        weights, is_mostly_holes = read_weights(sample_weight, table, y=y), False
        if (log := spec.log(y)) is not None:
            shares = spec.reweighted(y, weights) / weights.max()
            if not may_be_logged(log, columns):
                refuse_contradiction(log, columns, shares, None, "the rule's action")
            return LogRecord.of(log, columns, shares, spec.max_cost)
        if (holes := np.isnan(table)).any():
            weights = weights * np.isfinite(table).any(axis=1)
            counted = weights > 0
            is_mostly_holes = bool(holes[counted].sum() >= np.isfinite(table[counted]).sum() > 0)
            met = chosen(holes, columns)[counted]
            if (is_mostly_holes and met.any()) or 2 * met.sum() >= len(met) >= MANY_ROWS:
                raise ValueError(_MOSTLY_HOLES)
            table = _charge_unmeasured(table, weights)
        return cls(table, columns, spec.reweighted(y, weights), is_mostly_holes)

    @classmethod
    def of_model(
        cls,
        model: Any,
        X: Any,
        y: Any,
        cost_matrix: Any,
        costs: Any,
        sample_weight: Any,
        class_prior: Any,
    ) -> tuple[CostSpec, np.ndarray, Record | LogRecord]:
        """The costs of a fitted model, their table and its record."""
        spec, table = cost_table(model, X, y, cost_matrix, costs)
        spec, decisions = spec.with_prior(class_prior), decisions_of(model, X, spec, table)
        return spec, table, cls.of(spec, table, y, decisions, sample_weight)

    @classmethod
    def of_decisions(
        cls,
        y: Any,
        decisions: Any,
        cost_matrix: Any,
        costs: Any,
        sample_weight: Any,
        class_prior: Any,
        X: Any,
    ) -> tuple[CostSpec, np.ndarray, Record | LogRecord]:
        """The same for decisions from any source."""
        spec = CostSpec.resolve(cost_matrix, y, costs, decisions=decisions).with_prior(class_prior)
        table = spec.table(y, costs, X)
        check_same_rows(decisions, "y_pred", any_index=True, y=y)
        return spec, table, cls.of(spec, table, y, decisions, sample_weight)

    def of_rule(self, columns: np.ndarray) -> Record:
        """The record of other decisions on the same rows."""
        return self._replace(columns=columns)

    def mean_cost(self) -> float:
        """The weighted mean cost of the decisions."""
        return float(np.average(chosen(self.table, self.columns), weights=self.weights))

    def shifted(self) -> Record:
        """The same, with costs above each row's minimum."""
        if self.is_mostly_holes:
            raise ValueError(_MOSTLY_HOLES)
        return self._replace(table=shift(self.table))

    def closeness(self) -> float:
        """One minus the mean cost over the mean of each row's largest allowed cost."""
        largest = self.table.max(axis=1, where=self.table < np.inf, initial=0.0)
        worst = float(np.average(largest, weights=self.weights))
        return 1.0 - self.mean_cost() / worst if worst > 0 else 1.0

    def constant_cost(self) -> float:
        """The least cost of always taking one action or, where it is not allowed, the next best."""
        table, allowed = self.table, self.table < np.inf
        if not allowed.all():
            means = _column_means(table, allowed, self.weights)
            fallback = np.where(allowed, np.nan_to_num(means, nan=table[allowed].max()), np.inf)
            table = np.where(allowed, table, chosen(table, fallback.argmin(axis=1))[:, None])
        return float(np.average(table, axis=0, weights=self.weights).min())


def savings(record: Record | LogRecord) -> float:
    """The share of the best constant action's shifted cost that the decisions save."""
    shifted = record.shifted()
    cost, constant = shifted.mean_cost(), shifted.constant_cost()
    if constant == 0:
        return 0.0 if cost == 0 else -np.inf
    return 1.0 - cost / constant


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
