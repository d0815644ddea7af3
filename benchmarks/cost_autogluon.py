"""AutoGluon on the splits of `cost_capped`. It needs an environment of its own, without skcalib.

Run as: python -m benchmarks.cost_autogluon --data DIR
"""

import tempfile
from collections.abc import Callable

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from benchmarks.common import arguments
from benchmarks.data import DataSet, Split
from benchmarks.referee import referee, run

SECONDS = 40
MODELS = {"GBM": [{"extra_trees": True}, {}], "CAT": {}, "RF": {}, "XT": {}, "LR": {}}


def autogluon(split: Split) -> Callable[[], np.ndarray]:
    """Probabilities for a matrix; for two actions' per-example costs, their difference."""
    split, is_table = split.densified(), split.matrix is None
    X, X_test = (pd.DataFrame(part).rename(columns=str) for part in (split.X, split.X_test))
    target = split.costs @ [1, -1] / split.costs.mean() if is_table else split.y
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            "target",
            problem_type="regression" if is_table else None,
            eval_metric="rmse" if is_table else "log_loss",
            path=folder,
            verbosity=0,
            learner_kwargs={"label_count_threshold": 2},
        ).fit(
            X.assign(target=target),
            hyperparameters=MODELS,
            num_bag_folds=5,
            time_limit=SECONDS,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        if is_table:
            return (predictor.predict(X_test).to_numpy() > 0).astype(int).copy
        chances = predictor.predict_proba(X_test)
    return (chances.to_numpy() @ split.matrix[chances.columns]).argmin(axis=1).copy


def judge(data: DataSet, *_: object) -> dict[str, float] | None:
    """It predicts one target at a time, so tables of many actions are left out."""
    if "cost_matrix" not in data.arrays and len(data.arrays["classes"]) > 2:
        return None
    return referee(data.capped_splits(), autogluon)


if __name__ == "__main__":
    run(arguments(__doc__, ["AutoGluon"]), "cost_capped", judge)
