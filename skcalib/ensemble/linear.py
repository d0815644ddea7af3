"""Logistic regression for classes, and ridge regression for costs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.extmath import row_norms

from skcalib.data.task import Inputs, Task
from skcalib.decisions.pricing import softmax
from skcalib.ensemble.member import Fitted, by_column, by_fold, by_measured_rows, in_threads, sample
from skcalib.utils.muting import muted
from skcalib.utils.parts import part

# A linear model gains nothing from more rows.
_MOST_ROWS = 50_000
# The logit of a class that a fold's rows lack.
_ABSENT = -10.0


@part("linear")
@dataclass
class Linear:
    """A linear function of the scaled columns."""

    coef: np.ndarray
    intercept: np.ndarray
    gives_logits: bool

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Class probabilities or costs."""
        values = inputs.scaled @ self.coef + self.intercept
        return softmax(values) if self.gives_logits else values


def fit_linear(task: Task) -> Fitted:
    """The mean of the folds' coefficients."""
    models = in_threads(lambda left_out: _fit(task, task.rest(left_out)), task.left_out)
    estimates = [
        model.predict(Inputs(None, scaled=task.inputs.scaled[rows]))
        for model, rows in zip(models, task.held_out, strict=False)
    ]
    coef = np.mean([model.coef for model in models], axis=0)
    intercept = np.mean([model.intercept for model in models], axis=0)
    importances = by_column(task, np.square(coef).sum(axis=1))
    return Fitted(
        Linear(coef, intercept, task.labels is not None), by_fold(task, estimates), importances
    )


def _fit(task: Task, rows: np.ndarray) -> Linear:
    rows = sample(task, rows, _MOST_ROWS)
    X, weights = task.inputs.scaled[rows].astype(np.float64), task.weights[rows]
    if task.labels is None:
        alpha = max(row_norms(X, squared=True).mean(), 1.0)

        def solve(among: Any, columns: Any) -> np.ndarray:
            if not len(targets := task.targets[rows][among, columns]):
                return np.r_[np.zeros((X.shape[1], 1)), [task.mean[columns]]]
            ridge = Ridge(alpha).fit(X[among], targets, weights[among])
            return np.vstack([ridge.coef_.T.reshape(X.shape[1], -1), ridge.intercept_])

        found = by_measured_rows(task, rows, solve)
        return Linear(found[:-1], found[-1], gives_logits=False)
    width, classes = task.targets.shape[1], np.unique(task.labels[rows])
    coef, intercept = np.zeros((X.shape[1], width)), np.full(width, _ABSENT)
    intercept[classes] = 0.0
    if len(classes) > 1:
        # A rough fit is enough for a blend.
        with muted(ConvergenceWarning):
            model = LogisticRegression().fit(X, task.labels[rows], weights)
        # With two classes, scikit-learn gives the logit of the second alone.
        fitted = classes[-len(model.coef_) :]
        coef[:, fitted], intercept[fitted] = model.coef_.T, model.intercept_
    return Linear(coef, intercept, gives_logits=True)
