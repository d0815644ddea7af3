"""What holes in a cost table lose, and what a formula of the row gains.

Run as: python -m benchmarks.stated_costs --data DIR
"""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import arguments, geometric_mean, publish, table
from benchmarks.data import DataSet, load
from skcalib import PlugInCostClassifier, SimplexEnsembleClassifier

MISSING = 0.2
#: The ten official folds are merged into three, which is quicker and still tests every row.
N_FOLDS = 3
ASLIB = ["aslib_maxsat12_pms", "aslib_qbf_2014", "aslib_sat11_hand"]
#: In bank_marketing a call costs 1, and a missed client the interest on a part of the balance.
BALANCE_COLUMN, DEPOSITED_SHARE, INTEREST_RATE = 1, 0.25, 0.02463333


def with_and_without_holes(data: DataSet) -> Iterator[np.ndarray]:
    """For each fold, the (2, n_test) costs after fitting without holes, and with them."""
    X, costs, folds = (data.arrays[name] for name in ("X", "costs", "fold"))
    # The holes are made in the run times as measured: a shifted row would reveal its minimum.
    gappy = np.where(np.random.default_rng(0).random(costs.shape) < MISSING, np.nan, costs)
    model = SimplexEnsembleClassifier(cost_matrix="precomputed")
    for fold in range(N_FOLDS):
        test = folds % N_FOLDS == fold
        actions = [model.fit(X[~test], each[~test]).predict(X[test]) for each in (costs, gappy)]
        yield costs[test][np.arange(test.sum()), actions] - costs[test].min(axis=1)


def holes(args) -> None:
    rows = []
    for data in load(args.data, args.sets or ASLIB):
        full, filled = np.hstack(list(with_and_without_holes(data)))
        ratio = filled.mean() / full.mean()
        error = (filled - ratio * full).std() / np.sqrt(len(full)) / full.mean()
        rows.append([data.name, full.mean(), filled.mean(), ratio, error])
        print(*rows[-1], flush=True)
    rows.append(["geometric mean", "", "", geometric_mean(row[3] for row in rows), ""])
    publish(
        args.out,
        "holes",
        "Unmeasured costs",
        f"The ensemble's test cost above each row's minimum, when {MISSING:.0%} of the training "
        "costs are NaN.",
        table(["Set", "Full table", "With holes", "Ratio", "Its standard error over rows"], rows),
    )


def lost_interest(X: np.ndarray) -> np.ndarray:
    return np.maximum(X[:, BALANCE_COLUMN] * DEPOSITED_SHARE * INTEREST_RATE, 1.0)


def formula(args) -> None:
    arrays = load(args.data, ["bank_marketing"])[0].arrays
    X, y, costs, test = arrays["X"].astype(np.float64), *map(arrays.get, ("y", "costs", "test"))
    stated = {"no": {"no": 0, "yes": 1}, "yes": {"no": lost_interest, "yes": 1}}
    np.testing.assert_allclose(costs[:, 0], (y == "yes") * lost_interest(X), rtol=1e-5)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    models = {
        "logistic regression, formula": PlugInCostClassifier(logistic, cost_matrix=stated),
        "ensemble, formula": PlugInCostClassifier(SimplexEnsembleClassifier(), cost_matrix=stated),
    }
    decisions = {
        name: m.fit(X[~test], y[~test]).predict(X[test]) == "yes" for name, m in models.items()
    }
    from_table = SimplexEnsembleClassifier(cost_matrix="precomputed").fit(X[~test], costs[~test])
    decisions["ensemble, table of costs"] = from_table.predict(X[test]) == 1
    paid = {
        name: np.where(calls, costs[test, 1], costs[test, 0]) for name, calls in decisions.items()
    }
    rows = []
    for name, each in paid.items():
        gaps = each - paid["logistic regression, formula"]
        rows.append(
            [
                name,
                f"{each.mean():.4f}",
                f"{gaps.mean():+.4f}",
                f"{gaps.std() / np.sqrt(len(gaps)):.4f}",
            ]
        )
    publish(
        args.out,
        "formula",
        "Costs that are a formula of the row",
        f"The mean cost on bank_marketing's {test.sum():,} test rows. The first two models take "
        "the formula through `PlugInCostClassifier`; the last learns from the realised costs.",
        table(["Model", "Cost", "Against the first", "Paired standard error"], rows),
    )


if __name__ == "__main__":
    parts = {"holes": holes, "formula": formula}
    args = arguments(__doc__, parts)
    for part in args.only:
        parts[part](args)
