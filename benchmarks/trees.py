"""Deciding again under changed costs, and boosting on easy, many-class and wide data.

Run as: python -m benchmarks.trees --data DIR
"""

import pickle
import warnings
from argparse import Namespace
from functools import partial

import numpy as np
from sklearn.datasets import make_blobs, make_classification

from benchmarks.common import arguments, geometric_mean, publish, table, timed
from benchmarks.data import Split, load_with_raw_tables
from skcalib import SimplexBoostingClassifier, SimplexEnsembleClassifier

_CHANGED_ROWS, _BOOSTED_ROWS = 1_000, 3_000


def fitted(split: Split) -> SimplexEnsembleClassifier:
    rows = np.random.default_rng(0).permutation(len(split.y))[:_CHANGED_ROWS]
    X = getattr(split.X, "iloc", split.X)[rows]
    return SimplexEnsembleClassifier(cost_matrix=split.stated_costs).fit(X, split.y[rows])


def changed_costs(options: Namespace) -> None:
    rng, rows = np.random.default_rng(0), []
    for data in load_with_raw_tables(options.data, options.sets):
        split = next(data.capped_splits())
        if split.matrix is None:
            continue
        changed = split._replace(matrix=split.matrix * 2 ** rng.uniform(-1, 1, split.matrix.shape))
        # Each row of these matrices has one zero, at the truth.
        costs = changed.matrix[split.test_costs.argmin(axis=1)]
        paid, model = changed._replace(test_costs=costs).paid, fitted(split)
        again = (model.predict_outcomes(split.X_test) @ changed.matrix).argmin(axis=1)
        decisions = model.predict(split.X_test), again, fitted(changed).predict(split.X_test)
        rows.append([data.name, *(float(paid(each).mean()) for each in decisions)])
    unchanged, again = (geometric_mean(row[column] / row[3] for row in rows) for column in (1, 2))
    publish(
        options.out,
        "changed-costs",
        "Deciding again under changed costs",
        f"Each cost is multiplied by a random factor from ½ to 2. Deciding again from the "
        f"ensemble's `predict_outcomes` costs {again:.3f} times a refit in geometric mean, and "
        f"keeping the old decisions {unchanged:.3f} times. The ensemble learns from "
        f"{_CHANGED_ROWS:,} rows at most. With a matrix its fit hardly depends on the costs.",
        table(["Data set", "Old decisions", "Decided again", "Refitted"], rows),
    )


def boosting(options: Namespace) -> None:
    from lightgbm import LGBMClassifier

    classification = partial(make_classification, 2 * _BOOSTED_ROWS, random_state=0)
    problems = {
        "Easy: 6 classes, 10 columns": make_blobs(
            2 * _BOOSTED_ROWS, n_features=10, centers=6, cluster_std=2.0, random_state=0
        ),
        "100 classes, 20 columns": classification(
            20, n_informative=15, n_classes=100, n_clusters_per_class=1, class_sep=2.0
        ),
        "3 classes, 2,000 columns": classification(2_000, n_informative=20, n_classes=3),
    }
    rows = []
    for name, (X, y) in problems.items():
        train, test = (X[:_BOOSTED_ROWS], y[:_BOOSTED_ROWS]), (X[_BOOSTED_ROWS:], y[_BOOSTED_ROWS:])
        ours, seconds = timed(partial(SimplexBoostingClassifier().fit, *train))
        theirs, their_seconds = timed(partial(LGBMClassifier(verbosity=-1).fit, *train))
        errors = [1 - model.score(*test) for model in (ours, theirs)]
        megabytes = len(pickle.dumps(ours)) / 1e6
        rows.append([name, ours.n_iter_, megabytes, seconds, seconds / their_seconds, *errors])
    header = ["Problem", "Rounds", "Stored MB", "Fit, s", "Over LightGBM's", "Error", "LightGBM's"]
    publish(
        options.out,
        "boosting",
        "Boosting on easy, many-class and wide data",
        f"`SimplexBoostingClassifier` beside `LGBMClassifier`, both at their defaults, on "
        f"{_BOOSTED_ROWS:,} synthetic training rows.",
        table(header, rows),
    )


PARTS = {"changed-costs": changed_costs, "boosting": boosting}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen)
