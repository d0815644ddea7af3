"""Other libraries' transformers and models. skl2onnx converts them, but for a few common ones.

Those it converts only in single precision, or without gaps, and decisions would then differ.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

from skcalib.boosting.walk import SPLIT, FlatTrees
from skcalib.data.rows import dense
from skcalib.decisions.pricing import softmax
from skcalib.estimates.defaults import DefaultClassifier, DefaultRegressor
from skcalib.estimates.sources import Classifier, Regressors
from skcalib.export.columns import Column, Columns, key_text
from skcalib.export.functions import take
from skcalib.export.graph import OPSET, refusal
from skcalib.export.tensor import Tensor
from skcalib.export.trees import tree_sums
from skcalib.inputs.labels import is_gap, plain
from skcalib.models.layers import layers, steps_before
from skcalib.utils.extras import require
from skcalib.utils.muting import muted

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
#: These round X to single precision before they compare it.
_ROUNDS_X = ("sklearn.tree", "sklearn.ensemble._gb", "sklearn.ensemble._weight", "xgboost")


def innermost(model: Any, X: Columns) -> tuple[Any, Columns]:
    """As `unwrap`: the estimator that decides, and X as it sees it."""
    for layer, _ in layers(model):
        for step in steps_before(layer):
            X = transformed(step, X)
    return layer, X


def transformed(step: Any, X: Columns) -> Columns:
    """A fitted transformer's output."""
    if step == "passthrough" or (type(step) is FunctionTransformer and step.func is None):
        return X
    if type(step) is FrozenEstimator:
        return transformed(step.estimator, X)
    if type(step) is Pipeline:
        last, X = innermost(step, X)
        return X if last is None else transformed(last, X)
    found = _TRANSFORMERS.get(type(step), _converted)(step, X)
    sample = None if X.sample is None else step.transform(X.sample)
    return Columns(
        (Columns.of_matrix(found) if isinstance(found, Tensor) else found).columns, sample
    )


def probabilities(
    source: Classifier, X: Columns, of_model: Callable[..., Any] | None = None
) -> Any:
    """`Classifier.predict`, in a graph."""
    if source.model is None:
        known = np.zeros_like(X.columns[0].read_as(None)) + 1
    else:
        known = (of_model or predicted)(source.model, X)
    return known @ np.eye(source.n_outcomes)[source.classes]


def regressed(source: Regressors, X: Columns) -> Any:
    """`Regressors.predict`, in a graph."""
    found = [m if isinstance(m, float) else predicted(m, X) for m in source.models]
    zeros = np.zeros_like(X.columns[0].read_as(None))
    return np.hstack([zeros + each if isinstance(each, float) else each for each in found])


def predicted(model: Any, X: Columns) -> Any:
    """A classifier's probabilities, or a regressor's predictions in columns."""
    model, X = innermost(model, X)
    if type(model) in _AVERAGED_TREES:
        trees = [each.tree_ for each in getattr(model, "estimators_", [model])]
        return tree_sums(_flat(trees), X.matrix().astype(np.float32)) / len(trees)
    if type(model) in _LINEAR:
        values = X.matrix() @ np.atleast_2d(dense(model.coef_)).T + model.intercept_
        if not is_classifier(model):
            return values
        return softmax(np.hstack([np.zeros_like(values), values]) if values.width == 1 else values)
    if is_classifier(model) and not hasattr(model, "predict_proba"):
        raise refusal(f"{type(model).__name__}, which has no predict_proba,", "Calibrate it.")
    return _converted(model, X)


def _converted(model: Any, X: Columns) -> Tensor:
    """The last output of skl2onnx's graph: in doubles if the runtime has those operators."""
    name, module = type(model).__name__, type(model).__module__
    if module.startswith("sklearn.feature_extraction"):  # The runtime splits words otherwise.
        raise refusal(name, "Export the steps after it, and send them its output.")
    values = X.matrix()
    if module.startswith(_ROUNDS_X):
        values = values.astype(np.float32)
    options = {id(model): {"zipmap": False}} if is_classifier(model) else None
    with muted():  # Its import warns of scikit-learn's own changes.
        skl2onnx = require("skl2onnx", "onnx")
    for dtype, kind in [(np.float64, "DoubleTensorType"), (np.float32, "FloatTensorType")]:
        row = np.ones((1, values.width), dtype)
        types = [("X", getattr(skl2onnx.common.data_types, kind)([None, values.width]))]
        try:
            with muted():
                converted = skl2onnx.convert_sklearn(
                    model, name, types, target_opset=OPSET, options=options
                )
            like = quiet_session(converted).run(None, {"X": row})[-1]
        except Exception as error:  # Converters and the runtime share no class of errors.
            cause = error
        else:
            output = values.graph.splice(converted, [values.astype(dtype).name])[-1]
            return Tensor(values.graph, output, like).reshape(-1, like.size).astype(np.float64)
    why = str(cause).strip().partition("\n")[0][:300]
    raise refusal(name, f"skl2onnx does not convert it: {why}") from cause


def quiet_session(model: Any) -> Any:
    """A session whose errors are raised, but not also printed."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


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


def _by_column(step: Any, X: Columns) -> Columns:
    columns: list[Column] = []
    for name, inner, key in step.transformers_:
        if inner != "drop" and (own := X.select(key)).columns:
            own = transformed(inner, own)
            if weight := (step.transformer_weights or {}).get(name):
                own = Columns.of_matrix(weight * own.matrix())
            columns += own.columns
    return Columns(columns)


def _standardised(step: Any, X: Columns) -> Any:
    centred = X.matrix() - (step.mean_ if step.with_mean else 0.0)
    return centred / step.scale_ if step.with_std else centred


def _imputed(step: Any, X: Columns) -> Columns:
    def is_missing(column: Column, fill: Any) -> Any:
        values = column.read_as("text" if isinstance(fill, str) else None)
        if values.dtype == object:
            return values.apply("Equal", values, _text(step.missing_values), like=[[True]])
        return np.isnan(values) if is_gap(step.missing_values) else values == step.missing_values

    def filled(column: Column, fill: Any) -> Any:
        gaps, values = is_missing(column, fill), column.read_as(None)
        value = _text(fill) if values.dtype == object else np.asarray(fill, values.dtype)
        return values.apply("Where", gaps, value, values)

    fills = plain(step.statistics_)
    columns = X.each(filled, fills).columns
    kept = [
        c for c, f in zip(columns, fills, strict=True) if step.keep_empty_features or not is_gap(f)
    ]
    flagged = step.indicator_.features_ if step.add_indicator else []
    flags = (is_missing(X.columns[at], fills[at]).astype(np.float64) for at in flagged)
    return Columns([*kept, *map(Column, flags)])


def _text(entry: Any) -> np.ndarray:
    return np.array(key_text(entry), object)


def _encoded(step: Any, X: Columns) -> Any:
    """An encoder as a table for each column, which is read off its own `transform`."""
    first = np.array([each[0] for each in step.categories_], object)

    def transform(at: int, entries: Any) -> np.ndarray:
        rows = np.tile(first, (len(entries), 1))
        rows[:, at] = entries
        with muted():
            return np.asarray(dense(step.transform(rows)), np.float64)

    parts: list[Tensor] = []
    start = transform(0, first[:1])
    order = np.arange(start.shape[1])
    for at, (column, known) in enumerate(zip(X.columns, step.categories_, strict=True)):
        table, has_text = transform(at, known), any(isinstance(each, str) for each in known)
        if step.get_params().get("handle_unknown") != "error":
            table = np.vstack([table, transform(at, ["\0" if has_text else -np.pi * 1e30])])
        own = np.flatnonzero(~np.isclose(table, start, 0, 0, equal_nan=True).all(axis=0))
        codes = column.codes({each: k for k, each in enumerate(known)}, len(known))
        order[own] = len(order) + sum(each.width for each in parts) + np.arange(len(own))
        error = f"{type(step).__name__} does not know this category"
        parts.append(take(table[:, own], codes[:, 0], error))
    return np.hstack([np.zeros_like(codes) + start, *parts])[:, order]


_TRANSFORMERS: dict[type, Callable[[Any, Columns], Any]] = {
    ColumnTransformer: _by_column,
    StandardScaler: _standardised,
    SimpleImputer: _imputed,
    OneHotEncoder: _encoded,
    OrdinalEncoder: _encoded,
    TargetEncoder: _encoded,
}
