"""What the boosted and ensemble estimators share: raw tables, expected costs and probabilities."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib.boosting.cost_model import CostModel, Request
from skcalib.boosting.objectives import check_boostable
from skcalib.costs.spec import is_precomputed
from skcalib.data.columns import TableReader
from skcalib.data.rows import is_dask
from skcalib.data.task import Inputs, Task
from skcalib.data.training_set import TrainingSet
from skcalib.estimators.progress import Progress
from skcalib.estimators.sum_zero import SumZeroClassifier
from skcalib.inputs.containers import is_frame
from skcalib.utils.extras import require

MAX_CLASSES = 2_000


def _has_outcomes(estimator: Any) -> bool:
    if is_precomputed(estimator.cost_matrix) or getattr(estimator, "outcomes_", ()) is None:
        raise AttributeError(
            'With cost_matrix="precomputed" or a log there are no labels, so no outcomes.'
        )
    return True


class TreeClassifier(SumZeroClassifier):
    """Subclasses supply `_fit_scores`, which sets `_model`."""

    categorical_features: Any
    categories_: list[Any]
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

    def _ranking(self, X: Any, is_masked: bool) -> np.ndarray:
        inputs = self._inputs(X)
        return self._model.ranking(inputs)

    def _inputs(self, X: Any) -> Inputs:
        check_is_fitted(self)
        X = self._as_table(X)
        return Inputs(self._read_X(X, reset=False), X)

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        if is_dask(X := self._as_table(X)):
            raise ValueError(
                "Trees need X in memory. Pass X.compute(), or use CostSensitiveLLWClassifier."
            )
        has_categories = self.categorical_features is not None if reset else any(self.categories_)
        if is_frame(X):
            if 0 in X.shape:
                raise ValueError(
                    f"X needs at least one row and one column, but has shape {X.shape}."
                )
            # Confirming the names takes scikit-learn as long as the model takes to decide a row.
            names = getattr(self, "feature_names_in_", ())
            if reset or not np.array_equal(nw.from_native(X).columns, names):
                validate_data(self, X, reset=reset, skip_check_array=True)
        elif has_categories:
            X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        else:
            options = {"ensure_all_finite": "allow-nan", "dtype": [np.float64, np.float32]}
            X = validate_data(self, X, reset=reset, accept_sparse="csr", **options)
        if reset:
            self._reader = TableReader.fit(X, self.categorical_features)
            columns: Any = self._reader.columns or [None] * X.shape[1]
            self.categories_ = [each and (each.categories or None) for each in columns]
        return self._reader.read_finite(X)

    def _request(
        self, data: TrainingSet, seed: int, progress: Progress, given: Any = None
    ) -> Request:
        require("lightgbm", "boosting")
        require("numba", "boosting")
        n_outcomes = 0 if self.outcomes_ is None else len(self.outcomes_)
        if (width := max(len(self.classes_), n_outcomes)) > MAX_CLASSES:
            raise ValueError(
                f"Each round grows a tree for each of the {width:,} classes or actions; the limit "
                f"is {MAX_CLASSES:,}. Check that y holds classes, not quantities or identifiers. "
                "For so many, use PlugInCostClassifier."
            )
        loss = self.calibration_bound_.loss
        check_boostable(loss)
        inputs = Inputs(data.rows.X, given)
        task, order = Task.of(data, inputs, self._reader.categorical, seed, progress)
        return Request(data, task, order, loss, n_outcomes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
