"""What the estimators that fit sum-zero scores share."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np

from skcalib.costs.formula import refuse_formula
from skcalib.costs.table import shift
from skcalib.data.columns import FREE_TEXT
from skcalib.data.examples import Examples
from skcalib.data.fingerprint import Fingerprint
from skcalib.data.hashing import row_hashes
from skcalib.data.rows import as_rows
from skcalib.data.splitting import seed_of
from skcalib.data.training_set import TrainingSet
from skcalib.decisions.pricing import cheapest
from skcalib.estimators.base import CostSensitiveClassifier, atomic, refuse_unrouted
from skcalib.estimators.progress import Progress, reporting
from skcalib.inputs.containers import refuse_unreadable
from skcalib.theory.bound import CalibrationBound
from skcalib.theory.phi import Phi
from skcalib.theory.table1 import TABLE_1
from skcalib.utils.compat import StrOptions


class SumZeroClassifier(CostSensitiveClassifier):
    """Subclasses supply `_read_X`, `_fit_scores` and `sum_zero_scores`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CostSensitiveClassifier._parameter_constraints,
        "phi": [StrOptions(set(TABLE_1)), Phi],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    phi: str | Phi
    random_state: Any

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            Features.
        y : array-like of shape (n,) or (n, K), or LoggedCosts
            Labels, a log or, with ``cost_matrix="precomputed"``, each action's cost on each row.
        sample_weight : array-like of shape (n,), optional
            Row weights.
        costs : array-like of shape (n, K), optional
            Per-example costs beside labels. They need metadata routing. Here and in `y`, NaN is a
            cost that was not measured, and infinity an action that the row does not allow.

        Returns
        -------
        self
            The fitted estimator.
        """
        refuse_unrouted(costs)
        refuse_formula(self.cost_matrix, type(self).__name__)
        with reporting(self, X, y, sample_weight=sample_weight, costs=costs) as progress:
            X = self._as_table(X)
            features = self._read_X(X, reset=True)
            examples = Examples.of(self.cost_matrix, self.class_prior, X, y, sample_weight, costs)
            self._adopt(examples)
            seed, hashes, log = seed_of(self.random_state), row_hashes(features), examples.log
            if log is None:
                table, weights = examples.completed()
            else:
                table, weights = self._table_from_log(examples, seed), examples.weights
            data = TrainingSet.of(
                as_rows(features), weights, hashes, table, examples.labels, self.cost_matrix_, log
            )
            self.calibration_bound_ = self._calibration_bound(table, log is not None)
            self._fit_scores(data, X, seed, progress)
            self.training_fingerprint_ = Fingerprint.of(features, examples.y, examples.spec, hashes)
        return self

    def decision_function(self, X: Any) -> Any:
        """Scores that sum to zero on each row; the highest is the chosen action.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            Features.

        Returns
        -------
        ndarray of shape (n, K), or (n,) for two actions
            With two actions, the score of ``classes_[1]``. A Dask X gives a lazy Dask array.
        """
        scores = self.sum_zero_scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any, available: Any = None) -> Any:
        """The action with the highest score or, if that is not available, the next cheapest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            Features.
        available : array-like of bool of shape (n, K), optional
            The actions allowed on each row, in the order of `classes_`. A data frame's columns
            are matched by name, and True allows all. A model that was fitted on infinite costs
            needs it.

        Returns
        -------
        ndarray of shape (n,)
            Elements of `classes_`. A Dask X gives a lazy Dask array.
        """
        return cheapest(self._ranking(X, available is not None), self.cost_spec(), available, X)

    def sum_zero_scores(self, X: Any) -> Any:
        """`decision_function` as an (n, K) array, also for two actions."""
        raise NotImplementedError

    def _ranking(self, X: Any, is_masked: bool) -> Any:
        """Numbers that order each row's actions, the best lowest."""
        return -self.sum_zero_scores(X)

    def _as_table(self, X: Any) -> Any:
        """X, with a list of dicts as a data frame."""
        refuse_unreadable(X)
        is_flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
        first = next(iter(X), None) if is_flat else None
        if isinstance(first, str):
            raise ValueError(FREE_TEXT)
        if not isinstance(first, Mapping):
            return X
        return import_module("pandas").DataFrame(
            list(X), columns=getattr(self, "feature_names_in_", None)
        )

    def _fit_scores(self, data: TrainingSet, given: Any, seed: int, progress: Progress) -> None:
        raise NotImplementedError

    def _table_from_log(self, examples: Examples, seed: int) -> np.ndarray:
        """A table without holes. The trees learn from the log itself, so any will do for them."""
        return examples.with_action_means()

    def _calibration_bound(self, table: np.ndarray, is_estimated: bool) -> CalibrationBound:
        if self.cost_matrix_ is not None:
            return CalibrationBound(self.phi, self.cost_matrix_)
        # With benefits, a stated upper limit alone does not limit the spread within a row.
        stated = self.max_cost is not None and self.cost_range_[0] >= 0 and not is_estimated
        return CalibrationBound(
            self.phi,
            max_cost=self.max_cost if stated else shift(table).max(),
            n_actions=len(self.classes_),
            max_cost_is_observed=not stated,
        )
