"""A Pipeline's steps in a graph. skl2onnx converts all but the commonest.

Those it converts only in single precision, or without gaps, and decisions would then differ.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

from skcalib.data.rows import dense
from skcalib.export.columns import NONE_IS_NO_GAP, Column, Columns, key_text
from skcalib.export.converted import converted
from skcalib.export.functions import take
from skcalib.export.graph import refusal
from skcalib.export.tensor import Tensor
from skcalib.inputs.labels import is_gap, plain
from skcalib.models.layers import layers, steps_before
from skcalib.utils.muting import muted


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
    found = _TRANSFORMERS.get(type(step), converted)(step, X)
    sample = None if X.sample is None else step.transform(X.sample)
    return Columns(
        (Columns.of_matrix(found) if isinstance(found, Tensor) else found).columns, sample
    )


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
        if (
            column.has_none_for_gaps
            and step.missing_values is not None
            and is_gap(step.missing_values)
        ):
            raise refusal("SimpleImputer on a column whose gaps are None", NONE_IS_NO_GAP)
        if values.dtype == object:
            return values.apply("Equal", values, _text(step.missing_values), like=[[True]])
        return np.isnan(values) if is_gap(step.missing_values) else values == step.missing_values

    def filled(column: Column, fill: Any) -> Any:
        gaps, values = is_missing(column, fill), column.read_as(None)
        value = _text(fill) if values.dtype == object else np.asarray(fill, values.dtype)
        return values.apply("Where", gaps, value, values)

    fills = plain(step.statistics_)
    columns = [each._replace(is_imputed=True) for each in X.each(filled, fills).columns]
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
        table, has_text = transform(at, known), known.dtype == object and isinstance(known[0], str)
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
