"""Bounds from logs: how often they fail, and their width beside an asymptotic interval.

Run as: python -m benchmarks.log_bounds --data DIR
"""

import warnings
from argparse import Namespace

import numpy as np
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor

from benchmarks.common import arguments, geometric_mean, publish, table
from benchmarks.data import load
from benchmarks.made_logs import capped, drawn, weak_rule
from skcalib import LoggedCosts, PlugInCostClassifier, certify
from tests.worlds.logs import DESIGNS

RUNS, ROWS = 600, 1_000
TABLES = ["bank_marketing", "diamonds", "hotel_rooms", "nhanes_health", "pendigits", "satimage"]
HELD_OUT, DRAWS = 3_000, 40


def failures(name: str) -> list:
    shares = np.mean([DESIGNS[name].failures(ROWS, seed) for seed in range(RUNS)], axis=0)
    return [name, *(f"{share:.1%}" for share in shares)]


def coverage(options: Namespace) -> None:
    header = ["Log", "Cost, upper", "Cost, lower", "Saving over the logging rule"]
    publish(
        options.out,
        "logs-coverage",
        "How often the bounds from a log fail",
        f"{RUNS:,} logs of {ROWS:,} rows for each design, at 95% confidence. A true rate of 5% "
        f"would show as {1.96 * (0.05 * 0.95 / RUNS) ** 0.5:.1%} more or less.",
        table(
            [*header, "Over a rule of X", "Over the best constant"],
            Parallel(-1)(map(delayed(failures), DESIGNS)),
        ),
    )


def cressie_read(log, decisions: np.ndarray, highest: float, least_chance: float) -> float:
    """The upper end of its two-sided 90% interval, which is told the largest weight."""
    from estimators.bandits.cressieread import Interval

    interval = Interval(wmax=1 / least_chance)
    for chance, cost, is_same in zip(
        log.propensity, log.cost, log.action == decisions, strict=True
    ):
        interval.add_example(chance, cost / highest, float(is_same))
    return highest * interval.get(alpha=0.1)[1]


def widths_on(folder, name: str) -> list[list]:
    warnings.simplefilter("ignore")
    split = capped(load(folder, [name])[0].split()).scaled()
    old, (_, n_actions) = weak_rule(split), split.costs.shape
    highest, rows = max(split.costs.max(), split.test_costs.max()), []
    model = PlugInCostClassifier(LGBMRegressor(verbosity=-1, n_jobs=1), cost_matrix="precomputed")
    model.fit(split.X, split.costs)
    decisions, rng = model.predict(split.X_test), np.random.default_rng(0)
    truth = split.paid(decisions).mean()
    for exploration in (1.0, 0.2, 0.02):
        found = []
        for seed in range(DRAWS):
            at = rng.integers(len(decisions), size=HELD_OUT)
            held_out = split._replace(X=split.X_test[at], costs=split.test_costs[at])
            log = drawn(held_out, old(held_out.X), exploration, seed)
            y = LoggedCosts(log.action, log.cost, log.chances, actions=range(n_actions))
            ours = certify(model, held_out.X, y, max_cost=highest, allow_overlap=True).risk_bound
            found.append([ours, cressie_read(log, decisions[at], highest, exploration / n_actions)])
        ours, theirs = np.transpose(found) - truth
        failed = [int((each < 0).sum()) for each in (ours, theirs)]
        rows.append(
            [name, f"{exploration:.0%}", truth, ours.mean(), ours.mean() / theirs.mean(), *failed]
        )
    return rows


def widths(options: Namespace) -> None:
    found = Parallel(-1)(delayed(widths_on)(options.data, name) for name in options.sets or TABLES)
    rows = [row for each in found for row in each]
    ratios, header = [row[4] for row in rows], ["Set", "Exploration", "True cost", "Width"]
    publish(
        options.out,
        "logs-widths",
        "The width of a log's upper bound",
        f"The mean distance from the true cost to the 95% bound, over {DRAWS} logs of {HELD_OUT:,} "
        f"rows. It is {geometric_mean(ratios):.2f} times that of vw-estimators' Cressie-Read "
        f"interval in geometric mean, and {np.median(ratios):.2f} in the median.",
        table([*header, "Over Cressie-Read's", "Our failures", "Its failures"], rows),
    )


PARTS = {"coverage": coverage, "widths": widths}

if __name__ == "__main__":
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen)
