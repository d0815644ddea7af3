"""Fitting a member of the ensemble, and scoring it on rows that it did not see."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn.base import clone

from skcalib.estimators.boosting import SimplexBoostingClassifier
from skcalib.estimators.members import Task
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.estimators.progress import Progress
from skcalib.theory.table1 import Exponential
from skcalib.utils.threads import serial_blas

_TREES_FOR_A_FOLD = 60
#: Under a plug-in member's costs, as a share of the mean cost.
_COST_FLOOR = 0.03


def reads_raw_table(member: Any) -> bool:
    """Whether a member takes the table itself, in place of its scaled view."""
    return isinstance(member, SimplexBoostingClassifier)


def fit_member(
    member: Any, X: Any, task: Task, held_out: list[np.ndarray], progress: Progress
) -> list[np.ndarray]:
    """Fit on all rows, and return (n, K) scores for each fold from a fit that did not see it."""
    if reads_raw_table(member):
        member._folds = held_out
        member.fit(X, task.y, task.weights)
        del member._folds
        return member._score_folds(X, held_out)
    template = clone(member)
    _fit(member, X, task, np.arange(len(task.y)))
    if hasattr(member, "alpha_"):
        template.set_params(alpha=member.alpha_)
    elif _is_forest(member):
        template.set_params(estimator__n_estimators=_TREES_FOR_A_FOLD)
    scores = []
    for number, rows in enumerate(held_out, 1):
        progress(f"fold {number} of {len(held_out)}")
        fitted = _fit(clone(template), X, task, np.delete(np.arange(len(task.y)), rows))
        scores.append(member_scores(fitted, X[rows]))
    return scores


def _fit(member: Any, X: Any, task: Task, rows: np.ndarray) -> Any:
    # LogisticRegression alternates between numpy's and scipy's BLAS, whose threads then collide.
    with serial_blas() if isinstance(member, PlugInCostClassifier) else nullcontext():
        member.fit(X[rows], task.y[rows], task.weights[rows])
    if _is_forest(member):
        # A forest's threads add up its predictions in no fixed order.
        member.estimators_[0].n_jobs = None
    return member


def member_scores(member: Any, X: Any) -> np.ndarray:
    """Sum-zero scores. Predicted costs become the scores that would be optimal for them."""
    if isinstance(member, PlugInCostClassifier):
        costs = np.maximum(member.predict_costs(X, shifted=True), 0.0)
        return Exponential().optimal_scores(costs + _COST_FLOOR)
    return member.sum_zero_scores(X)


def _is_forest(member: Any) -> bool:
    return hasattr(getattr(member, "estimator", None), "bootstrap")
