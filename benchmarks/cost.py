"""Test cost and fit time of every contender on the whole data sets, under one referee.

Run as: python -m benchmarks.cost --data DIR
"""

from functools import partial

from benchmarks import peers
from benchmarks.common import arguments
from benchmarks.data import DataSet
from benchmarks.referee import referee, run
from skcalib import SimplexBoostingClassifier, SimplexEnsembleClassifier

PER_EXAMPLE_ONLY = {"csoaa": peers.vowpal_wabbit, "all-pairs": peers.weighted_all_pairs}
CONTENDERS = {
    "ensemble": peers.ours(SimplexEnsembleClassifier),
    "boosting": peers.ours(SimplexBoostingClassifier),
    "linear": peers.linear,
    "SVM": peers.svm,
    "HGB": peers.hist_gradient_boosting,
    "forest": peers.random_forest,
    "LightGBM": peers.tuned_lightgbm,
    **PER_EXAMPLE_ONLY,
    "constant": peers.constant,
}


def judge_whole(data: DataSet, contender: str, row: dict) -> dict[str, float] | None:
    fit = CONTENDERS[contender]
    if contender in PER_EXAMPLE_ONLY and "costs" not in data.arrays:
        return None
    if contender == "LightGBM":
        fit = partial(fit, seconds=row["ensemble"]["seconds"] / row["ensemble"]["fits"])
    return referee(data.splits(), fit)


if __name__ == "__main__":
    run(arguments(__doc__, CONTENDERS), "cost", judge_whole)
