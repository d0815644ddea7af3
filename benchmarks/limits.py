"""Limits against known truth and against MAPIE, and the speed of deciding."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit
from scipy.stats import binom
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from benchmarks.common import arguments, publish, table, timed
from skcalib import ConstrainedClassifier, Limit, decide
from skcalib.guarantees.limits.testing import count_shown, propose
from tests.worlds.limits import World, screening, ten_classes, triage, tug_of_war

ERROR = 0.05
PRECISION = Limit(truth=0, action=0, given="action", at_least=0.9)
BAD = {"sharpness": 4.0, "noise": 1.0}


def tuning_rows(n_held_out: int) -> int:
    """The rows that ConstrainedClassifier would tune on, at its default test_size."""
    return 30 * round(n_held_out * 7 / 3 / 4 / 30)  # Whole groups and classes.


def validity(out):
    settings = [
        ("2 classes, a recall", screening(), 500),
        ("the same", screening(), 5000),
        ("the same, bad model", screening(**BAD), 2000),
        ("3 classes, a share and a miss rate", triage(), 1000),
        ("the same, bad model", triage(**BAD), 4000),
        ("the same and a precision", triage(extra=(PRECISION,)), 4000),
        ("3 classes, three recalls that barely agree", tug_of_war(), 4000),
        ("10 classes, three limits", ten_classes(), 4000),
        ("the same, bad model", ten_classes(**BAD), 4000),
        ("2 classes, groups of 5 copies", screening(design="groups"), 3000),
        ("2 classes, weights", screening(design="weights"), 1500),
        ("3 classes, two limits, class prior", triage(design="prior"), 900),
    ]
    rows = []
    for name, world, n in settings:
        outcome = world.simulate(n, tuning_rows(n), searches=20, tests=50, error=ERROR)
        rows.append([name, n, f"{outcome.found:.1%}", f"{outcome.broken:.1%}"])
    header = ["Setting", "Held-out rows", "A rule is returned", "It truly breaks a limit"]
    publish(
        out,
        "limits-validity",
        "How often a returned rule breaks a limit",
        "At 95% confidence, over 1,000 held-out samples in each setting. At most 5% may break a "
        "limit; the simulation's standard error there is 0.7 points.",
        table(header, rows),
    )


def as_tested(world: World, n: int) -> list[Limit]:
    """Ceilings at the largest held-out rates that pass the exact test."""
    tightened = []
    for limit in world.limits:
        trials = round(n * (1 if limit.truth is None else world.truth[:, limit.truth].mean()))
        tightened.append(replace(limit, at_most=binom.ppf(ERROR, trials, limit.level) / trials))
    return tightened


def cost(out):
    rows = []
    for prior, separation in [
        ((1, 1, 1), 1),
        ((1, 1, 1), 1.5),
        ((5, 3, 2), 1.5),
        ((5, 3, 2), 2),
        ((6, 3, 1), 1.5),
        ((6, 3, 1), 2.5),
    ]:
        world = triage(prior, separation)
        free, best = world.judge((world.truth @ world.matrix).argmin(axis=1))[0], world.least_cost()
        assert all(world.least_cost([limit]) < best for limit in world.limits), "Both must bind."
        outcome = world.simulate(4000, tuning_rows(4000), searches=25, tests=8, error=ERROR)
        ratios = np.array([outcome.costs.mean(), world.least_cost(as_tested(world, 4000))]) / best
        name = ":".join(map(str, prior))
        rows.append(
            [name, separation, free, best, f"{outcome.found:.1%}", *map("{:.3f}".format, ratios)]
        )
    header = ["Classes", "Separation", "Cost without limits", "Best cost within them"]
    publish(
        out,
        "limits-cost",
        "What showing the limits costs",
        "Refer at most 15%, and miss at most 5% of the last class. Both limits bind, and 4,000 "
        "rows are held out. Ratios are to the best cost within the limits. The last column is the "
        "best rule whose true rates are those that just pass a test on that many rows: the price "
        "of the evidence, whatever the search.",
        table([*header, "A rule is returned", "Its cost ratio", "Ratio that just passes"], rows),
        "One floor on recall (90%), at 95% confidence for all. Each figure is the true cost above "
        "that of the best rule with that recall, as a share of it, over the same 100 samples.",
        table(["Method", "500 held-out rows", "2,000"], beside_mapie()),
        "The width of the chosen rule's bound on cost, over the normal approximation's, on 2,000 "
        "held-out rows; the mean of 100 samples. The rows chose the rule, so it gets only a share "
        "of α. The last column is what fresh rows would give.",
        table(["Setting", "Width", "With equal shares", "With all of α"], bound_widths()),
    )


def bound_widths(n: int = 2000):
    worlds = {"A recall": screening(), "Two limits": triage(), "Ten classes": ten_classes()}
    for name, world in worlds.items():
        rng, widths = np.random.default_rng(3), []
        for _ in range(100):
            tuning, (rows, sample) = world.draw(tuning_rows(n), rng), world.draw(n, rng)
            penalties, shares, _ = propose(world.max_rates, *tuning, n, ERROR)
            if count := count_shown(penalties, world.max_rates, rows, sample, ERROR):
                paid = world.matrix[rows.labels, rows.decide(penalties[count - 1])]
                errors = ERROR * np.array([shares[count - 1], 1 / len(shares), 1])
                bounds = [sample.upper(paid, 0, world.matrix.max(), error) for error in errors]
                widths.append((bounds - paid.mean()) / (1.645 * paid.std() / np.sqrt(n)))
        yield [name, *np.mean(widths, axis=0).tolist()]


def beside_mapie():
    from mapie.risk_control import BinaryClassificationController

    world, rng = screening(), np.random.default_rng(2)
    best, positive = world.least_cost(), world.model[:, 1]
    fine = expit(np.linspace(-8, 0, 200))
    settings = {
        "MAPIE, defaults": {},
        "MAPIE, fixed sequence": {"fwer_method": "fixed_sequence"},
        "MAPIE, fixed sequence, finer grid": {
            "fwer_method": "fixed_sequence",
            "list_predict_params": fine,
        },
        "MAPIE, split fixed sequence": {"fwer_method": "split_fixed_sequence"},
    }
    excess = {name: {500: [], 2000: []} for name in ["skcalib", *settings]}
    for n in (500, 2000):
        for _ in range(100):
            tuning, held_out = world.draw(tuning_rows(n), rng), world.draw(n, rng)
            penalties = propose(world.max_rates, *tuning, n, ERROR).penalties
            count = count_shown(penalties, world.max_rates, *held_out, ERROR)
            # A method that finds nothing flags every row.
            rules = dict.fromkeys(excess, np.ones(len(positive), int))
            if count:
                rules["skcalib"] = (world.model @ (world.matrix + penalties[count - 1][0])).argmin(
                    axis=1
                )
            for name, options in settings.items():
                peer = BinaryClassificationController(
                    np.asarray, "recall", 0.9, 1 - ERROR, **options
                )
                with warnings.catch_warnings(action="ignore"):
                    if "split" in name:
                        peer.learn_fixed_sequence_order(tuning[0].probabilities, tuning[0].labels)
                    peer.calibrate(held_out[0].probabilities, held_out[0].labels)
                if peer.best_predict_param is not None:
                    rules[name] = (positive >= peer.best_predict_param).astype(int)
            for name, columns in rules.items():
                excess[name][n].append(world.judge(columns)[0] / best - 1)
    return [[name, *(f"{np.mean(e):.1%}" for e in by_n.values())] for name, by_n in excess.items()]


def min_cost_flow(costs: np.ndarray, capacity: int) -> None:
    """The same problem in OR-Tools, which needs whole costs."""
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    (n, k), flow = costs.shape, SimpleMinCostFlow()
    rows, actions = np.divmod(np.arange(n * k), k)
    flow.add_arcs_with_capacity_and_unit_cost(
        np.r_[rows, n + np.arange(k)],
        np.r_[n + actions, np.full(k, n + k)],
        np.r_[np.ones(n * k, int), np.full(k, capacity)],
        np.r_[np.round(costs.ravel() * 1e4).astype(int), np.zeros(k, int)],
    )
    flow.set_nodes_supplies(np.r_[np.arange(n), n + k], np.r_[np.ones(n, int), -n])
    assert flow.solve() == flow.OPTIMAL


def speed(out):
    rng = np.random.default_rng(0)
    costs, matrix = rng.random((1_000_000, 10)), rng.random((10, 10))
    mask, batch = costs >= costs[:, :1], costs[:100_000]
    graded = np.square(rng.normal(25, 8, (20_000, 1)) - np.arange(50))
    square = rng.random((1000, 1000))
    probabilities = costs / costs.sum(axis=1, keepdims=True)
    world = triage(extra=(PRECISION,), size=100_000)
    X, y = world.X, world.labels(np.arange(100_000), rng)
    named = {truth: dict(enumerate(row)) for truth, row in enumerate(world.matrix)}
    model = LogisticRegression().fit(X[:5000] + 0.01, y[:5000])

    def constrain(estimator):
        return lambda: ConstrainedClassifier(estimator, world.limits, cost_matrix=named).fit(X, y)

    calls = {
        "`decide`, 1,000,000 rows and 10 actions": lambda: decide(costs),
        "the same with `available`": lambda: decide(costs, available=mask),
        "the same from probabilities": lambda: decide(probabilities, cost_matrix=matrix),
        "`decide`, 100,000 rows, one capacity": lambda: decide(batch, capacity={0: 500}),
        "the same, three capacities": lambda: decide(batch, capacity={0: 500, 1: 1000, 2: 5000}),
        "the same, all ten actions full": lambda: decide(
            batch + np.arange(10) / 10, capacity=dict.fromkeys(range(10), 10_000)
        ),
        "`decide`, 20,000 rows, 50 full actions on a scale": lambda: decide(
            graded, capacity=dict.fromkeys(range(50), 410)
        ),
        "OR-Tools' min-cost flow on the same": lambda: min_cost_flow(graded, 410),
        "`decide`, 1,000 rows to 1,000 actions": lambda: decide(
            square, capacity=dict.fromkeys(range(1000), 1)
        ),
        "scipy's `linear_sum_assignment` on the same": lambda: linear_sum_assignment(square),
        "`LogisticRegression` alone, 100,000 rows": lambda: LogisticRegression().fit(X, y),
        "`ConstrainedClassifier` around it, three limits": constrain(LogisticRegression()),
        "the same around a frozen model": constrain(FrozenEstimator(model)),
    }
    rows = [[name, timed(call, budget=0.5)[1]] for name, call in calls.items()]
    publish(out, "limits-speed", "Time to decide", table(["Call", "Seconds"], rows))


if __name__ == "__main__":
    parts = {"validity": validity, "cost": cost, "speed": speed}
    args = arguments(__doc__, parts, data=False)
    for part in args.only:
        parts[part](args.out)
