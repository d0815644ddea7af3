"""The ensemble beside the strongest peers, on at most 4,000 training rows.

Run as: python -m benchmarks.cost_capped --data DIR
"""

import pickle
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.common import arguments, timed
from benchmarks.data import DataSet, Split
from benchmarks.referee import referee, run
from skcalib import SimplexEnsembleClassifier

BATCH = 20_000
PEERS = {
    "RealMLP": peers.real_mlp,
    "extra trees": peers.extra_trees,
    "forest": peers.random_forest,
    "HGB": peers.hist_gradient_boosting,
}


def framed(split: Split) -> Split:
    """Dense rows as data frames, which is how a service holds them."""
    if not isinstance(split.X, np.ndarray):
        return split
    X, X_test = (pd.DataFrame(rows).add_prefix("x") for rows in (split.X, split.X_test))
    return split._replace(X=X, X_test=X_test)


def times_to_decide(decide: Callable, X) -> dict[str, float]:
    rows = np.arange(BATCH) % X.shape[0]
    batch = X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
    return {
        "batch_seconds": timed(partial(decide, batch), budget=0.4)[1],
        "one_row_ms": 1e3 * timed(partial(decide, X[:1]), budget=0.05)[1],
    }


def judge_ensemble(data: DataSet) -> dict[str, float]:
    """Also its stored size, its times to decide, and the cost that it expects to pay."""
    fitted = []

    def fit(split: Split) -> peers.Decide:
        model = SimplexEnsembleClassifier(cost_matrix=split.stated_costs)
        fitted.append((model.fit(split.X, split.target), split.X_test))
        return partial(model.predict, split.X_test)

    figures = referee(map(framed, data.capped_splits()), fit)
    expected = [model.predict_costs(X, shifted=True).min(axis=1) for model, X in fitted]
    return figures | {
        "expected": float(np.concatenate(expected).mean()),
        "megabytes": max(len(pickle.dumps(model)) for model, _ in fitted) / 1e6,
        **times_to_decide(fitted[0][0].predict, fitted[0][1]),
    }


def judge_catboost(data: DataSet) -> dict[str, float]:
    fitted = []

    def fit(split: Split) -> peers.Decide:
        fitted.append((peers.catboost(split), split))
        return fitted[-1][0]

    figures = referee(map(framed, data.capped_splits()), fit)
    decide, split = fitted[0]
    split = split.with_times_as_numbers() if data.is_dense else split
    return figures | times_to_decide(decide, split.X_test)


def judge_capped(data: DataSet, contender: str, _: dict) -> dict[str, float]:
    if contender in PEERS:
        return referee(data.capped_splits(), PEERS[contender])
    return {"ensemble": judge_ensemble, "CatBoost": judge_catboost}[contender](data)


if __name__ == "__main__":
    SimplexEnsembleClassifier().fit(np.eye(40), np.arange(40) % 2)  # Imports and compiles.
    run(arguments(__doc__, ["ensemble", "CatBoost", *PEERS]), "cost_capped", judge_capped)
