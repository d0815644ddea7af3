"""A step or a model through skl2onnx, whose graph is first compared with it on made-up rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnxruntime
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from skcalib.data.rows import dense
from skcalib.export.columns import Columns
from skcalib.export.functions import finite
from skcalib.export.graph import OPSET, refusal
from skcalib.export.tensor import Tensor
from skcalib.utils.extras import require
from skcalib.utils.muting import muted

#: These round X to single precision before they compare it.
_ROUNDS_X = ("sklearn.tree", "sklearn.ensemble._gb", "sklearn.ensemble._weight", "xgboost")
#: Made-up rows may lie on a threshold, so a few may differ. Others may differ by rounding.
_TRIED_ROWS, _MOST_DIFFERING, _ROUNDING = 200, 0.03, 1e-3


def converted(model: Any, X: Columns) -> Tensor:
    """The last output of skl2onnx's graph: in doubles if the runtime has those operators."""
    name, module = type(model).__name__, type(model).__module__
    _refuse_known_faults(model)
    values = X.matrix()
    options = {id(model): {"zipmap": False}} if is_classifier(model) else None
    with muted():  # Its import warns of scikit-learn's own changes.
        skl2onnx = require("skl2onnx", "onnx")
    for dtype, kind in [(np.float64, "DoubleTensorType"), (np.float32, "FloatTensorType")]:
        types = [("X", getattr(skl2onnx.common.data_types, kind)([None, values.width]))]
        try:
            with muted():
                graph = skl2onnx.convert_sklearn(
                    model, name, types, target_opset=OPSET, options=options
                )
            session = quiet_session(graph)
            like = session.run(None, {"X": np.ones((1, values.width), dtype)})[-1]
        except Exception as error:  # Converters and the runtime share no class of errors.
            cause = error
            continue
        values = finite(values, allow_gaps=_takes_gaps(model, session, values.width, dtype))
        values = values.astype(np.float32 if module.startswith(_ROUNDS_X) else dtype).astype(dtype)
        output = Tensor(values.graph, values.graph.splice(graph, [values.name])[-1], like)
        return output.reshape(-1, like.size).astype(np.float64)
    why = str(cause).strip().partition("\n")[0][:300]
    raise refusal(name, f"skl2onnx does not convert it: {why}") from cause


def quiet_session(model: Any) -> Any:
    """A session whose errors are raised, but not also printed."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _takes_gaps(model: Any, session: Any, width: int, dtype: type) -> bool:
    """Whether the model takes NaN. Raises if the graph differs from it, with gaps or without."""
    rng, shape = np.random.default_rng(0), (_TRIED_ROWS, width)
    rows = rng.lognormal(size=shape).astype(np.float32) * rng.choice([1, 64], (_TRIED_ROWS, 1))
    method = (
        "predict_proba"
        if is_classifier(model)
        else "predict"
        if is_regressor(model)
        else "transform"
    )
    for each in (rows, np.where(rng.random(shape) < 0.2, np.nan, rows)):
        try:
            with muted(Warning):
                expected = np.asarray(dense(getattr(model, method)(each.copy())), np.float64)
        except ValueError:
            return False
        found = session.run(None, {"X": each.astype(dtype)})[-1].reshape(expected.shape)
        is_close = np.isclose(found, expected, _ROUNDING, _ROUNDING, equal_nan=True)
        if 1 - is_close.reshape(_TRIED_ROWS, -1).all(axis=1).mean() > _MOST_DIFFERING:
            where = " on rows with gaps" * (each is not rows)
            raise refusal(type(model).__name__, f"skl2onnx's graph gives other results{where}.")
    return True


def _refuse_known_faults(model: Any) -> None:
    name = type(model).__name__
    if type(model).__module__.startswith("sklearn.feature_extraction"):
        raise refusal(name, "Export the steps after it, and send them its output.")
    for each in _fitted_parts(model):
        if np.any(getattr(each, "is_categorical_", False)):
            raise refusal(f"{name} with categorical columns", "Encode them in an earlier step.")
        # skl2onnx never ends on such a threshold.
        if hasattr(each, "tree_") and np.isinf(each.tree_.threshold).any():
            raise refusal(f"{name}, which was fitted on gaps,", "Impute them in an earlier step.")


def _fitted_parts(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        for each in value:
            yield from _fitted_parts(each)
    elif isinstance(value, BaseEstimator) or hasattr(value, "estimator"):
        yield value
        yield from _fitted_parts(list(vars(value).values()))
