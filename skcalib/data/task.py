"""What boosted trees and the members of an ensemble are asked to estimate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.utils import indexable

from skcalib.costs.importance import importance_table
from skcalib.costs.log import LoggedCosts
from skcalib.data.hashing import uniform
from skcalib.data.splitting import tuning_folds
from skcalib.data.training_set import TrainingSet
from skcalib.utils.compat import take_rows

#: Added to costs, in their unit, so that their logarithms and the scores for them are finite.
COST_FLOOR = 1e-3
N_FOLDS = 5
# More held-out rows than this hardly change a number of rounds or a blend.
_ENOUGH_HELD_OUT = 3_000
# The same, for the rows outside the commonest class.
_ENOUGH_RARE_HELD_OUT = 200
# Fewer rows than this cannot spare any.
FEWEST_ROWS = 25
# Undersampling keeps this many rows of the commonest class, this many for each other row, and
# enough that one of them stands for at most a 200th of the dearest mistake.
_KEPT_ROWS, _KEPT_PER_RARE_ROW, _KEPT_PER_MISTAKE = 2_000, 20, 200


class Inputs(NamedTuple):
    """The same rows in each form that a model may read."""

    #: Numbers, with codes for categories and NaN for gaps.
    table: Any
    #: X as the user gave it.
    given: Any = None
    #: Finite columns of one size. An ensemble adds them for its members.
    scaled: Any = None
    #: The column of `table` behind each column of `scaled`.
    sources: Any = None


class Model(Protocol):
    """A fitted estimate of a task's targets."""

    def predict(self, inputs: Inputs) -> np.ndarray:
        """The (n, width) class probabilities or expected costs."""


@dataclass(frozen=True)
class Task:
    """Rows whose class probabilities or, without `labels`, expected costs are to be estimated.

    Classes and actions are numbered in an order that their names do not decide, and costs are in
    units of an ordinary mistake, so that a random fit depends on neither names nor units.
    """

    inputs: Inputs
    #: Where these rows are in `inputs.given`.
    rows: np.ndarray
    categorical: list[int]
    #: With a mean of 1.
    weights: np.ndarray
    #: The (n, K) costs above each row's minimum, unweighted, and with prohibitive ones capped.
    costs: np.ndarray
    labels: np.ndarray | None
    #: The rows of each fold.
    held_out: list[np.ndarray]
    seed: int
    #: Told of each step; returns True to ask for an early stop.
    report: Callable[[str], bool]
    #: After undersampling, each class's share of all rows over its share of these.
    prior_ratios: np.ndarray | None = None
    #: For a log, the rows that each of the costs stands for: 0 if it was not measured.
    importances: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        data: TrainingSet,
        inputs: Inputs,
        categorical: list[int],
        seed: int,
        report: Callable[[str], bool],
    ) -> tuple[Task, np.ndarray]:
        """The task of estimating the costs, and the user's column of each of its actions."""
        rows = np.flatnonzero(data.weights)
        shares = data.weights[rows] / data.weights.sum()
        # Rounded, to lose the noise that a change of units leaves in the last digits.
        costs = (data.capped_costs()[:, rows] / shares).astype(np.float32).astype(np.float64)
        order = np.argsort(costs @ np.random.default_rng(0).random(len(rows)))
        if len(rows) < data.rows.n_rows:
            inputs = inputs._replace(table=inputs.table[rows])
        folds = _held_out(data, rows, None, seed)
        weights = shares * len(rows)
        task = cls(inputs, rows, categorical, weights, costs[order].T, None, folds, seed, report)
        return task, order

    def of_classes(self, data: TrainingSet) -> tuple[Task, np.ndarray]:
        """The task of estimating the labels' probabilities, and the outcome behind each class."""
        assert data.labels is not None
        outcomes, first, codes = np.unique(
            data.labels[self.rows], return_index=True, return_inverse=True
        )
        order = np.argsort(first)
        labels = np.argsort(order)[codes]
        kept = _undersampled(labels, self.costs.max(axis=1) * self.weights, self.seed)
        rows, weights = self.rows[kept], self.weights[kept] / self.weights[kept].mean()
        shares = np.bincount(labels, self.weights) / self.n_rows
        task = replace(
            self,
            inputs=self.inputs
            if kept.all()
            else Inputs(self.inputs.table[kept], self.inputs.given),
            rows=rows,
            weights=weights,
            costs=self.costs[kept],
            labels=labels[kept],
            held_out=_held_out(data, rows, labels[kept], self.seed),
            prior_ratios=shares * len(rows) / np.bincount(labels[kept], weights),
        )
        return task, outcomes[order]

    def of_log(self, log: LoggedCosts, order: np.ndarray) -> tuple[Task, float, float]:
        """The task of estimating a log's costs, and the origin and the unit that they then have."""
        table, importances = (t[self.rows][:, order] for t in (log.table, importance_table(log)))
        least = float(table[importances > 0].min())
        unit = float(table[importances > 0].mean()) - least or 1.0
        costs = np.where(importances > 0, (table - least) / unit, 0.0).astype(np.float32)
        return replace(self, costs=costs.astype(np.float64), importances=importances), least, unit

    @cached_property
    def entry_weights(self) -> np.ndarray:
        """The weights to learn the targets with: (n, 1) or, for a log, (n, K).

        A flexible model needs no importance weights, which would only add noise.
        """
        return self.weights[:, None] * (1 if self.importances is None else self.importances > 0)

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def true_weights(self) -> np.ndarray:
        """`weights` that undo any undersampling."""
        if self.prior_ratios is None:
            return self.weights
        return self.weights * self.prior_ratios[self.labels]

    @cached_property
    def targets(self) -> np.ndarray:
        """The (n, width) values whose conditional mean is wanted."""
        if self.labels is None:
            return self.costs
        return np.equal.outer(self.labels, np.arange(self.labels.max() + 1)).astype(np.float64)

    @cached_property
    def mean(self) -> np.ndarray:
        """The best constant estimate."""
        if self.importances is None:
            return self.weights @ self.targets / self.n_rows
        # A pseudo-row at the mean of all, which is 1, serves an action that was never taken.
        totals = (self.entry_weights * self.targets).sum(axis=0)
        return (totals + 1) / (self.entry_weights.sum(axis=0) + 1)

    @property
    def scored(self) -> np.ndarray:
        """The rows that get an out-of-fold estimate, fold after fold."""
        return np.concatenate([np.arange(0), *self.held_out])

    @property
    def left_out(self) -> list[np.ndarray]:
        """The rows that each model of an average leaves out.

        Four or five folds' models together do as well as a refit. Fewer get one on all rows.
        """
        return self.held_out + [np.arange(0)] * (len(self.held_out) < N_FOLDS - 1)

    def given_rows(self) -> Any:
        """These rows of X as the user gave it, if it was kept."""
        given = self.inputs.given
        return None if given is None else take_rows(indexable(given)[0], self.rows)

    def rest(self, left_out: np.ndarray) -> np.ndarray:
        """The rows outside a fold."""
        return np.delete(np.arange(self.n_rows), left_out)


def _held_out(data: TrainingSet, rows: np.ndarray, labels: Any, seed: int) -> list[np.ndarray]:
    """Positions in `rows` of as many folds as are needed. Copies of a row share a fold."""
    if len(rows) < FEWEST_ROWS:
        return []
    units = rows if data.inputs_recur else data.distinct.hashes[data.distinct.group[rows]]
    folds, share = tuning_folds(units, N_FOLDS, seed, labels), _ENOUGH_HELD_OUT / len(rows)
    if labels is not None:
        share = max(
            share, _ENOUGH_RARE_HELD_OUT / max(len(rows) - int(np.bincount(labels).max()), 1)
        )
    n_folds = min(int(np.ceil(share * N_FOLDS)), N_FOLDS)
    held_out = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    return [fold for fold in held_out if 0 < len(fold) < len(rows)]


def _undersampled(labels: np.ndarray, stakes: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the rows to keep when one class is both very common and cheap to get wrong.

    `stakes` is each row's dearest mistake times its weight. Among so many common rows, a model
    would overfit the few rare ones.
    """
    counts = np.bincount(labels)
    common, totals = counts.argmax(), np.bincount(labels, stakes)
    wanted = max(
        _KEPT_ROWS,
        _KEPT_PER_RARE_ROW * (len(labels) - counts[common]),
        _KEPT_PER_MISTAKE * totals[common] / ((totals / counts).max() or 1.0),
    )
    draws = uniform(np.arange(len(labels), dtype=np.uint64), seed)
    return (labels != common) | (draws < wanted / counts[common])
