"""The tree estimators under changed costs, on hard shapes, on rare classes and on many rows.

Run as: python -m benchmarks.trees --data DIR
"""

import warnings
from argparse import Namespace
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.datasets import make_blobs, make_classification
from sklearn.linear_model import LogisticRegression

from benchmarks import hard_cases, peers
from benchmarks.common import arguments, geometric_mean, publish, table, timed
from benchmarks.data import Split, load_with_raw_tables
from benchmarks.scale import in_new_process, peak_megabytes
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


def boosting_problem(name: str) -> tuple:
    if name.endswith("of 5 rows"):
        split = hard_cases.many_blobs(int(name.split()[0].replace(",", "")))
        return (split.X, split.y), (split.X_test, split.test_costs.argmin(axis=1))
    classification = partial(make_classification, 2 * _BOOSTED_ROWS, random_state=0)
    X, y = {
        "Easy": lambda: make_blobs(2 * _BOOSTED_ROWS, 10, centers=6, cluster_std=2, random_state=0),
        "100": lambda: classification(
            20, n_informative=15, n_classes=100, n_clusters_per_class=1, class_sep=2.0
        ),
        "3": lambda: classification(2_000, n_informative=20, n_classes=3),
    }[name.split()[0].rstrip(":")]()
    return (X[:_BOOSTED_ROWS], y[:_BOOSTED_ROWS]), (X[_BOOSTED_ROWS:], y[_BOOSTED_ROWS:])


def boosted(model, name: str) -> list[float]:
    """The seconds, the peak memory and the error."""
    warnings.simplefilter("ignore")
    train, test = boosting_problem(name)
    model.fit(np.eye(40), np.arange(40) % 2)  # Imports what it needs.
    (_, seconds), peak = peak_megabytes(partial(timed, partial(model.fit, *train)))
    return [seconds, peak, 1 - float(model.score(*test))]


def boosting(options: Namespace) -> None:
    from lightgbm import LGBMClassifier

    names = ["Easy: 6 classes, 10 columns", "100 classes, 20 columns", "3 classes, 2,000 columns"]
    rows = []
    for name in [*names, "100 classes of 5 rows", "1,000 classes of 5 rows"]:
        models = SimplexBoostingClassifier(), LGBMClassifier(verbosity=-1)
        ours, theirs = (in_new_process(partial(boosted, model, name)) for model in models)
        rows.append([name, ours[0], ours[0] / theirs[0], ours[1], theirs[1], ours[2], theirs[2]])
    header = ["Problem", "Fit, s", "Over LightGBM's", "Peak MB", "LightGBM's", "Error"]
    publish(
        options.out,
        "boosting",
        "Boosting on easy, many-class and wide data",
        f"`SimplexBoostingClassifier` beside `LGBMClassifier`, both at their defaults. The first "
        f"three problems have {_BOOSTED_ROWS:,} training rows. All are synthetic.",
        table([*header, "LightGBM's"], rows),
    )


def expected_and_paid(shift: list[float], seed: int) -> list[list[float]]:
    split = hard_cases.dear_positives(seed, 2_000, 6, 500, shift)
    shares = (split.test_costs / split.matrix.sum(axis=0)).sum(axis=1)
    tables = [
        make(cost_matrix=split.matrix).fit(split.X, split.y).predict_costs(split.X_test)
        for make in (SimplexEnsembleClassifier, SimplexBoostingClassifier)
    ]
    tables.append(
        LogisticRegression().fit(split.X, split.y).predict_proba(split.X_test) @ split.matrix
    )
    return [[np.mean(shares * t.min(axis=1)), split.paid(t.argmin(axis=1)).mean()] for t in tables]


def rare(options: Namespace) -> None:
    cases = {"1 of 5 columns": [2.5, 0, 0, 0, 0], "4 of 20 columns": [1.3] * 4 + [0] * 16}
    rows = []
    for case, shift in cases.items():
        seeds = range(1_000, 1_020)
        expected, paid = np.array(
            Parallel(-1)(delayed(expected_and_paid)(shift, s) for s in seeds)
        ).T
        for at, name in enumerate(["Ensemble", "Boosting", "Logistic regression"]):
            within = np.sum(np.abs(np.log2(expected[at] / paid[at])) <= 1)
            means = [expected[at].mean(), paid[at].mean(), paid[at].mean() / paid[-1].mean()]
            rows.append([case, name, *means, f"{within} of {len(seeds)}"])
    header = ["Positives differ in", "Model", "Expected", "Paid", "Over logistic regression's"]
    publish(
        options.out,
        "rare",
        "Six dear positives in 2,000 rows",
        "A miss costs 500 and a false alarm 1. The classes are Gaussian, so logistic regression is "
        "the true model. Costs are means over 20 training sets.",
        table([*header, "Expected within 2× of paid"], rows),
    )


def large(options: Namespace) -> None:
    rows = []
    for n_rows in (4_000, 40_000, 400_000):
        split, found = hard_cases.interactions(n_rows), []
        for fit in (peers.ours(SimplexEnsembleClassifier), peers.catboost):
            decide, seconds = timed(partial(fit, split))
            actions, to_decide = timed(decide, budget=1.0)
            found.append(np.array([split.paid(actions).mean(), seconds, to_decide]))
        rows.append([n_rows, *np.column_stack([found[0], found[0] / found[1]]).ravel()])
    header = ["Cost", "Fit, s", "50,000 decisions, s"]
    publish(
        options.out,
        "large",
        "The ensemble beside CatBoost on many rows",
        "Three noisy ordinal classes, from interactions among 8 of 20 synthetic columns.",
        table(["Rows", *(cell for name in header for cell in (name, "Over CatBoost's"))], rows),
    )


PARTS = {"changed-costs": changed_costs, "boosting": boosting, "rare": rare, "large": large}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen)
