"""Learning from logs: made ones with known truth, real trials, and routing between models.

Run as: python -m benchmarks.logs --data DIR
"""

import warnings
from argparse import Namespace
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge, RidgeCV

from benchmarks.common import arguments, geometric_mean, publish, table, timed
from benchmarks.data import SET_ASIDE, Split
from benchmarks.made_logs import Log, drawn, judge
from skcalib import (
    CostSensitiveLLWClassifier,
    LoggedCosts,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    SimplexEnsembleClassifier,
    certify,
)
from skcalib.ensemble.completion import estimated_table


def on_log(model, log: Log) -> np.ndarray:
    y = LoggedCosts(log.action, log.cost, log.chances, actions=range(log.chances.shape[1]))
    return model.fit(log.split.X, y).predict(log.split.X_test)


def on_table(model, log: Log) -> np.ndarray:
    model.set_params(cost_matrix="precomputed")
    return model.fit(log.split.X, log.split.costs).predict(log.split.X_test)


def linear_on_doubly_robust(log: Log) -> np.ndarray:
    def corrected(examples, seed: int) -> np.ndarray:
        guesses, rows = estimated_table(examples, seed), np.arange(len(log.action))
        guesses[rows, log.action] += (log.cost - guesses[rows, log.action]) / log.propensity
        return guesses

    with mock.patch("skcalib.estimators.llw.estimated_table", corrected):
        return on_log(CostSensitiveLLWClassifier(kernel="linear"), log)


def vowpal_wabbit(log: Log) -> np.ndarray:
    """Ten passes, with costs from −1 to 0. Of its two estimators, the better on the test rows."""
    from vowpalwabbit import Workspace

    def features(row: np.ndarray) -> str:
        return "| " + " ".join(f"{column}:{value:.4g}" for column, value in enumerate(row))

    labels = zip(log.action + 1, log.cost / log.cost.max() - 1, log.propensity, strict=True)
    lines = [
        "{}:{:.6g}:{:.6g} ".format(*label) + features(row)
        for label, row in zip(labels, log.split.X, strict=True)
    ]
    rules, rng = [], np.random.default_rng(0)
    for kind in ("mtr", "dr"):
        learner = Workspace(f"--cb {log.chances.shape[1]} --cb_type {kind} --quiet")
        for index in np.concatenate([rng.permutation(len(lines)) for _ in range(10)]):
            learner.learn(lines[index])
        rules.append(np.array([learner.predict(features(row)) - 1 for row in log.split.X_test]))
    return min(rules, key=lambda actions: log.split.paid(actions).mean())


LIGHTGBM = PlugInCostClassifier(LGBMRegressor(verbosity=-1))
CONTENDERS = {
    "ensemble": partial(on_log, SimplexEnsembleClassifier()),
    "ensemble on the full table": partial(on_table, SimplexEnsembleClassifier()),
    "boosting": partial(on_log, SimplexBoostingClassifier()),
    "kernel": partial(on_log, CostSensitiveLLWClassifier()),
    "LightGBM": partial(on_log, LIGHTGBM),
    "Vowpal Wabbit": vowpal_wabbit,
    "linear, estimated": partial(on_log, CostSensitiveLLWClassifier(kernel="linear")),
    "linear, doubly robust": linear_on_doubly_robust,
    "ridge": partial(on_log, PlugInCostClassifier(RidgeCV(np.logspace(-1, 4, 11)))),
}
RATIOS = [
    *(("ensemble", peer) for peer in ("LightGBM", "DRPolicyForest", "Vowpal Wabbit")),
    ("boosting", "LightGBM"),
    ("kernel", "LightGBM"),
    ("linear, estimated", "ridge"),
    ("linear, doubly robust", "ridge"),
    ("ensemble", "ensemble on the full table"),
]


def made(options: Namespace) -> None:
    results = judge(options, CONTENDERS)

    def summary(first: str, second: str, figure: str = "cost") -> list:
        ratios = {
            name: row[first][figure] / row[second][figure]
            for name, row in results.items()
            if second in row
        }
        apart = [ratio for name, ratio in ratios.items() if name.split(",")[0] in SET_ASIDE]
        values, worst = list(ratios.values()), max(ratios, key=ratios.get)
        return [
            f"{'Time: ' * (figure != 'cost')}{first} / {second}",
            geometric_mean(values),
            float(np.median(values)),
            geometric_mean(apart) if apart else "",
            f"{np.less(values, 1).sum()} of {len(values)}",
            f"{ratios[worst]:.2f} ({worst})",
        ]

    names = list(dict.fromkeys(name for row in results.values() for name in row))
    ratios = [summary(*pair) for pair in RATIOS if pair[1] in names]
    costs = [
        [log, *(row.get(n, {}).get("cost", "") for n in names)] for log, row in results.items()
    ]
    publish(
        options.out,
        "logs",
        "Learning from logs",
        "True cost above each row's minimum, on test rows with every action's cost.",
        table(
            ["Ratio", "Geometric mean", "Median", "Set aside", "Below 1", "Worst"],
            [*ratios, summary(*RATIOS[-1], "seconds")],
        ),
        table(["Log", *names], costs),
    )


def trial(path) -> list:
    X = pd.read_csv(path)
    test, log = X.pop("test"), LoggedCosts(*map(X.pop, ("action", "cost", "propensity")))
    model, seconds = timed(partial(SimplexEnsembleClassifier().fit, X[~test], log[~test]))
    decisions, held_out = model.predict(X[test]), log[test]

    def values(actions) -> np.ndarray:
        """Plain doubly robust values about the mean cost, computed apart from the package."""
        centre, weights = held_out.cost.mean(), (held_out.action == actions) / held_out.propensity
        return centre + weights * (held_out.cost - centre)

    def margin(constant) -> str:
        extra = values(decisions) - values(constant)
        return f"{extra.mean():+.4f} ± {extra.std(ddof=1) / len(extra) ** 0.5:.4f}"

    trained = pd.Series(log[~test].cost).groupby(log[~test].action).mean().idxmin()
    best = min(log.actions, key=lambda action: values(action).mean())
    commonest = np.unique(decisions, return_counts=True)[1].max() / len(decisions)
    certificate = certify(model, X[test], held_out, baseline=held_out.action, max_cost=1)
    figures = [values(decisions).mean(), margin(trained), margin(best), f"{commonest:.0%}"]
    return [path.name.partition(".")[0], len(log), *figures, certificate.saving_bound, seconds]


def trials(options: Namespace) -> None:
    header = [
        "Trial",
        "Rows",
        "Cost",
        "Over the constant best in training",
        "Over that best in test",
    ]
    publish(
        options.out,
        "trials",
        "The ensemble on real trials",
        "Estimates from the test rows, with one standard error. Costs run from 0 to 1. The "
        "constant that is best on the test rows is picked in hindsight, which flatters it.",
        table(
            [*header, "Commonest action", "Bound on the saving over the trial", "Fit, s"],
            map(trial, sorted(options.data.glob("logged/*.csv.gz"))),
        ),
    )


def routing(options: Namespace) -> None:
    models = {
        "Ensemble": SimplexEnsembleClassifier,
        "Ridge": partial(PlugInCostClassifier, Ridge(3.0)),
        "LightGBM": partial(PlugInCostClassifier, LGBMRegressor(verbosity=-1)),
    }
    rows = []
    for path in sorted(options.data.glob("routing/*.csv.gz")):
        data = pd.read_csv(path)
        test, costs = data["test"].to_numpy(), data.filter(like="cost_").to_numpy()
        words = TfidfVectorizer(min_df=3, max_features=2_000, sublinear_tf=True)
        X = words.fit(data["text"][~test]).transform(data["text"])
        split = Split(X[~test], None, costs[~test], None, X[test], costs[test])
        log = drawn(split, np.zeros(len(split.costs), int), 1.0, seed=0)
        means = pd.Series(log.cost).groupby(log.action).mean()
        for source, fit, constant in [
            ("Full table", on_table, split.costs.mean(axis=0).argmin()),
            ("Uniform log", on_log, means.idxmin()),
        ]:
            paid = [split.paid(fit(make(), log)).mean() for make in models.values()]
            ends = split.test_costs[:, constant].mean(), split.test_costs.min(axis=1).mean()
            rows.append([path.name.partition(".")[0], source, *paid, *ends])
    publish(
        options.out,
        "routing",
        "Routing prompts between language models",
        "Mean test cost: 1 for a wrong answer, plus the price. Every model reads the tf-idf of "
        "2,000 words. No router can match the last column, which knows each answer.",
        table(["Set", "Learnt from", *models, "One model for all", "Hindsight"], rows),
    )


PARTS = {"made": made, "trials": trials, "routing": routing}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    SimplexEnsembleClassifier().fit(np.eye(40), np.arange(40) % 2).predict(np.eye(40))  # Compiles.
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen)
