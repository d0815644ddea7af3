"""A map from sum-zero scores to probabilities or costs, fitted on scores of unseen rows.

Such scores fix the costs only up to a factor for each row, and the hinge's not even so far.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import SplineTransformer, StandardScaler
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metaestimators import _safe_split

from skcalib.costs.labels import encode
from skcalib.costs.protocols import FittedSearch
from skcalib.data.hashing import mix, row_hashes, uniform
from skcalib.plug_in.readout import scores_of
from skcalib.plug_in.task import Task, fit_classifier, fit_regressors, fit_weighted

_N_FOLDS = 5
#: The map has few parameters, so no more folds are fitted once these many rows are held out,
_ENOUGH_ROWS = 5_000
#: and these many of each class.
_ENOUGH_OF_A_CLASS = 200
#: Enough to compare the mean and spread of two models' scores.
_ROWS_TO_ALIGN = 1_000
#: Among fewer distinct rows, repeats are fresh observations and not copies.
_FEW_DISTINCT = 30


def fit_score_map(model: Any, task: Task) -> dict[str, Any]:
    """The parts of a `Readout` that turn the scores of a fitted model into estimates."""
    rows, scores = held_out_scores(model, task)
    parts = {"score_model": model}
    if task.labels is not None:
        weights = _of_mean_one(task.weights[rows])
        classifier = make_pipeline(_features(), LogisticRegression(max_iter=2000))
        parts |= fit_classifier(classifier, scores, task.labels[rows], task.spec.outcomes, weights)
    if task.spec.is_per_example:
        table, weights = task.completed()
        regressor = make_pipeline(_features(), RidgeCV(np.logspace(-2, 3, 11)))
        parts |= fit_regressors(regressor, scores, table[rows], _of_mean_one(weights[rows]))
    return parts


def held_out_scores(model: Any, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """Some of the training rows, and their scores from clones of the model that left them out."""
    # The search has made its choice, and only that needs refitting.
    template = model.best_estimator_ if isinstance(model, FittedSearch) else model
    X, y, costs, groups = indexable(task.X, task.y, task.costs, task.groups)
    classes = np.zeros(len(task.table), np.intp) if task.labels is None else task.labels
    counts, scored, scores = np.bincount(classes), [], []
    for train, test, kept in _folds(task, classes):
        if len(test):
            given = {"costs": costs, "groups": groups}
            metadata = {n: _safe_indexing(v, train) for n, v in given.items() if v is not None}
            X_train, y_train = _safe_split(template, X, y, train)
            fitted = fit_weighted(template, X_train, y_train, task.weights[train], **metadata)
            shared = train[:: 1 + len(train) // _ROWS_TO_ALIGN]
            unseen, seen = (
                scores_of(fitted, _safe_split(template, X, y, rows, train)[0])
                for rows in (test, shared)
            )
            scores.append(_aligned(unseen, seen, scores_of(model, _safe_indexing(X, shared))))
        if len(kept):
            scores.append(scores_of(model, _safe_indexing(X, kept)))
        scored += [test, kept]
        held_out = np.bincount(classes[np.concatenate(scored)], minlength=len(counts))
        if held_out.sum() >= _ENOUGH_ROWS and held_out[counts > 0].min() >= _ENOUGH_OF_A_CLASS:
            break
    return np.concatenate(scored), np.vstack(scores)


def _aligned(scores: np.ndarray, own: np.ndarray, final: np.ndarray) -> np.ndarray:
    """A fold's scores on the scale of the final model's, from rows that both were fitted on.

    A fold's intercept falls as its held-out rows gain a class, which the map would learn.
    """
    spread, wanted = (np.sqrt(each.var(axis=0).sum()) for each in (own, final))
    return final.mean(axis=0) + (scores - own.mean(axis=0)) * (wanted / spread if spread else 0.0)


def _folds(task: Task, classes: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Rows to fit on, rows held out, and rows of the fold that their class cannot do without.

    Groups, or else copies of a row, stay together, and each class is spread over the folds.
    """
    if task.groups is None:
        units = mix(row_hashes(task.X) + classes.astype(np.uint64))
        if len(np.unique(units)) < _FEW_DISTINCT:
            units = np.arange(len(classes), dtype=np.uint64)
    else:
        units = encode(task.groups)[1].astype(np.uint64)
    distinct, first, unit = np.unique(units, return_index=True, return_inverse=True)
    rank = np.argsort(np.lexsort((uniform(distinct, 0), classes[first])))
    fold = (rank % _N_FOLDS)[unit]
    for number in range(_N_FOLDS):
        inside = fold == number
        needed = inside & ~np.isin(classes, classes[~inside & (task.weights > 0)])
        yield tuple(map(np.flatnonzero, (~inside | needed, inside & ~needed, needed)))


def _features() -> Any:
    """The scores, and smooth bends in each: the link to probabilities depends on φ."""
    return make_union(StandardScaler(), SplineTransformer(n_knots=5, degree=2))


def _of_mean_one(weights: np.ndarray) -> np.ndarray:
    return weights / weights.mean()
