"""The sum-zero surrogate over boosted trees."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from skcalib.boosting.growth import Trees
from skcalib.boosting.objectives import (
    COST_FLOOR,
    LogLoss,
    Surrogate,
    centred,
    check_boostable,
    expected_costs,
)
from skcalib.boosting.stopping import EarlyStopping
from skcalib.data.classes import find_classes
from skcalib.data.folds import canonical_costs, held_out_folds, unweighted
from skcalib.data.training_set import TrainingSet
from skcalib.estimators.progress import Progress
from skcalib.estimators.tabular import TabularClassifier
from skcalib.theory.phi import Phi
from skcalib.utils.extras import require

_COUNT = Interval(Integral, 1, None, closed="left")
_PATIENCE_AFTER_A_START = 10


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
    init : {"auto", "constant"}, default="auto"
        Where the surrogate's trees start. When the costs have classes (at most twice as many
        distinct rows as actions), "auto" first boosts their probabilities and starts from the
        scores that are optimal for those. That costs less, above all with many classes, and often
        leaves the surrogate's trees nothing to add. Otherwise the start is the best constant.
    n_estimators : int, default=500
        Most rounds of each kind; each adds one tree for each action or class.
    learning_rate : float, default=0.15
        Shrinks each tree.
    max_leaf_nodes : int, default=31
        Most leaves in a tree.
    min_samples_leaf : int, default=5
        Fewest rows in a leaf, but never more than a tenth of all rows.
    l2_regularization : float, default=0.03
        Penalty on the leaf values.
    max_features : float or "auto", default="auto"
        Share of the columns that each tree sees. "auto" is half, or fewer for wide data.
    subsample : float, default=0.7
        Share of the rows that each round sees, from 50 rows.
    extra_trees : float, default=0.5
        Share of the rounds that try one random threshold for each column, which smooths the model.
    early_stopping : bool, default=True
        Choose the number of rounds by held-out cost, and average the models grown on the folds.
    n_iter_no_change : int, default=30
        Rounds without a gain after which to stop.
    categorical_features : list of int or str, optional
        Numeric columns to treat as categories. Text and categorical dtypes always are.
    max_cost, random_state, verbose
        As for `CostSensitiveLLWClassifier`.

    Attributes
    ----------
    classes_, outcomes_, cost_matrix_, calibration_bound_
        As for `CostSensitiveLLWClassifier`.
    class_boosters_, boosters_ : list of lightgbm.Booster
        The models that are averaged: of the start, and of the surrogate. Either may be empty.
    feature_importances_ : ndarray of shape (d,)
        Each column's share of the total gain of the splits.
    categories_ : list
        For each column, its categories or None.
    n_iter_ : int
        Rounds kept, of both kinds.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TabularClassifier._parameter_constraints,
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

    #: An ensemble sets the folds, to share them among its members.
    _folds: list[np.ndarray] | None = None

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

    def _fit_scores(self, data: TrainingSet, seed: int, progress: Progress) -> None:
        held_out = (self._folds or held_out_folds(data, seed)) if self.early_stopping else []
        require("lightgbm", "boosting")
        loss = self.calibration_bound_.loss
        check_boostable(loss)
        costs, order = canonical_costs(data)
        self._columns = np.argsort(order)
        self._baseline = loss.optimal_scores(costs.mean(axis=1)[None] + COST_FLOOR)[0]
        self.class_boosters_: list[Any] = []
        self.boosters_: list[Any] = []
        self.n_iter_ = 0
        if data.free_action is None:
            used, params = np.flatnonzero(costs.any(axis=0)), self._lightgbm_params(data, seed)
            trees = Trees(data.rows.X, used, self._categorical_columns(), params, self.extra_trees)
            left_out = [*held_out, np.arange(0)]
            log_loss = self._log_loss(data, order, used) if self.init == "auto" else None
            self._grow(EarlyStopping(trees, costs, left_out, self.n_estimators, progress), log_loss)
        gains = np.zeros(self.n_features_in_) + sum(
            b.feature_importance("gain") for b in self.class_boosters_ + self.boosters_
        )
        self.feature_importances_ = gains / (gains.sum() or 1.0)
        progress.announce(f"kept {self.n_iter_} rounds of boosting")

    def _grow(self, stopping: EarlyStopping, log_loss: LogLoss | None) -> None:
        costs, n_models = stopping.costs.T, len(stopping.left_out)
        starts = [np.broadcast_to(self._baseline, costs.shape)] * n_models
        patience, fewest = self.n_iter_no_change, 1
        if log_loss is not None:
            self._class_costs, self._log_prior = log_loss.class_costs, log_loss.log_prior
            grown = stopping.grow([log_loss] * n_models, patience, fewest)
            self.class_boosters_, self.n_iter_ = grown.boosters, grown.rounds
            starts = [self._start(sums) for sums in grown.sums]
            patience, fewest = min(patience, _PATIENCE_AFTER_A_START), 0
        loss = self.calibration_bound_.loss
        grown = stopping.grow([Surrogate(costs, loss, start) for start in starts], patience, fewest)
        self.boosters_ = grown.boosters
        self.n_iter_ += grown.rounds

    def _log_loss(self, data: TrainingSet, order: np.ndarray, used: np.ndarray) -> LogLoss | None:
        """The loss of class probabilities, when the costs have about as many classes as actions."""
        table, shares = unweighted(data, order, used)
        if (classes := find_classes(table, 2 * len(order))) is None:
            return None
        labels, weights = np.zeros(data.rows.n_rows, dtype=np.intp), np.zeros(data.rows.n_rows)
        labels[used], weights[used] = classes.labels, shares
        return LogLoss(labels, weights, classes.costs, np.log(np.bincount(labels, weights)))

    def _score_folds(self, X: Any, held_out: list[np.ndarray]) -> list[np.ndarray]:
        """Scores of the training rows in each fold, from the model that left it out."""
        X = self._read_X(X, reset=False)
        return [self._scores(X[rows], slice(f, f + 1)) for f, rows in enumerate(held_out)]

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
            "bagging_fraction": self.subsample,
            "bagging_freq": int(n_rows >= 50),
            "max_bin": 63 if n_rows < 2_000 else 255,
            "min_data_in_bin": 1,
            "min_data_per_group": 10,
            "min_sum_hessian_in_leaf": 1e-3,
            "max_delta_step": 2.0,
            "force_row_wise" if data.rows.is_sparse else "force_col_wise": True,
            "seed": seed,
        }

    def _start(self, class_sums: np.ndarray) -> np.ndarray:
        """The scores that are optimal for the class trees' probabilities."""
        costs = expected_costs(class_sums + self._log_prior, self._class_costs)
        return self.calibration_bound_.loss.optimal_scores(costs)

    def _scores(self, X: Any, models: slice = slice(None)) -> np.ndarray:
        def mean_sums(boosters: list[Any]) -> Any:
            return sum(booster.predict(X, raw_score=True) for booster in boosters) / len(boosters)

        if self.class_boosters_:
            scores = self._start(mean_sums(self.class_boosters_[models]))
        else:
            scores = np.tile(self._baseline, (X.shape[0], 1))
        if self.boosters_:
            scores += centred(mean_sums(self.boosters_[models]))
        return scores[:, self._columns]
