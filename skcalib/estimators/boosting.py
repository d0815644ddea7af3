"""The sum-zero surrogate over boosted trees."""

from dataclasses import fields
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from skcalib.boosting.fit import fit_boosting
from skcalib.boosting.settings import TreeSettings
from skcalib.boosting.trees import Trees
from skcalib.data.training_set import TrainingSet
from skcalib.estimators.progress import Progress
from skcalib.estimators.trees import TreeClassifier
from skcalib.theory.phi import Phi
from skcalib.utils.compat import Interval, StrOptions

_COUNT = Interval(Integral, 1, None, closed="left")


class SimplexBoostingClassifier(TreeClassifier):
    """Gradient-boosted trees on the cost-weighted Lee-Lin-Wahba surrogate.

    It takes data frames with categorical columns and missing values, and needs no scaling. It
    needs the `boosting` extra.

    Parameters
    ----------
    phi : str or Phi, default="logistic"
        Any φ without a kink: "logistic", "exponential", "squared_hinge", "squared" or your own.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        As for `CostSensitiveLLWClassifier`.
    init : {"auto", "constant"}, default="auto"
        Where the surrogate's trees start. "auto" first boosts the class probabilities or, with
        per-example costs, the expected costs, and starts from the scores that are optimal for
        those. That costs less, above all with many classes, and often leaves the surrogate's trees
        nothing to add. "constant" starts from the best constant scores.
    n_estimators : int, default=500
        Most rounds of each kind; each adds one tree for each action or class.
    learning_rate : float, default=0.15
        Shrinks each tree.
    max_leaf_nodes : int, default=31
        Most leaves in a tree.
    min_samples_leaf : int, default=5
        The least curvature of the loss in a leaf, as so many average rows have it; never more than
        a tenth of all. Rows that the model is sure of count for less, and doubtful ones for more.
    l2_regularization : float, default=0.03
        Penalty on the leaf values.
    max_features : float or "auto", default="auto"
        Share of the columns that each tree sees. "auto" is half, or fewer for wide data.
    subsample : float, default=0.7
        Share of the rows that each round sees, but never fewer than 35 rows.
    extra_trees : float, default=0.5
        Share of the rounds that try one random threshold for each column, which smooths the model.
    early_stopping : bool, default=True
        Choose the number of rounds on held-out rows, and average the models grown on the folds.
    n_iter_no_change : int, default=30
        Rounds without a gain after which to stop.
    categorical_features : list of int or str, optional
        Numeric columns to treat as categories. Text and categorical dtypes always are.
    class_prior, max_cost, random_state, verbose
        As for `CostSensitiveLLWClassifier`.

    Attributes
    ----------
    classes_, outcomes_, cost_matrix_, class_prior_, calibration_bound_
        As for `CostSensitiveLLWClassifier`.
    class_boosters_, boosters_ : list of lightgbm.Booster
        The models that are averaged: of the class probabilities that the scores start from, and
        of the surrogate. Either may be empty.
    feature_importances_ : ndarray of shape (d,)
        Each column's share of the total gain of the splits.
    categories_ : list
        For each column, its categories or None.
    n_iter_ : int
        Rounds kept, of both kinds.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeClassifier._parameter_constraints,
        "init": [StrOptions({"auto", "constant"})],
        "subsample": [Interval(Real, 0, 1, closed="right")],
        "n_estimators": [_COUNT],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "max_leaf_nodes": [Interval(Integral, 2, 2**17, closed="both")],
        "min_samples_leaf": [_COUNT],
        "l2_regularization": [Interval(Real, 0, None, closed="left")],
        "max_features": [Interval(Real, 0, 1, closed="right"), StrOptions({"auto"})],
        "extra_trees": [Interval(Real, 0, 1, closed="both")],
        "early_stopping": ["boolean"],
        "n_iter_no_change": [_COUNT],
        "categorical_features": ["array-like", None],
    }

    def __init__(
        self,
        phi: str | Phi = "logistic",
        *,
        cost_matrix: Any = None,
        init: str = "auto",
        n_estimators: int = 500,
        learning_rate: float = 0.15,
        max_leaf_nodes: int = 31,
        min_samples_leaf: int = 5,
        l2_regularization: float = 0.03,
        max_features: float | str = "auto",
        subsample: float = 0.7,
        extra_trees: float = 0.5,
        early_stopping: bool = True,
        n_iter_no_change: int = 30,
        categorical_features: Any = None,
        class_prior: Any = None,
        max_cost: float | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.phi = phi
        self.cost_matrix = cost_matrix
        self.init = init
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.subsample = subsample
        self.extra_trees = extra_trees
        self.early_stopping = early_stopping
        self.n_iter_no_change = n_iter_no_change
        self.categorical_features = categorical_features
        self.class_prior = class_prior
        self.max_cost = max_cost
        self.random_state = random_state
        self.verbose = verbose

    @property
    def class_boosters_(self) -> list[Any]:
        """The LightGBM models of the class probabilities that the scores start from."""
        return self._class_trees.boosters

    @property
    def boosters_(self) -> list[Any]:
        """The LightGBM models on the surrogate."""
        return self._model.surrogate.boosters

    def _fit_scores(self, data: TrainingSet, given: Any, seed: int, progress: Progress) -> None:
        params = self.get_params(deep=False)
        settings = TreeSettings(
            **{f.name: params[f.name] for f in fields(TreeSettings) if f.name in params}
        )
        self._model, start = fit_boosting(
            self._request(data, seed, progress),
            settings,
            from_constant=self.init == "constant",
            early_stopping=bool(self.early_stopping),
        )
        if self._model.constant is not None:
            start = Trees([], 0)
        self._class_trees = start if self._model.matrix is not None else Trees([], 0)
        self.n_iter_ = start.rounds + self._model.surrogate.rounds
        gains = np.zeros(self.n_features_in_) + start.gains() + self._model.surrogate.gains()
        self.feature_importances_ = gains / (gains.sum() or 1.0)
        progress.announce(f"kept {self.n_iter_} rounds of boosting")
