"""What the boosted and ensemble estimators share: expected costs and class probabilities."""

from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcalib.boosting.cost_model import CostModel, Request
from skcalib.boosting.objectives import check_boostable
from skcalib.costs.spec import is_precomputed
from skcalib.data.task import Inputs, Task
from skcalib.data.training_set import TrainingSet
from skcalib.estimators.progress import Progress
from skcalib.estimators.tabular import TabularClassifier
from skcalib.utils.extras import require


def _has_outcomes(estimator: Any) -> bool:
    if is_precomputed(estimator.cost_matrix):
        raise AttributeError(
            'With cost_matrix="precomputed" there are no labels, so no outcomes to predict.'
        )
    return True


class TreeClassifier(TabularClassifier):
    """Subclasses supply `_fit_scores`, which sets `_model`."""

    _model: CostModel

    def predict_costs(self, X: Any, *, shifted: bool = False) -> np.ndarray:
        """The estimated cost of each action, in the units of the costs given.

        Its argmin is exactly `predict`, also among any subset of the actions.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n, d)
            Features.
        shifted : bool, default=False
            Whether to count each cost above the least cost of its (realised) row.

        Returns
        -------
        ndarray of shape (n, K)
            Expected costs, in the order of `classes_`.
        """
        inputs = self._inputs(X)
        return self._model.expected_costs(inputs, shifted)

    @available_if(_has_outcomes)
    def predict_outcomes(self, X: Any) -> np.ndarray:
        """The estimated probability of each class, when `y` held labels.

        They hold for `class_prior`, if one was given. A class that training never saw gets 0.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n, d)
            Features.

        Returns
        -------
        ndarray of shape (n, len(outcomes_))
            Probabilities, in the order of `outcomes_`.
        """
        inputs = self._inputs(X)
        return self._model.outcomes(inputs)

    def sum_zero_scores(self, X: Any) -> np.ndarray:
        """`decision_function` as an (n, K) array, also for two actions."""
        inputs = self._inputs(X)
        return self._model.scores(inputs)

    def _inputs(self, X: Any) -> Inputs:
        check_is_fitted(self)
        return Inputs(self._read_X(X, reset=False), X)

    def _request(
        self, data: TrainingSet, seed: int, progress: Progress, given: Any = None
    ) -> Request:
        require("lightgbm", "boosting")
        loss = self.calibration_bound_.loss
        check_boostable(loss)
        inputs = Inputs(data.rows.X, given)
        task, order = Task.of(data, inputs, self._categorical_columns(), seed, progress)
        return Request(
            data, task, order, loss, 0 if self.outcomes_ is None else len(self.outcomes_)
        )
