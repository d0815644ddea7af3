"""The ensemble beside the strongest peers, on at most 4,000 training rows.

Run as: python -m benchmarks.cost_capped --data DIR
"""

import pickle
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.common import arguments, timed
from benchmarks.cost import referee, run
from benchmarks.data import DataSet, Split
from skcalib import SimplexEnsembleClassifier

PEERS = {
    "CatBoost": peers.catboost,
    "RealMLP": peers.real_mlp,
    "extra trees": peers.extra_trees,
    "forest": peers.random_forest,
    "HGB": peers.hist_gradient_boosting,
}


def judge_ensemble(data: DataSet) -> dict[str, float]:
    """Also its stored size, its time for one row, and the cost that it expects to pay."""
    fitted = []

    def fit(split: Split) -> peers.Decide:
        model = SimplexEnsembleClassifier(cost_matrix=split.stated_costs)
        fitted.append((model.fit(split.X, split.target), split.X_test))
        return partial(model.predict, split.X_test)

    figures = referee(data.capped_splits(), fit)
    expected = [model.predict_costs(X, shifted=True).min(axis=1) for model, X in fitted]
    one_row = [timed(partial(model.predict, X[:1]), budget=0.1)[1] for model, X in fitted]
    return figures | {
        "expected": float(np.concatenate(expected).mean()),
        "megabytes": max(len(pickle.dumps(model)) for model, _ in fitted) / 1e6,
        "one_row_ms": 1e3 * float(np.mean(one_row)),
    }


def judge_capped(data: DataSet, contender: str, _: dict) -> dict[str, float]:
    if contender == "ensemble":
        return judge_ensemble(data)
    return referee(data.capped_splits(), PEERS[contender])


if __name__ == "__main__":
    run(arguments(__doc__, ["ensemble", *PEERS]), "cost_capped", judge_capped)
