"""The sum-zero surrogate over boosted trees."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from skcalib.estimators.progress import Progress
from skcalib.estimators.tabular import TabularClassifier
from skcalib.extras import require
from skcalib.solvers.boosting import BoostingProblem, check_boostable, tree_scores
from skcalib.theory.phi import Phi
from skcalib.tuning.folds import canonical_costs, held_out_folds
from skcalib.tuning.rounds import boost_with_early_stopping
from skcalib.tuning.training_set import TrainingSet

_COUNT = Interval(Integral, 1, None, closed="left")


class SimplexBoostingClassifier(TabularClassifier):
    """Gradient-boosted trees on the cost-weighted Lee-Lin-Wahba surrogate.

    It takes data frames with categorical columns and missing values, and needs no scaling. It
    needs LightGBM, which the `boosting` extra installs.

    Parameters
    ----------
    phi : str or Phi, default="logistic"
        Any φ without a kink: "logistic", "exponential", "squared_hinge", "squared" or your own.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        As for `CostSensitiveLLWClassifier`.
    n_estimators : int, default=500
        Most rounds; each adds one tree for each action.
    learning_rate : float, default=0.1
        Shrinks each tree.
    max_leaf_nodes : int, default=31
        Most leaves in a tree.
    min_samples_leaf : int, default=10
        Fewest rows in a leaf, but never more than a tenth of all rows.
    l2_regularization : float, default=0.3
        Penalty on the leaf values.
    max_features : float or "auto", default="auto"
        Share of the columns that each tree sees. "auto" is half, or fewer for wide data.
    extra_trees : bool, default=False
        Try one random threshold for each column, which smooths the model.
    early_stopping : bool, default=True
        Choose the number of rounds by held-out cost, and average the models grown on the folds.
    n_iter_no_change : int, default=50
        Rounds without a gain after which to stop.
    categorical_features : list of int or str, optional
        Numeric columns to treat as categories. Text and categorical dtypes always are.
    max_cost, random_state, verbose
        As for `CostSensitiveLLWClassifier`.

    Attributes
    ----------
    classes_, outcomes_, cost_matrix_, calibration_bound_
        As for `CostSensitiveLLWClassifier`.
    boosters_ : list of lightgbm.Booster
        The models that are averaged.
    feature_importances_ : ndarray of shape (d,)
        Each column's share of the total gain of the splits.
    categories_ : list
        For each column, its categories or None.
    n_iter_ : int
        Rounds kept.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TabularClassifier._parameter_constraints,
        "n_estimators": [_COUNT],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "max_leaf_nodes": [Interval(Integral, 2, 2**17, closed="both")],
        "min_samples_leaf": [_COUNT],
        "l2_regularization": [Interval(Real, 0, None, closed="left")],
        "max_features": [Interval(Real, 0, 1, closed="right"), StrOptions({"auto"})],
        "extra_trees": ["boolean"],
        "early_stopping": ["boolean"],
        "n_iter_no_change": [_COUNT],
        "categorical_features": ["array-like", None],
    }

    #: An ensemble sets the folds, to share them among its members.
    _folds: list[np.ndarray] | None = None

    def __init__(
        self,
        phi: str | Phi = "logistic",
        *,
        cost_matrix: Any = None,
        n_estimators: int = 500,
        learning_rate: float = 0.1,
        max_leaf_nodes: int = 31,
        min_samples_leaf: int = 10,
        l2_regularization: float = 0.3,
        max_features: float | str = "auto",
        extra_trees: bool = False,
        early_stopping: bool = True,
        n_iter_no_change: int = 50,
        categorical_features: Any = None,
        max_cost: float | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.phi = phi
        self.cost_matrix = cost_matrix
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.extra_trees = extra_trees
        self.early_stopping = early_stopping
        self.n_iter_no_change = n_iter_no_change
        self.categorical_features = categorical_features
        self.max_cost = max_cost
        self.random_state = random_state
        self.verbose = verbose

    def _fit_scores(self, data: TrainingSet, seed: int, progress: Progress) -> None:
        held_out = (self._folds or held_out_folds(data, seed)) if self.early_stopping else []
        require("lightgbm", "boosting")
        loss = self.calibration_bound_.loss
        check_boostable(loss)
        costs, order = canonical_costs(data)
        baseline = loss.optimal_scores(costs.mean(axis=1)[None] + 1e-3)[0]
        self._columns, self._baseline = np.argsort(order), baseline
        self.boosters_: list[Any] = []
        self.n_iter_ = 0
        if data.free_action is None:
            params = self._lightgbm_params(data, seed)
            categorical = self._categorical_columns()
            problem = BoostingProblem(data.rows.X, costs, loss, baseline, categorical, params)
            self.boosters_, self.n_iter_ = boost_with_early_stopping(
                problem, held_out, self.n_estimators, self.n_iter_no_change, progress
            )
        gains = np.zeros(self.n_features_in_) + sum(
            b.feature_importance("gain") for b in self.boosters_
        )
        self.feature_importances_ = gains / (gains.sum() or 1.0)
        progress.announce(f"kept {self.n_iter_} rounds of boosting")

    def _score_folds(self, X: Any, held_out: list[np.ndarray]) -> list[np.ndarray]:
        """Scores of the training rows in each fold, from the model that left it out."""
        X = self._read_X(X, reset=False)
        return [self._scores(X[rows], self.boosters_[f : f + 1]) for f, rows in enumerate(held_out)]

    def _lightgbm_params(self, data: TrainingSet, seed: int) -> dict[str, Any]:
        n_rows = np.count_nonzero(data.weights)
        wide_share = 7 / np.sqrt(data.rows.n_columns)
        # With few columns, hiding half of them from a tree would hide their interactions too.
        share = 1.0 if data.rows.n_columns < 8 else min(0.5, wide_share)
        return {
            "learning_rate": self.learning_rate,
            "num_leaves": self.max_leaf_nodes,
            "min_data_in_leaf": max(min(self.min_samples_leaf, n_rows // 10), 1),
            "lambda_l2": self.l2_regularization,
            "feature_fraction": share if self.max_features == "auto" else self.max_features,
            "extra_trees": bool(self.extra_trees),
            "max_bin": 63 if n_rows < 2_000 else 255,
            "min_data_in_bin": 1,
            "min_data_per_group": 10,
            "min_sum_hessian_in_leaf": 1e-5,
            "max_delta_step": 4.0,
            "force_row_wise" if data.rows.is_sparse else "force_col_wise": True,
            "seed": seed,
        }

    def _scores(self, X: Any, boosters: list[Any] | None = None) -> np.ndarray:
        boosters = self.boosters_ if boosters is None else boosters
        scores = np.tile(self._baseline, (X.shape[0], 1))
        for booster in boosters:
            scores += tree_scores(booster, X) / len(boosters)
        return scores[:, self._columns]
