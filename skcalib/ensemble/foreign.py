"""A user's own classifier or regressor as a member."""

from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator

from skcalib.data.task import Inputs, Task
from skcalib.ensemble.member import Fitted, by_fold
from skcalib.estimates.sources import Classifier, Regressors
from skcalib.inputs.containers import is_frame
from skcalib.models.fitting import fit_weighted
from skcalib.models.layers import parts
from skcalib.utils.compat import take_rows
from skcalib.utils.parts import part


@part("foreign")
@dataclass
class Foreign:
    """Fitted copies of a user's estimator."""

    source: Classifier | Regressors
    #: For a classifier, the mean targets of each of its classes.
    class_targets: np.ndarray | None
    reads_scaled: bool
    #: The median of each column that had no gap in training, and NaN for the others.
    medians: np.ndarray = field(default_factory=lambda: np.empty(0))

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Class probabilities or costs."""
        X = inputs.scaled if self.reads_scaled else self._without_new_gaps(inputs)
        estimates = self.source.predict(X)
        return estimates if self.class_targets is None else estimates @ self.class_targets

    def _without_new_gaps(self, inputs: Inputs) -> Any:
        """X as given, with medians in gaps that the estimator never met and may refuse."""
        X, table = inputs.given, inputs.table
        if not len(self.medians):
            return X
        if sparse.issparse(table):
            return type(table)(
                (np.nan_to_num(table.data), table.indices, table.indptr), table.shape
            )
        gaps = np.isnan(table) & ~np.isnan(self.medians)
        if not gaps.any():
            return X
        filled = np.where(gaps, self.medians, table)
        if not is_frame(X):
            return np.where(gaps, filled, X)
        frame = nw.from_native(X)
        for at in np.flatnonzero(gaps.any(axis=0)).tolist():
            if not frame[:, at].dtype.is_temporal():
                column = nw.new_series(
                    frame.columns[at], filled[:, at], backend=frame.implementation
                )
                frame = frame.with_columns(column)
        return frame.to_native()


def check_estimators(estimators: Any, taken: set[str]) -> dict[str, Any]:
    """The `estimators` parameter by name, or an error that says what is wrong with it."""
    named: dict[str, Any] = {}
    for pair in estimators or ():
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], str)):
            raise ValueError(f"estimators must hold (name, estimator) pairs, but holds {pair!r}.")
        name, estimator = pair
        if name in named or name in taken or "__" in name:
            raise ValueError(
                f"The name {name!r} in estimators must be unique, without '__', and none of "
                f"{sorted(taken)}."
            )
        gives_odds = any(hasattr(estimator, m) for m in ("predict_proba", "decision_function"))
        if not hasattr(estimator, "fit") or not (gives_odds or is_regressor(estimator)):
            raise ValueError(
                f"The estimator {name!r} must be a regressor, or a classifier with predict_proba "
                f"or decision_function; got {estimator!r}."
            )
        if any(isinstance(p, FrozenEstimator) and hasattr(p, "predict") for p in parts(estimator)):
            raise ValueError(
                f"The estimator {name!r} is frozen, so it cannot be judged on rows that it has not "
                "seen, nor learn the renumbered classes. Pass it unfrozen, or put it in "
                "PlugInCostClassifier."
            )
        named[name] = estimator
    return named


def fit_foreign(estimator: Any, task: Task) -> Fitted:
    """Fit on X as the user gave it or, if the estimator refuses that, on the scaled columns."""
    inputs, everyone = task.inputs._replace(given=task.given_rows()), np.arange(task.n_rows)
    task = replace(task, inputs=inputs)
    try:
        model = _fit(estimator, task, everyone, reads_scaled=False)
    except Exception as refusal:  # Libraries refuse text and gaps with errors of their own kinds.
        try:
            model = _fit(estimator, task, everyone, reads_scaled=True)
        except Exception:
            raise refusal from None
    estimates = []
    for number, rows in enumerate(task.held_out, 1):
        task.report(f"fold {number} of {len(task.held_out)}")
        fold_model = _fit(estimator, task, task.rest(rows), model.reads_scaled)
        estimates.append(fold_model.predict(_take(inputs, rows)))
    return Fitted(replace(model, medians=_medians(task)), by_fold(task, estimates))


def _fit(estimator: Any, task: Task, rows: np.ndarray, reads_scaled: bool) -> Foreign:
    inputs, targets, weights = _take(task.inputs, rows), task.targets[rows], task.weights[rows]
    X = inputs.scaled if reads_scaled else inputs.given
    weights = weights if np.ptp(weights) else np.ones(len(rows))
    if task.importances is not None:
        if not is_regressor(estimator):
            raise ValueError(
                f"A log shows no row's best action, so {type(estimator).__name__} has no classes "
                "to learn. Give the ensemble a regressor."
            )
        targets = np.where(task.importances[rows] > 0, targets, np.nan)
        return Foreign(Regressors.fit(estimator, X, targets, weights), None, reads_scaled)
    # Without labels, a row's class is its cheapest action.
    classes = targets.argmin(axis=1) if task.labels is None else task.labels[rows]
    present, classes = np.unique(classes, return_inverse=True)
    if is_regressor(estimator) and np.ptp(targets, axis=0).any():
        return Foreign(Regressors.fit(estimator, X, targets, weights), None, reads_scaled)
    model = fit_weighted(estimator, X, classes, weights) if len(present) > 1 else None
    sums = np.column_stack([np.bincount(classes, weights * column) for column in targets.T])
    source = Classifier(model, np.arange(len(present)), len(present))
    return Foreign(source, sums / np.bincount(classes, weights)[:, None], reads_scaled)


def _medians(task: Task) -> np.ndarray:
    table = task.inputs.table
    if sparse.issparse(table):
        return np.zeros(0 if np.isnan(table.data).any() else table.shape[1])
    medians = np.median(table, axis=0)
    medians[task.categorical] = np.nan
    return medians


def _take(inputs: Inputs, rows: np.ndarray) -> Inputs:
    return Inputs(None, take_rows(inputs.given, rows), inputs.scaled[rows])
