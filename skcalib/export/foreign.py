"""Other libraries' models in a graph. Linear ones and forests stay in double precision."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from skcalib.boosting.walk import SPLIT, FlatTrees
from skcalib.data.rows import dense
from skcalib.decisions.pricing import softmax
from skcalib.estimates.defaults import DefaultClassifier, DefaultRegressor
from skcalib.estimates.sources import Classifier, Regressors
from skcalib.export.columns import Columns
from skcalib.export.converted import converted
from skcalib.export.functions import finite
from skcalib.export.graph import refusal
from skcalib.export.steps import innermost
from skcalib.export.trees import tree_sums

_AVERAGED_TREES = {
    getattr(module, name + task)
    for module, names in [
        (tree, ["DecisionTree", "ExtraTree"]),
        (ensemble, ["RandomForest", "ExtraTrees"]),
    ]
    for name in names
    for task in ("Classifier", "Regressor")
}
_LINEAR = {LogisticRegression, DefaultClassifier, LinearRegression, Ridge, DefaultRegressor}


def probabilities(
    source: Classifier, X: Columns, of_model: Callable[..., Any] | None = None
) -> Any:
    """`Classifier.predict`, in a graph."""
    known = X.constant(1) if source.model is None else (of_model or predicted)(source.model, X)
    return known @ np.eye(source.n_outcomes)[source.classes]


def regressed(source: Regressors, X: Columns) -> Any:
    """`Regressors.predict`, in a graph."""
    return np.hstack(
        [X.constant(m) if isinstance(m, float) else predicted(m, X) for m in source.models]
    )


def predicted(model: Any, X: Columns) -> Any:
    """A classifier's probabilities, or a regressor's predictions in columns."""
    model, X = innermost(model, X)
    if type(model) in _AVERAGED_TREES:
        trees = [each.tree_ for each in getattr(model, "estimators_", [model])]
        return tree_sums(
            _flat(trees), finite(X.matrix(), allow_gaps=True).astype(np.float32)
        ) / len(trees)
    if type(model) in _LINEAR:
        values = finite(X.matrix()) @ np.atleast_2d(dense(model.coef_)).T + model.intercept_
        if not is_classifier(model):
            return values
        return softmax(np.hstack([np.zeros_like(values), values]) if values.width == 1 else values)
    if is_classifier(model) and not hasattr(model, "predict_proba"):
        raise refusal(f"{type(model).__name__}, which has no predict_proba,", "Calibrate it.")
    return converted(model, X)


def _flat(trees: list[Any]) -> FlatTrees:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(each, name) for each in trees])

    sizes, is_split = [each.node_count for each in trees], joined("children_left") >= 0
    firsts = np.cumsum(sizes) - sizes
    numbers = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split))
    children = np.c_[joined("children_left"), joined("children_right")]
    splits = np.zeros(len(numbers), SPLIT)
    splits["children"] = numbers[children + np.repeat(firsts, sizes)[:, None]]
    splits["column"], splits["threshold"] = joined("feature"), joined("threshold")
    splits["gaps_right"] = joined("missing_go_to_left") == 0
    values = joined("value").reshape(len(numbers), -1)[~is_split]
    return FlatTrees(numbers[firsts], splits[is_split], values, 0 * firsts, values.shape[1])
