"""Limits in every subgroup, against known truth and fairlearn; and the price of limits.

Run as: python -m benchmarks.subgroups --data DIR
"""

import warnings
from argparse import Namespace

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import binom, norm
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import arguments, publish, table
from benchmarks.data import load
from skcalib import ConstrainedClassifier, Limit
from tests.worlds.subgroups import MISSES, Pooled, constrained, draw, rows_for, truth

RUNS, TEST_SIZE = 300, 0.7
#: Exact parity is never met, so fairlearn's counts as broken only beyond this gap in recall.
TOLERANCE = 0.05


def one_threshold(X, y) -> float:
    """The highest at which every subgroup passes the same test, on all of the rows."""
    ends = []
    for _, x in X["x"][y == 1].groupby(X["site"]):
        allowed = np.searchsorted(binom.cdf(np.arange(len(x)), len(x), MISSES), 0.05, "right") - 1
        ends.append(np.sort(x)[allowed] if allowed >= 0 else -np.inf)
    return min(ends)


def parity(X, y):
    from fairlearn.postprocessing import ThresholdOptimizer

    rule = ThresholdOptimizer(
        estimator=Pooled(),
        constraints="true_positive_rate_parity",
        objective="balanced_accuracy_score",
        prefit=True,
    ).fit(X, y, sensitive_features=X["site"])
    # Its rule is random, and it has no public method for the chances.
    return lambda rows: rule._pmf_predict(rows, sensitive_features=rows["site"])[:, 1]


def run(n_subgroups: int, relevant: int, seed: int) -> list[float]:
    warnings.simplefilter("ignore")
    X, y = draw(n_subgroups, rows_for(n_subgroups, relevant, TEST_SIZE), seed)
    try:
        cost, misses = truth(constrained(test_size=TEST_SIZE).fit(X, y).predict, n_subgroups)
    except ValueError:
        cost, misses = np.nan, np.zeros(1)
    threshold = one_threshold(X, y)
    tightened = truth(lambda rows: rows["x"].to_numpy() >= threshold, n_subgroups)[0]
    fair_cost, fair_misses = truth(parity(X, y), n_subgroups)
    breaks = misses.max() > MISSES, np.ptp(fair_misses) > TOLERANCE, fair_misses.max() > MISSES
    return [cost, tightened, fair_cost, *breaks]


def known_truth(options: Namespace) -> None:
    ours, theirs = [], []
    for setting in [(2, 300), (5, 300), (10, 300), (2, 40), (10, 40), (2, 3000)]:
        found = np.array(Parallel(-1)(delayed(run)(*setting, seed) for seed in range(RUNS)))
        costs, breaks = np.nanmean(found[:, :3], axis=0), found[:, 3:].mean(axis=0)
        shares = [f"{share:.1%}" for share in (np.isfinite(found[:, 0]).mean(), *breaks)]
        ours.append([*setting, *shares[:2], costs[0], costs[1]])
        theirs.append([*setting, *shares[2:], costs[2], costs[2] / costs[0]])
    first = ["Subgroups", "Held-out positives in each"]
    publish(
        options.out,
        "subgroups",
        "Limits in every subgroup",
        f"Miss at most {MISSES:.0%} of the positives in each subgroup, at 95% confidence, over "
        f"{RUNS} runs. The model is the same for all, and the classes are from 1.2 to 2.8 standard "
        "deviations apart. Costs and rates are the true ones. The last column tightens one overall "
        "threshold until every subgroup passes, and may use all of the rows for that.",
        table(
            [*first, "A rule is found", "It breaks the limit", "Its cost", "One threshold's"], ours
        ),
        "fairlearn's `ThresholdOptimizer` gets the same model and rows, and the objective that "
        "matches these costs. It asks for equal recalls, not for a floor, and promises nothing on "
        "new rows. Its constraint counts as broken where two true recalls are over "
        f"{100 * TOLERANCE:g} points apart.",
        table([*first, "Breaks its parity", "Breaks our limit", "Its cost", "Over ours"], theirs),
    )


def price(options: Namespace) -> None:
    arrays = load(options.data, ["cardiotocography"])[0].arrays
    y, rows = np.searchsorted(arrays["classes"], arrays["y"]), []
    matrix = arrays["cost_matrix"]
    worst, healthy = int(matrix.sum(axis=1).argmax()), int(np.bincount(y).argmax())
    limits = [
        Limit(truth=worst, action=worst, at_least=0.88),
        Limit(truth=healthy, action=healthy, at_least=0.6),
    ]
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    for seed in range(6):
        rule = ConstrainedClassifier(model, limits, cost_matrix=matrix, random_state=seed)
        try:
            found = rule.fit(arrays["X"], y).certificate_
        except ValueError:
            rows.append([seed, "no rule", "", "", ""])
            continue
        estimates = found.unlimited_risk, found.margin_cost, found.rows_to_halve
        rows.append([seed, found.risk, *("" if each is None else each for each in estimates)])
    publish(
        options.out,
        "price",
        "What a certificate says of the limits' price",
        "cardiotocography, with 638 held-out rows: find 88% of the pathological cases, and pass "
        "60% of the healthy ones.",
        table(["Split", "`risk`", "`unlimited_risk`", "`margin_cost`", "`rows_to_halve`"], rows),
        "With known truth and two subgroups, the mean true cost above that of the best rule within "
        "the limits, over 100 runs. The second size is the median advice from the first.",
        table(["Held-out rows", "True cost of the margin", "Mean `margin_cost`"], halving()),
    )


def halving(n_held_out: int = 800):
    def fitted(n_rows: int, seed: int) -> list:
        rule = constrained(test_size=TEST_SIZE).fit(*draw(2, round(n_rows / TEST_SIZE), seed))
        found = rule.certificate_
        return [truth(rule.predict, 2)[0], found.margin_cost, found.rows_to_halve]

    def best(rows):  # Each subgroup's own threshold: the cheapest, or else the limit's.
        apart = np.where(rows["site"], 2.8, 1.2)
        return rows["x"].to_numpy() >= np.minimum(apart / 2, apart + norm.ppf(MISSES))

    for _ in range(2):
        found = np.array(Parallel(-1)(delayed(fitted)(n_held_out, s) for s in range(100)), float)
        yield [n_held_out, found[:, 0].mean() - truth(best, 2)[0], np.nanmean(found[:, 1])]
        n_held_out = int(np.nanmedian(found[:, 2]))


PARTS = {"known-truth": known_truth, "price": price}

if __name__ == "__main__":
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen)
