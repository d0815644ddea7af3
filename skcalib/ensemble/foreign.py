"""A user's own classifier or regressor as a member."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import is_regressor
from sklearn.utils import _safe_indexing, get_tags

from skcalib.costs.fitting import fit_clone
from skcalib.data.task import Inputs, Task
from skcalib.ensemble.member import Fitted, by_fold


@dataclass
class Foreign:
    """Fitted copies of a user's estimator. It is part of the stored format."""

    #: One, or one for each target if a regressor has a single output.
    estimators: list[Any]
    #: For a classifier, the mean targets of each of its classes.
    class_targets: np.ndarray | None
    reads_scaled: bool

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Class probabilities or costs."""
        X = inputs.scaled if self.reads_scaled else inputs.given
        if self.class_targets is None:
            return np.column_stack([each.predict(X) for each in self.estimators]).astype(float)
        return _probabilities(self.estimators[0], X) @ self.class_targets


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
        rest = task.rest(rows)
        if np.ptp(task.targets[rest], axis=0).any():
            fold_model = _fit(estimator, task, rest, model.reads_scaled)
            estimates.append(fold_model.predict(_take(inputs, rows)))
        else:
            estimates.append(np.tile(task.targets[rest[0]], (len(rows), 1)))
    return Fitted(model, by_fold(task, estimates))


def _fit(estimator: Any, task: Task, rows: np.ndarray, reads_scaled: bool) -> Foreign:
    inputs, targets, weights = _take(task.inputs, rows), task.targets[rows], task.weights[rows]
    X = inputs.scaled if reads_scaled else inputs.given

    def fitted(y: np.ndarray) -> Any:
        return fit_clone(estimator, X, y, sample_weight=weights if np.ptp(weights) else None)

    if not hasattr(estimator, "predict_proba") and is_regressor(estimator):
        columns = [targets] if get_tags(estimator).target_tags.multi_output else targets.T
        return Foreign([fitted(column) for column in columns], None, reads_scaled)
    # Without labels, a row's class is its cheapest action.
    classes = targets.argmin(axis=1) if task.labels is None else task.labels[rows]
    classes = np.unique(classes, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(classes, weights * column) for column in targets.T])
    return Foreign([fitted(classes)], sums / np.bincount(classes, weights)[:, None], reads_scaled)


def _take(inputs: Inputs, rows: np.ndarray) -> Inputs:
    return Inputs(None, _safe_indexing(inputs.given, rows), inputs.scaled[rows])


def _probabilities(classifier: Any, X: Any) -> np.ndarray:
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    # The blend rescales these as it does any logits.
    scores = classifier.decision_function(X)
    return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, axis=1)
