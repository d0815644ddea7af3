"""Exported rules beside Python and CatBoost, and the time that SHAP takes.

Run as: python -m benchmarks.export --data DIR
"""

import warnings
from argparse import Namespace
from functools import partial

import numpy as np
import pandas as pd
from onnxruntime import InferenceSession
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks import peers
from benchmarks.common import arguments, geometric_mean, publish, table, timed
from benchmarks.data import Split, load_with_raw_tables
from skcalib import (
    CostSensitiveLLWClassifier,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    SimplexEnsembleClassifier,
    to_onnx,
)
from skcalib.utils.compat import take_rows

_BATCH, _EXPLAINED = 20_000, 20


def feeds(session: InferenceSession, X) -> dict[str, np.ndarray]:
    if not isinstance(X, pd.DataFrame):
        return {"X": X.toarray() if sparse.issparse(X) else X}
    found = {}
    for each in session.get_inputs()[:-1]:
        column = X[each.name]
        if each.type == "tensor(string)":
            found[each.name] = column.fillna("").to_numpy(object)[:, None]
            continue
        if each.name.startswith("time") and not pd.api.types.is_numeric_dtype(column):
            column = pd.to_datetime(column).map(pd.Timestamp.timestamp)
        found[each.name] = column.to_numpy(float)[:, None]
    return found


def agreement(model, X) -> tuple[InferenceSession, list[float]]:
    """Rows, those decided otherwise, and the largest gap over the range. One row is exported."""
    session = InferenceSession(to_onnx(model, X[:1]).SerializeToString())
    actions, values = session.run(None, feeds(session, X))
    expected = getattr(model, "predict_costs", None) or model.sum_zero_scores
    expected = expected(X)
    gap = np.abs(values - expected).max() / (np.ptp(expected) or 1.0)
    return session, [len(actions), int((actions != model.predict(X)).sum()), gap]


def fitted_models(split: Split):
    forest = (RandomForestRegressor if split.matrix is None else RandomForestClassifier)(20)
    scaled = split.scaled()
    for name, make, own in [
        ("Ensemble", SimplexEnsembleClassifier, split),
        ("Boosting", SimplexBoostingClassifier, split),
        ("Kernel", CostSensitiveLLWClassifier, scaled),
        ("Linear", partial(CostSensitiveLLWClassifier, kernel="linear"), scaled),
        ("Plug-in on a forest", partial(PlugInCostClassifier, forest), scaled),
    ]:
        yield name, make(cost_matrix=own.stated_costs).fit(own.X, own.target), own.X_test


def times(model, session: InferenceSession, X) -> tuple[float, float]:
    """Seconds for one row, and a batch's time over Python's."""
    batch = take_rows(X, np.arange(_BATCH) % X.shape[0])
    one, many = (partial(session.run, None, feeds(session, rows)) for rows in (X[:1], batch))
    ours, python = (timed(each, 0.5)[1] for each in (many, partial(model.predict, batch)))
    return timed(one, 0.2)[1], ours / python


def exported(options: Namespace) -> None:
    rows, found = [], {}
    for data in load_with_raw_tables(options.data, options.sets):
        split = next(data.capped_splits())
        for name, model, X in fitted_models(split):
            session, agreed = agreement(model, X)
            one, batch = times(model, session, X)
            found.setdefault(name, []).append([*agreed, 1e3 * one, batch])
        split, peer = peers.for_catboost(split)
        peer.fit(split.X, split.costs / split.costs.mean() if split.matrix is None else split.y)
        predict = getattr(peer, "predict_proba", peer.predict)
        theirs = 1e3 * timed(partial(predict, split.X_test[:1]), 0.2)[1]
        *_, gap, one, batch = found["Ensemble"][-1]
        rows.append([data.name, gap, one, one / theirs, batch])
        print(rows[-1], [round(each[-1][-1], 2) for each in found.values()], flush=True)

    def summary(name: str) -> list:
        tested, differing, gaps, one, batch = np.array(found[name]).T
        counts = f"{differing.sum():,.0f} of {tested.sum():,.0f}"
        return [name, counts, gaps.max(), np.median(one), geometric_mean(batch), batch.max()]

    ratios = [row[3] for row in rows]
    agreed = ["Model", "Decisions that differ", "Largest gap over the range"]
    publish(
        options.out,
        "export",
        "Exported rules in onnxruntime",
        f"On {len(rows)} sets, with 4,000 training rows at most. Each model is exported from one "
        f"row and compared on all test rows. A batch has {_BATCH:,} rows; its time is over that of "
        "`predict` in Python, in geometric mean and at worst.",
        table([*agreed, "One row, median ms", "A batch", "At worst"], map(summary, found)),
        f"One row of the ensemble takes {geometric_mean(ratios):.2f} times CatBoost's own "
        f"prediction in geometric mean, and over 2 times on {sum(r > 2 for r in ratios)} sets.",
        table(["Data set", "Gap", "One row, ms", "Over CatBoost's", "A batch over Python's"], rows),
    )


def explained(options: Namespace) -> None:
    import shap

    rows = []
    for data in load_with_raw_tables(
        options.data, ["mammography", "cardiotocography", "optdigits"]
    ):
        split = next(data.capped_splits())
        rows.append([data.name, split.X.shape[1]])
        for _, model, X in list(fitted_models(split))[:2]:
            explainer = shap.Explainer(model.predict_costs, split.X[:100])
            explainer(X[:2], silent=True)  # Compiles.
            rows[-1].append(timed(partial(explainer, X[:_EXPLAINED], silent=True))[1] / _EXPLAINED)
    publish(
        options.out,
        "shap",
        "The time to explain a decision",
        "Seconds for one row, for `shap.Explainer(model.predict_costs, background)` at its "
        f"defaults, with 100 background rows. Each is the mean of {_EXPLAINED} rows.",
        table(["Data set", "Columns", "Ensemble", "Boosting"], rows),
    )


PARTS = {"export": exported, "shap": explained}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen)
