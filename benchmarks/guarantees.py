"""Coverage, tightness and speed of the bounds, where the truth is known.

Run as: python -m benchmarks.guarantees
"""

from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.dummy import DummyClassifier

from benchmarks.common import arguments, publish, table, timed
from benchmarks.truth import Setting, draw, fit, simulate, target, truth_of
from skcalib import PlugInCostClassifier, certify
from skcalib.guarantees.confidence import METHODS

REPEATS = 1000
SMOOTH = ["squared", "squared_hinge", "exponential", "logistic"]
# Every φ meets each kind of costs; the classes, rows and model rotate through their values.
SETTINGS = [
    Setting(
        phi,
        (2, 3, 5, 10)[(i + 2 * j) % 4],
        costs,
        (30, 100, 300, 1000, 3000, 10_000)[(i + 2 * j) % 6],
        ("good", "bad")[(i + j) % 2],
    )
    for i, phi in enumerate(["hinge", "absolute", *SMOOTH])
    for j, costs in enumerate(["zero-one", "skewed", "per-example"])
]


def coverage(out: Path) -> None:
    outcomes = Parallel(-1)(delayed(simulate)(setting, REPEATS) for setting in SETTINGS)

    def least(outcome, bound: str) -> str:
        return f"{min(v for name, v in outcome.coverage.items() if name.startswith(bound)):.1%}"

    rows = [
        [
            *setting,
            *(least(o, b) for b in ("risk", "excess", "calibration")),
            "hold" if o.inequalities_hold else "FAIL",
        ]
        for setting, o in zip(SETTINGS, outcomes, strict=True)
    ]
    header = ["φ", "K", "Costs", "Held-out rows", "Model", "risk_bound", "excess_bound"]
    header += ["calibration_bound", "Deterministic inequalities"]
    note = (
        f"Share of {REPEATS:,} fresh samples in which each 95% bound covered the truth. For the "
        "last two it is the lowest share over the four sources of regret that give a guarantee."
    )
    publish(out, "coverage", "Coverage", note, table(header, rows))


def tightness_row(setting: Setting) -> list:
    model, train = fit(setting, n_components="auto")
    truth, test = truth_of(model, draw(setting, 400_000, 1)), draw(setting, setting.n_held_out, 2)
    cert = certify(model, test.X, target(test), surrogate_regret=truth.regret)
    reference = PlugInCostClassifier(cost_matrix=model.cost_matrix).fit(train.X, target(train))
    estimate = certify(model, test.X, target(test), reference=reference).surrogate_regret
    ratios = cert.calibration_bound / cert.excess_bound, cert.excess_bound / truth.excess
    return [*setting[:3], truth.excess, cert.excess_bound, *ratios, estimate / truth.regret]


def tightness(out: Path) -> None:
    rows = [
        tightness_row(Setting(phi, k, costs, 20_000, "good"))
        for phi in SMOOTH
        for k, costs in [
            (2, "zero-one"),
            (3, "zero-one"),
            (3, "skewed"),
            (5, "skewed"),
            (10, "zero-one"),
        ]
    ]
    rows.append(
        ["**median**", "", "", "", "", *np.median([row[5:] for row in rows], axis=0).tolist()]
    )
    header = ["φ", "K", "Costs", "True excess", "excess_bound", "calibration_bound / excess_bound"]
    header += ["excess_bound / true excess", "Estimated / true regret"]
    publish(
        out,
        "tightness",
        "Tightness",
        "## The excess bound, given the true regret",
        "2,000 training and 20,000 held-out rows. The reference is logistic regression.",
        table(header, rows),
        "## The risk bound",
        "Costs of 0, 0.1, 0.4 and 1 with chances 0.88, 0.08, 0.03 and 0.01; 1,000 rows; "
        "the mean of 200 samples.",
        table(["Method", "risk_bound − risk", "Against Hoeffding"], risk_widths()),
        "## Speed on a million rows and 10 classes",
        table(["Source of regret", "φ", "Seconds beyond prediction"], certify_seconds()),
    )


def risk_widths() -> list[list]:
    rng, X = np.random.default_rng(0), np.zeros((1000, 1))
    model = DummyClassifier().fit(X[:3], [0, 0, 1])
    samples = [
        rng.choice([0, 0.1, 0.4, 1], (1000, 1), p=[0.88, 0.08, 0.03, 0.01]) * [1, 0]
        for _ in range(200)
    ]
    widths = {}
    for method in METHODS:
        found = [
            certify(model, X, costs, cost_matrix="precomputed", max_cost=1, method=method)
            for costs in samples
        ]
        widths[method] = float(np.mean([cert.risk_bound - cert.risk for cert in found]))
    return [[method, width, width / widths["hoeffding"]] for method, width in widths.items()]


def certify_seconds() -> list[list]:
    rows = []
    for phi in ("squared_hinge", "logistic"):
        setting = Setting(phi, 10, "skewed", 10**6, "good")
        (model, train), test = fit(setting), draw(setting, 10**6, 2)
        reference = PlugInCostClassifier(cost_matrix=model.cost_matrix).fit(train.X, train.y)
        _, predicting = timed(partial(model.predict, test.X), 1.0)
        _, referring = timed(partial(reference.predict, test.X), 1.0)
        sources = {
            "none": {},
            "surrogate_regret": {"surrogate_regret": 0.05},
            "conditional_costs": {"conditional_costs": test.conditional_costs},
            "reference_regret": {"reference": reference, "reference_regret": 0.05},
        }
        for source, options in sources.items():
            _, seconds = timed(partial(certify, model, test.X, test.y, **options), 5.0)
            rows.append([source, phi, seconds - predicting - referring * ("reference" in options)])
    return rows


PARTS = {"coverage": coverage, "tightness": tightness}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS, data=False)
    for part in options.only:
        PARTS[part](options.out)
