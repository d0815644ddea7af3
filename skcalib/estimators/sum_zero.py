"""What the estimators that fit sum-zero scores share."""

from collections.abc import Callable
from copy import copy
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.spec import shift
from skcalib.data.rows import DaskRows, as_rows, is_dask
from skcalib.data.training_set import TrainingSet
from skcalib.decisions.choice import cheapest
from skcalib.estimators.base import CostSensitiveClassifier
from skcalib.estimators.progress import Progress
from skcalib.theory.bound import CalibrationBound
from skcalib.theory.phi import Phi
from skcalib.theory.table1 import TABLE_1


class SumZeroClassifier(CostSensitiveClassifier):
    """Subclasses supply `_read_X`, `_fit_scores` and `_scores`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CostSensitiveClassifier._parameter_constraints,
        "phi": [StrOptions(set(TABLE_1)), Phi],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    phi: str | Phi
    random_state: Any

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
        """The action with the highest score, among those available.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            Features.
        available : array-like of bool of shape (n, K), optional
            The actions allowed on each row, in the order of `classes_`. A data frame's columns
            are matched by name. With a Dask X, it may be a Dask array too.

        Returns
        -------
        ndarray of shape (n,)
            Elements of `classes_`. A Dask X gives a lazy Dask array.
        """
        best: Any = cheapest(-self.sum_zero_scores(X), self.classes_, available, X)
        if is_dask(best):
            return best.map_blocks(self.classes_.take, meta=self.classes_[:0])
        return self.classes_.take(best)

    def sum_zero_scores(self, X: Any) -> Any:
        """`decision_function` as an (n, K) array, also for two actions."""
        check_is_fitted(self)
        X = self._read_X(X, reset=False)
        if is_dask(X):
            # A refit replaces the attributes, so a shallow copy keeps today's model for later.
            return DaskRows(X).lazily(copy(self)._scores, len(self.classes_))
        return self._scores(X)

    def _scores(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _fit_scores(self, data: TrainingSet, seed: int, progress: Progress) -> None:
        raise NotImplementedError

    def _fit(
        self,
        X: Any,
        labels: np.ndarray | None,
        table: np.ndarray,
        weights: np.ndarray,
        hashes: Callable[[], np.ndarray],
        progress: Progress,
    ) -> None:
        data = TrainingSet.of(as_rows(X), weights, hashes(), table, labels, self.cost_matrix_)
        self.calibration_bound_ = self._calibration_bound(table)
        self._fit_scores(data, self._seed(), progress)

    def _seed(self) -> int:
        # Building a RandomState is slow next to a small fit.
        if isinstance(self.random_state, Integral):
            return int(self.random_state) % 2**30
        return int(check_random_state(self.random_state).randint(2**30))

    def _calibration_bound(self, table: np.ndarray) -> CalibrationBound:
        if self.cost_matrix_ is not None:
            return CalibrationBound(self.phi, self.cost_matrix_)
        # With benefits, a stated upper limit alone does not limit the spread within a row.
        stated = self.max_cost is not None and self.cost_range_[0] >= 0
        return CalibrationBound(
            self.phi,
            max_cost=self.max_cost if stated else shift(table).max(),
            n_actions=len(self.classes_),
            max_cost_is_observed=not stated,
        )
