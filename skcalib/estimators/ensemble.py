"""A blend of kernel and tree scores that needs no tuning."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcalib.boosting.objectives import check_boostable
from skcalib.data.folds import canonical_costs, held_out_folds, unweighted
from skcalib.data.rows import dense
from skcalib.data.training_set import TrainingSet
from skcalib.decisions.smoothed_cost import typical_size
from skcalib.ensemble.blend import best_scale, blend_weights
from skcalib.ensemble.scaling import apply_scaling, fit_scaling
from skcalib.estimators.members import Task, templates
from skcalib.estimators.out_of_fold import fit_member, member_scores, reads_raw_table
from skcalib.estimators.progress import Progress
from skcalib.estimators.tabular import TabularClassifier
from skcalib.theory.phi import Phi
from skcalib.utils.extras import require

_WIDEST_DENSIFIED = 300
_NEGLIGIBLE_WEIGHT = 0.01


class SimplexEnsembleClassifier(TabularClassifier):
    """The choice for tables: a convex blend of sum-zero scores, with weights chosen out of fold.

    It takes a raw data frame (numbers in any units, text, categories, times, missing values) or
    a sparse matrix, and needs no tuning. Its members are boosted trees and kernel machines on the
    surrogate, and plug-in models whose predicted costs are turned into scores. It needs LightGBM,
    which the `boosting` extra installs.

    Parameters
    ----------
    phi : str or Phi, default="logistic"
        The loss of the main boosted member, which also sets the scale of the blended scores and
        `calibration_bound_`. It must have no kink.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        As for `CostSensitiveLLWClassifier`.
    categorical_features : list of int or str, optional
        Numeric columns to treat as categories. Text and categorical dtypes always are.
    max_cost, random_state, verbose
        As for `CostSensitiveLLWClassifier`.

    Attributes
    ----------
    classes_, outcomes_, cost_matrix_, calibration_bound_
        As for `CostSensitiveLLWClassifier`.
    weights_ : dict of str to float
        Each member's weight in the blend of scores of equal size. They sum to 1.
    member_costs_ : dict of str to float
        Each member's out-of-fold cost above each row's minimum, in the user's units: an estimate.
    members_ : dict of str to estimator
        The members of non-zero weight. They see encoded columns and renumbered actions.
    categories_ : list
        For each column, its categories or None.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TabularClassifier._parameter_constraints,
        "categorical_features": ["array-like", None],
    }

    def __init__(
        self,
        phi: str | Phi = "logistic",
        *,
        cost_matrix: Any = None,
        categorical_features: Any = None,
        class_prior: Any = None,
        max_cost: float | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.phi = phi
        self.cost_matrix = cost_matrix
        self.categorical_features = categorical_features
        self.class_prior = class_prior
        self.max_cost = max_cost
        self.random_state = random_state
        self.verbose = verbose

    def _fit_scores(self, data: TrainingSet, seed: int, progress: Progress) -> None:
        require("lightgbm", "boosting")
        check_boostable(self.calibration_bound_.loss)
        costs, order = canonical_costs(data)
        self._columns = np.argsort(order)
        used = np.flatnonzero(data.weights)
        held_out = [np.searchsorted(used, rows) for rows in held_out_folds(data, seed)]
        table, weights = unweighted(data, order, used)
        costs, X = costs[:, used], self._densified(data.rows.X[used])
        task = Task.of(table, weights, held_out)
        self._scaling = fit_scaling(X, self.categories_)
        view = apply_scaling(X, self._scaling)
        members = templates(task, view, self.phi, self._categorical_columns(), seed)
        if data.free_action is not None:
            members = {"boosting": members["boosting"]}
        rows = np.concatenate(held_out) if held_out else np.arange(len(used))
        scores = []
        for name, member in members.items():
            progress.announce(f"fitting {name}")
            seen = X if reads_raw_table(member) else view
            with warnings.catch_warnings():
                # Members stop early by design, and a fold may lack what the whole set has.
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The action")
                by_fold = fit_member(member, seen, task, held_out, progress)
            scores.append(np.vstack(by_fold or [member_scores(member, seen)]).T)
        self._blend(members, np.array(scores), costs[:, rows], is_held_out=bool(held_out))
        paid = [costs[each.argmax(axis=0), rows].sum() / weights[rows].sum() for each in scores]
        self.member_costs_ = {
            n: float(c * data.cost_unit) for n, c in zip(members, paid, strict=True)
        }
        progress.announce("weights: " + ", ".join(f"{n} {w:.2f}" for n, w in self.weights_.items()))

    def _blend(
        self, members: dict[str, Any], scores: np.ndarray, costs: np.ndarray, is_held_out: bool
    ) -> None:
        sizes = np.array([typical_size(each, costs) or 1.0 for each in scores])
        scores = scores / sizes[:, None, None]
        weights = blend_weights(scores, costs) if is_held_out else np.ones(len(scores))
        weights[weights < _NEGLIGIBLE_WEIGHT] = 0.0
        weights /= weights.sum()
        scale = best_scale(np.tensordot(weights, scores, 1), costs, self.calibration_bound_.loss)
        self.weights_ = dict(zip(members, weights.tolist(), strict=True))
        self.members_ = {name: member for name, member in members.items() if self.weights_[name]}
        self._factors = dict(zip(members, (scale * weights / sizes).tolist(), strict=True))

    def _densified(self, X: Any) -> Any:
        return dense(X) if X.shape[1] <= _WIDEST_DENSIFIED else X

    def _scores(self, X: Any) -> np.ndarray:
        X = X if "rarity" in self._scaling else dense(X)
        view = apply_scaling(X, self._scaling)
        blended = sum(
            self._factors[name] * member_scores(member, X if reads_raw_table(member) else view)
            for name, member in self.members_.items()
        )
        return np.asarray(blended)[:, self._columns]
