"""How well a Challenger brackets the avoidable cost: with known truth, and on real labels.

Run as: python -m benchmarks.avoidable --data DIR
"""

import time
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.datasets import make_classification, make_moons
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from benchmarks.common import arguments, geometric_mean, publish, table
from benchmarks.data import load
from skcalib import Challenger, PlugInCostClassifier, SimplexEnsembleClassifier, certify
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib.guarantees.excess.regret import rival_scores, shrunk_scores
from skcalib.guarantees.observe import observe
from skcalib.guarantees.options import Options
from skcalib.guarantees.reporting.assembly import make_certificate
from skcalib.theory.margin import surrogate

TEACHERS = {
    "boosted": HistGradientBoostingClassifier(
        max_iter=40, l2_regularization=1, early_stopping=False
    ),
    "neural": MLPClassifier((64,), alpha=0.1, max_iter=60, learning_rate_init=0.01, random_state=0),
    "forest": RandomForestClassifier(50, min_samples_leaf=3, random_state=0),
}
#: The training rows of each set's worlds.
WORLDS = {
    "diamonds": (1000, 5000),
    "nsl_kdd": (500, 3000),
    "pendigits": (500, 2000),
    "satimage": (500, 2000),
    "wine_quality": (500, 2000),
    "hpc_scheduling": (500, 1500),
    "letter": (1000,),
    "shuttle": (5000,),
}
REAL = ["diamonds", "letter", "nsl_kdd", "pendigits", "satimage", "shuttle", "wine_quality"]
MODELS = {"kernel": {}, "linear": {"kernel": "linear"}}
TEACHER_ROWS, MOST_INPUTS, HELD_OUT, REAL_ROWS = 3000, 15_000, 10_000, 2000


def world(folder: Path, name: str, teacher: str, n_train: int, seed: int) -> list[dict]:
    """The population is the inputs that neither the teacher nor the models saw."""
    warnings.simplefilter("ignore")
    split, rng = load(folder, [name])[0].split().scaled(), np.random.default_rng(seed)
    taught, rest = np.split(rng.permutation(len(split.y)), [min(TEACHER_ROWS, len(split.y) // 2)])
    fitted = TEACHERS[teacher].fit(split.X[taught], split.y[taught])
    X = rng.permutation(np.vstack([split.X[rest], split.X_test]))[: n_train + MOST_INPUTS]
    chances = fitted.predict_proba(X)

    def labels(rows: np.ndarray) -> np.ndarray:
        drawn = (rng.random((len(rows), 1)) > chances[rows, :-1].cumsum(axis=1)).sum(axis=1)
        return fitted.classes_[drawn]

    train, population = np.split(np.arange(len(X)), [n_train])
    test = rng.choice(population, HELD_OUT)
    rho = chances[population] @ split.matrix[fitted.classes_]
    y_train, y_test, costs = labels(train), labels(test), {"cost_matrix": split.stated_costs}
    challenger = Challenger(SimplexEnsembleClassifier(**costs)).fit(X[train], y_train)
    options, results = Options(reference=challenger, allow_overlap=True), []
    for kind, params in MODELS.items():
        model = LLW(**costs, **params).fit(X[train], y_train)
        # Without cells: inputs recur here only because the population is a finite list.
        cert = make_certificate(
            replace(observe(model, X[test], y_test, options), cells=None), options
        )
        truth = true_values(observe(model, X[population], labels(population), options), rho)
        results.append(
            {"world": f"{name}, {teacher}, {n_train:,}", "model": kind, "cert": cert} | truth
        )
    return results


def true_values(everyone, rho: np.ndarray) -> dict[str, float]:
    scores, rivals = everyone.scores, everyone.learning.curves[0]
    loss = scores.calibration.loss

    def excess(columns: np.ndarray) -> float:
        return float((rho[np.arange(len(rho)), columns] - rho.min(axis=1)).mean())

    def regret(values: np.ndarray) -> float:
        return float(
            (surrogate(loss, shrunk_scores(scores, values)[0], rho) - loss.least_risk(rho)).mean()
        )

    excesses = [excess(rival.columns) for rival in rivals]
    regrets = [regret(rival_scores(scores, rival)) for rival in rivals]
    return {
        "excess": excess(everyone.columns),
        "regret": regret(scores.values),
        "cost ratio": np.mean(excesses[1:]) / max(excesses[0], 1e-12),
        "surrogate ratio": np.mean(regrets[1:]) / max(regrets[0], 1e-12),
    }


def known_truth(folder: Path, out: Path) -> None:
    settings = [(name, t, n) for name, t in product(WORLDS, TEACHERS) for n in WORLDS[name]]
    found = Parallel(-1)(delayed(world)(folder, *each, seed) for seed, each in enumerate(settings))
    by_model = [[row for rows in found for row in rows if row["model"] == kind] for kind in MODELS]

    def count(label: str, test) -> list:
        return [label, *(f"{sum(map(test, rows))} of {len(rows)}" for rows in by_model)]

    def median(label: str, field: str) -> list:
        ratios = ([getattr(r["cert"], field) / r["excess"] for r in rows] for rows in by_model)
        return [label, *(float(np.median(each)) for each in ratios)]

    summary = [
        count("excess_lower_bound holds", lambda r: r["cert"].excess_lower_bound <= r["excess"]),
        count("excess_bound holds", lambda r: r["cert"].excess_bound >= r["excess"]),
        median("excess_bound / true excess, median", "excess_bound"),
        count("excess_bound is under the cost", lambda r: r["cert"].excess_bound < r["cert"].risk),
        count("The curve was dropped", lambda r: "curve was not used:" in r["cert"].assumption),
        count("The assumption was true in cost", lambda r: r["cost ratio"] >= 2),
        count("surrogate_regret holds", lambda r: r["cert"].surrogate_regret >= r["regret"]),
        count("calibration_bound holds", lambda r: r["cert"].calibration_bound >= r["excess"]),
        median("calibration_bound / true excess, median", "calibration_bound"),
        count(
            "calibration_bound is under the cost",
            lambda r: r["cert"].calibration_bound < r["cert"].risk,
        ),
        count("The assumption was true in the surrogate", lambda r: r["surrogate ratio"] >= 2),
    ]

    def line(r: dict) -> list:
        cert = r["cert"]
        bounds = cert.excess_lower_bound, r["excess"], cert.excess_bound, cert.calibration_bound
        return [r["world"], r["model"], cert.risk, *bounds, r["cost ratio"], r["surrogate ratio"]]

    def fails(r: dict) -> bool:
        return not r["cert"].excess_lower_bound <= r["excess"] <= r["cert"].excess_bound

    header = ["Set, teacher, training rows", "Model", "Cost", "At least", "True excess", "At most"]
    header += ["calibration_bound", "True ratio in cost", "In the surrogate"]
    failures = [line(r) for rows in by_model for r in rows if fails(r)]
    publish(
        out,
        "avoidable",
        "What is avoidable, with known truth",
        f"The ensemble challenges two models fitted on the same rows; {HELD_OUT:,} rows are held "
        "out. The assumption is that the true ratio is at least 2.",
        table(["", *(f"{kind} model" for kind in MODELS)], summary),
        "## Failures",
        table(header, failures) if failures else "None.",
        "## Every world, for the kernel model",
        table(header, map(line, by_model[0])),
    )


def real_row(folder: Path, name: str) -> list:
    warnings.simplefilter("ignore")
    split = load(folder, [name])[0].split().scaled()
    few = np.random.default_rng(0).permutation(len(split.y))[:REAL_ROWS]
    costs, seconds = {"cost_matrix": split.stated_costs}, []
    ensemble = SimplexEnsembleClassifier(**costs)
    for estimator in (ensemble, challenger := Challenger(ensemble)):
        start = time.process_time()
        estimator.fit(split.X[few], split.y[few])
        seconds.append(time.process_time() - start)
    model = LLW(**costs).fit(split.X[few], split.y[few])
    y_test = split.test_costs.argmin(axis=1)
    cert = certify(model, split.X_test, y_test, reference=challenger, allow_overlap=True)
    gained = cert.risk - split.paid(ensemble.fit(split.X, split.y).predict(split.X_test)).mean()
    bounds = cert.excess_lower_bound, float(gained), cert.excess_bound, cert.calibration_bound
    return [name, len(split.y), cert.risk, *bounds, seconds[1] / seconds[0]]


def real_labels(folder: Path, out: Path) -> None:
    rows = Parallel(-1)(delayed(real_row)(folder, name) for name in REAL)
    header = ["Data set", "All training rows", "Cost", "At least", "Gained later", "At most"]
    publish(
        out,
        "avoidable-real",
        "What is avoidable, on real labels",
        f"The default kernel model and its challenger, the ensemble, get {REAL_ROWS:,} rows. The "
        "gain is what the ensemble then saves on the test rows, once trained on all rows.",
        table([*header, "calibration_bound", "Challenger's CPU time / ensemble's"], rows),
        f"The geometric mean of the last column is {geometric_mean(r[-1] for r in rows):.2f}.",
    )


def xor(n_samples: int, random_state: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(random_state)
    X = rng.normal(size=(n_samples, 4))
    return X, 1 * ((X[:, 0] * X[:, 1] > 0) ^ (rng.random(n_samples) < 0.05))


def weak_row(make, n_train: int, seed: int) -> tuple[float, float]:
    """The bound, and what boosting on far more rows gains: at most the true excess."""
    X, y = make(n_samples=60_000, random_state=seed)
    train, test, many, new = np.split(np.arange(len(y)), [n_train, n_train + HELD_OUT, 40_000])
    weak = Challenger(PlugInCostClassifier()).fit(X[train], y[train])
    strong = HistGradientBoostingClassifier(random_state=0).fit(X[many], y[many])
    gain = strong.score(X[new], y[new]) - weak.score(X[new], y[new])
    return certify(weak.estimator_, X[test], y[test], reference=weak).excess_bound, gain


def weak_challenger(_: Path, out: Path) -> None:
    problems = {
        "make_moons": partial(make_moons, noise=0.2),
        "make_classification": make_classification,
        "XOR, with two idle columns": xor,
    }
    rows = []
    for (name, make), n_train in product(problems.items(), (500, 2000)):
        runs = Parallel(-1)(delayed(weak_row)(make, n_train, seed) for seed in range(20))
        bounds, gains = np.transpose(runs)
        medians = float(np.median(gains)), float(np.median(bounds))
        rows.append([name, n_train, *medians, f"{np.sum(bounds < gains)} of {len(runs)}"])
    header = ["Problem", "Training rows", "Gain, median", "excess_bound, median", "Under the gain"]
    publish(
        out,
        "avoidable-weak",
        "What is avoidable, with a weak challenger",
        "Logistic regression challenges itself, so only its control can show what it misses. The "
        "gain is what boosting saves on new rows, once trained on some 30,000.",
        table(header, rows),
    )


PARTS = {"known-truth": known_truth, "real-labels": real_labels, "weak": weak_challenger}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    for part in given.only:
        PARTS[part](given.data, given.out)
