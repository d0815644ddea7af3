"""Coverage, tightness and speed of the bounds, where the truth is known.

Run as: python -m benchmarks.guarantees
"""

from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.dummy import DummyClassifier

from benchmarks.common import arguments, publish, table, timed
from skcalib import Challenger, PlugInCostClassifier, certify, certify_decisions
from skcalib.guarantees.confidence.methods import METHODS
from tests.worlds import tight
from tests.worlds.priors import widths_under_a_prior
from tests.worlds.truth import Setting, draw, fit, simulate, target, truth_of

REPEATS = 1000
SMOOTH = ["squared", "squared_hinge", "exponential", "logistic"]
# The kinds of costs, the classes, the rows and the model rotate through their values.
SETTINGS = [
    Setting(
        phi,
        (2, 3, 5, 10)[i % 4],
        ("zero-one", "skewed", "per-example")[i % 3],
        (30, 100, 300, 1000, 200, 500)[i],
        ("good", "bad")[i % 2],
    )
    for i, phi in enumerate(["hinge", "absolute", *SMOOTH])
]
ENUMERATED = [
    (1, (0, 0.3, 1)),
    (5, (0, 0.1, 0.4, 1)),
    (10, (0, 0.1, 0.4, 1)),
    (20, (0, 0.1, 0.4, 1)),
    (60, (0, 0.5, 1)),
]
PRIORS = [
    ([0.5, 0.3, 0.2], [0.5, 0.3, 0.2]),
    ([1 / 3] * 3, [0.9, 0.08, 0.02]),
    ([0.5, 0.3, 0.2], [0.2, 0.3, 0.5]),
    ([0.7, 0.2, 0.1], [1 / 3] * 3),
    ([0.8, 0.15, 0.05], [1 / 3] * 3),
]
RECURRING = {"From 0 to 8": [[0, 1, 5], [4, 0, 1], [1, 8, 0]], "0-1": 1 - np.eye(3)}


def coverage(out: Path) -> None:
    outcomes = Parallel(-1)(delayed(simulate)(setting, REPEATS) for setting in SETTINGS)
    failures = Parallel(-1)(
        delayed(tight.failure_rate)(c, REPEATS, 0.95) for c in tight.CASES.values()
    )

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
    publish(
        out,
        "coverage",
        "Coverage",
        f"Shares of {REPEATS:,} fresh samples in which a 95% bound covered the truth. For a bound "
        "that is exactly tight, that share has a standard error of 0.7%.",
        "## Each bound on its own, where it is nearly tight",
        f"Six inputs and {tight.N_ROWS:,} held-out rows.",
        table(
            ["Bound", "Coverage"],
            [[n, f"{1 - f:.1%}"] for n, f in zip(tight.CASES, failures, strict=True)],
        ),
        "## Gaffke's bound, by exact enumeration",
        "Every possible sample, under each of 1,500 random distributions on these values.",
        table(
            ["Rows", "Values", "Least coverage"],
            [
                [n, values, f"{1 - tight.exact_failure_rate(n, values, 1500):.2%}"]
                for n, values in ENUMERATED
            ],
        ),
        "## Whole certificates of fitted models",
        "The last two bounds show the lowest share over no regret and three stated sources of it.",
        table(header, rows),
    )


def tightness_row(setting: Setting) -> list:
    model, train = fit(setting, n_components="auto")
    truth, test = truth_of(model, draw(setting, 100_000, 1)), draw(setting, setting.n_held_out, 2)
    cert = certify(model, test.X, target(test), surrogate_regret=truth.regret)
    reference = PlugInCostClassifier(cost_matrix=model.cost_matrix).fit(train.X, target(train))
    estimate = certify(model, test.X, target(test), reference=reference).surrogate_regret
    without_data = model.calibration_bound_(truth.regret)
    ratios = without_data / cert.excess_bound, cert.excess_bound / truth.excess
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
    header = [
        "φ",
        "K",
        "Costs",
        "True excess",
        "excess_bound",
        "calibration_bound_(r) / excess_bound",
    ]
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
        table(
            ["Method", "risk_bound − risk", "Against betting", "Against the normal approximation"],
            risk_widths(),
        ),
        "## Under a class prior",
        "Three classes, costs from 0 to 8, and 2,000 rows of which a fifth are decided wrongly. "
        "Each bound's distance from its estimate, over that of the stratified normal "
        "approximation; the mean of 30 samples.",
        table(
            ["Rows of each class", "Prior", "Cost, upper", "Cost, lower", "Saving", "A share"],
            [
                [*(":".join(f"{100 * p:.0f}" for p in each) for each in pair), *prior_widths(*pair)]
                for pair in PRIORS
            ],
        ),
        "## Recurring inputs",
        "Ten distinct inputs, three classes and 1,000 rows; a rule that ignores one of the inputs. "
        "Medians over 100 random problems. The split bound is the lesser of "
        "a bet on the cost at 4% and Hoeffding's inequality on the cells at 0.5%.",
        table(
            ["Costs", "True excess", "excess_bound", "Split bound", "Times tighter"],
            [recurring_inputs(name, np.array(matrix)) for name, matrix in RECURRING.items()],
        ),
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
    normal = float(np.mean([1.645 * costs[:, 0].std() / np.sqrt(1000) for costs in samples]))
    return [
        [name, width, width / widths["betting"], width / normal] for name, width in widths.items()
    ]


def prior_widths(frequencies: list[float], prior: list[float]) -> list[float]:
    ratios = [widths_under_a_prior(frequencies, prior, seed) for seed in range(30)]
    return np.mean(ratios, axis=0).tolist()


def recurring_inputs(name: str, matrix: np.ndarray) -> list:
    rng, rows = np.random.default_rng(0), []
    for _ in range(100):
        chances, x = rng.dirichlet(np.ones(3), 10), rng.integers(10, size=1000)
        y, rho = (rng.random((1000, 1)) > chances.cumsum(1)[x, :-1]).sum(1), chances @ matrix
        rule = np.r_[0, rho.argmin(1)[1:]]
        cert = certify_decisions(y, rule[x], cost_matrix=matrix, cells=x)
        best = (np.eye(10)[x].T @ matrix[y]).min(1).sum() / 1000
        betting = certify_decisions(
            y, rule[x], cost_matrix=matrix, method="betting", confidence=0.96
        )
        hoeffding = cert.risk - best + matrix.max() * np.sqrt(2 * np.log(200) / 1000)
        split = min(hoeffding, betting.risk_bound)
        truth = (rho[range(10), rule] - rho.min(1)).mean()
        rows.append([truth, cert.excess_bound, split, split / cert.excess_bound])
    return [name, *np.median(rows, axis=0).tolist()]


def certify_seconds(phi: str, costs: str, n: int) -> list[float]:
    setting = Setting(phi, 10, costs, n, "good")
    (model, train), test = fit(setting), draw(setting, n, 2)
    plug_in = PlugInCostClassifier(cost_matrix=model.cost_matrix)
    challenger = Challenger(plug_in).fit(train.X, target(train))
    _, predicting = timed(partial(model.predict, test.X), 0.3)
    _, referring = timed(partial(challenger.predict, test.X), 0.3)
    curves, *_ = challenger.learning_curves(test.X)
    challenging = sum(timed(partial(m.predict, X), 0.1)[1] for curve in curves for m, X in curve)
    # Each source, with the time that its own models take to predict.
    sources = [
        ({}, 0),
        ({"reference": challenger}, challenging),
        ({"surrogate_regret": 0.05}, 0),
        ({"conditional_costs": test.conditional_costs}, 0),
        ({"reference": challenger.estimator_, "reference_regret": 0.05}, referring),
    ]
    return [
        timed(partial(certify, model, test.X, target(test), **options), 0.3)[1]
        - predicting
        - seconds
        for options, seconds in sources
    ]


def speed(out: Path) -> None:
    cases = [("squared_hinge", "skewed"), ("logistic", "skewed"), ("squared_hinge", "per-example")]
    header = ["Rows", "φ", "Costs", "No regret", "Challenger", "surrogate_regret"]
    rows = [[n, *case, *certify_seconds(*case, n)] for n in (1000, 10**6) for case in cases]
    note = "Seconds beyond one prediction by each model, with 10 classes, by source of the regret."
    publish(
        out,
        "certify",
        "Time to certify",
        note,
        table([*header, "conditional_costs", "reference_regret"], rows),
    )


PARTS = {"coverage": coverage, "tightness": tightness, "speed": speed}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS, data=False)
    for part in options.only:
        PARTS[part](options.out)
