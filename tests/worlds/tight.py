"""Each confidence bound on its own, against its exact population value, where it is nearly tight.

A certificate takes the least of several bounds, and most are slack for other reasons than their
confidence margins. So only these simulations would notice a margin that is too small.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from scipy.stats import multinomial

from skcalib import CalibrationBound, Limit, certify_decisions
from skcalib.costs.spec import CostSpec
from skcalib.guarantees import comparisons
from skcalib.guarantees.confidence.methods import upper_mean
from skcalib.guarantees.evidence import Evidence, LearningCurves, Rival, Scores
from skcalib.guarantees.excess import cells, conversions, regret
from skcalib.guarantees.options import Options
from skcalib.theory.margin import margin_factor, surrogate

# A world of six equally likely inputs, whose every population value is a short sum.
C = np.array([[0.0, 1, 2], [2, 0, 1], [2, 2, 0]])
CHANCES = np.array([[8, 1, 1], [1, 7, 2], [1, 1, 8], [7, 2, 1], [2, 7, 1], [1, 8, 1]]) / 10
RHO, INPUTS = CHANCES @ C, np.arange(6)
CALIBRATION = CalibrationBound("squared_hinge", C)
LOSS = CALIBRATION.loss
LABELLED = {truth: dict(enumerate(row)) for truth, row in enumerate(C)}
PRIOR = np.array([0.6, 0.3, 0.1])
N_ROWS = 3000


def believed(*mistaken: int) -> np.ndarray:
    """The costs predicted by a model that confuses some inputs with the next."""
    return RHO[(INPUTS + np.isin(INPUTS, mistaken)) % 6]


MODEL, FULL, COPY = believed(0, 2), believed(3), believed(1, 2, 3)
SCORES, RULE = LOSS.optimal_scores(MODEL), MODEL.argmin(axis=1)


def risk(costs: np.ndarray) -> float:
    return float(RHO[INPUTS, costs.argmin(axis=1)].mean())


def excess(costs: np.ndarray) -> float:
    return risk(costs) - risk(RHO)


def true_regret(costs: np.ndarray) -> float:
    return float((surrogate(LOSS, LOSS.optimal_scores(costs), RHO) - LOSS.least_risk(RHO)).mean())


def draw(rng, n: int = N_ROWS) -> tuple[np.ndarray, np.ndarray]:
    x = rng.integers(6, size=n)
    return x, (rng.random((n, 1)) > CHANCES.cumsum(axis=1)[x, :-1]).sum(axis=1)


def certified(rng, confidence: float, n: int = N_ROWS, **options):
    x, y = draw(rng, n)
    options = {name: v(x, y) if callable(v) else v for name, v in options.items()}
    options = options if "costs" in options else {"cost_matrix": LABELLED} | options
    return certify_decisions(y, RULE[x], confidence=confidence, **options)


def evidence_of(rng, reference=FULL, ratio: float | None = None, known: bool = False) -> Evidence:
    x, y = draw(rng)
    plain = Evidence.of(CostSpec.resolve(LABELLED, y), C[y], y, RULE[x], Options(), "")

    def rival(costs: np.ndarray) -> Rival:
        return Rival(costs.argmin(axis=1)[x], costs[x])

    return replace(
        plain,
        cells=x,
        scores=Scores(slice(None), SCORES[x], C[y], plain.sample, CALIBRATION),
        conditional_costs=RHO[x] if known else None,
        reference=rival(reference),
        learning=ratio and LearningCurves([[rival(reference), rival(COPY)]], 8, ratio),
    )


# Each case returns how far its bound is on the safe side of the truth.
def upper(rng, confidence, truth=None, **options):
    return certified(rng, confidence, **options).risk_bound - (truth or risk(MODEL))


def lower(rng, confidence, truth=None, **options):
    return (truth or risk(MODEL)) - certified(rng, confidence, **options).risk_lower_bound


def saving_over_a_baseline(rng, confidence):
    cert = certified(rng, confidence, baseline=lambda x, _: COPY.argmin(axis=1)[x])
    return risk(COPY) - risk(MODEL) - cert.saving_bound


def saving_over_one_action(rng, confidence):
    return RHO[:, 0].mean() - risk(MODEL) - certified(rng, confidence, baseline=0).saving_bound


def saving_under_a_prior(rng, confidence):
    rho = CHANCES * PRIOR / CHANCES.mean(axis=0) @ C
    truth = rho.mean(axis=0).min() - rho[INPUTS, RULE].mean()
    return truth - certified(rng, confidence, class_prior=PRIOR).saving_bound


def rate_in_groups(rng, confidence):
    """Each group is copies of a row, and the higher its input, the more of them."""
    x, y = draw(rng)
    rows, limit = np.repeat(np.arange(len(y)), 1 + x), Limit(truth=0, action=0, at_most=0.5)
    options = {"groups": rows, "limits": limit, "confidence": confidence}
    truth = CHANCES[RULE == 0, 0].sum() / CHANCES[:, 0].sum()
    return certify_decisions(y[rows], RULE[x][rows], **options).limits[0].bound - truth


def saving_over_constants(rng, confidence):
    return RHO.mean(axis=0).min() - risk(MODEL) - certified(rng, confidence).saving_bound


def copied_rows(rng, confidence):
    """The docs' recipe: the dearest class is copied four times, and `groups` alone undoes that."""
    x, y = draw(rng)
    rows = np.repeat(np.arange(len(y)), np.where(y == 2, 5, 1))
    options = {"cost_matrix": LABELLED, "groups": rows, "confidence": confidence}
    return certify_decisions(y[rows], RULE[x][rows], **options).risk_bound - risk(MODEL)


def hiding_the_dearest(x, y):
    """Holes that are not at random: every cost at the limit is unmeasured."""
    return np.where(C[y] == 2, np.nan, C[y])


def excess_from_cells(rng, confidence):
    return cells.cell_bound(evidence_of(rng), 1 - confidence, 2.0) - excess(MODEL)


def excess_from_cells_under_a_prior(rng, confidence):
    rho = CHANCES * PRIOR / CHANCES.mean(axis=0) @ C
    cert = certified(rng, confidence, class_prior=PRIOR, cells=lambda x, _: x)
    return cert.excess_bound - (rho[INPUTS, RULE] - rho.min(axis=1)).mean()


def least_excess(rng, confidence):
    found = evidence_of(rng, RHO)
    theirs = found.reference.columns
    return excess(MODEL) - comparisons.least_surplus(found, found.columns, theirs, 1 - confidence)


def excess_from_a_curve(rng, confidence):
    found = evidence_of(rng, ratio=excess(COPY) / excess(FULL))
    return comparisons.curve_bound(found, 1 - confidence) - excess(MODEL)


def regret_from(rng, confidence, stated=None, **world):
    options = Options(reference=FULL, reference_regret=stated)
    found = regret.informed_regret(evidence_of(rng, **world), options, 1 - confidence)
    return found.value - true_regret(MODEL)


def margins(rng, confidence):
    """Against the least population value of λ·r + E[c·g] over all λ."""
    found, r = evidence_of(rng), 0.6
    runner_up, top = np.sort(SCORES, axis=1)[:, -2:].T
    values = [
        weight * r + (RHO[INPUTS, RULE] * margin_factor(LOSS, top, runner_up, weight)).mean()
        for weight in 2.0 ** (np.arange(-6, 21) / 2)
    ]
    return conversions.margin_bound(found, found.scores.values, r, 1 - confidence) - min(values)


_BY_CLASS = (CHANCES * C.T[RULE]).sum(axis=0) / CHANCES.sum(axis=0)
_WEIGHTS = np.array([1.0, 0.5, 0.25])
_WEIGHTED = {
    "truth": np.average(_BY_CLASS, weights=_WEIGHTS * CHANCES.mean(axis=0)),
    "sample_weight": lambda _, y: _WEIGHTS[y],
    "max_weight": 1,
}
_REWEIGHTED = {"truth": PRIOR @ _BY_CLASS, "class_prior": PRIOR}
#: Bounds from Gaffke's theorem alone, which fail nearly as often as they may.
SHARP = {
    "risk_bound": upper,
    "risk_lower_bound": lower,
    "risk_bound, weighted": partial(upper, **_WEIGHTED),
    "risk_bound, copied rows with groups": copied_rows,
    "risk_bound, dearest costs unmeasured": partial(upper, costs=hiding_the_dearest, max_cost=2),
    "saving_bound over a baseline": saving_over_a_baseline,
    "saving_bound over the best constant": saving_over_constants,
    "saving_bound over one action": saving_over_one_action,
    "a limit's rate in the average group": rate_in_groups,
    "excess_lower_bound": least_excess,
    "excess from a learning curve, assumption exact": excess_from_a_curve,
    "regret from conditional_costs": partial(regret_from, known=True),
    "regret from reference_regret, exact": partial(regret_from, stated=true_regret(FULL)),
    "regret from a learning curve, assumption exact": partial(
        regret_from, ratio=true_regret(COPY) / true_regret(FULL)
    ),
}
#: Bets, intervals and union bounds, which keep some slack.
CASES = SHARP | {
    "risk_bound under class_prior": partial(upper, **_REWEIGHTED),
    "risk_lower_bound under class_prior": partial(lower, **_REWEIGHTED),
    "saving_bound under class_prior": saving_under_a_prior,
    "excess from cells": excess_from_cells,
    "excess from cells under class_prior": excess_from_cells_under_a_prior,
    "margin-aware bound": margins,
}


def failure_rate(case, repeats: int, confidence: float) -> float:
    rng = np.random.default_rng(0)
    return float(np.mean([case(rng, confidence) < 0 for _ in range(repeats)]))


def exact_failure_rate(n: int, values: tuple[float, ...], n_distributions: int) -> float:
    """Over random distributions on `values`, the most that Gaffke's 95% bound fails, exactly."""
    samples = np.array(list(combinations_with_replacement(range(len(values)), n)))
    counts = (samples[:, :, None] == np.arange(len(values))).sum(axis=1)
    bounds = np.array([upper_mean(np.take(values, each), 0.05, "gaffke") for each in samples])
    chances = np.random.default_rng(0).dirichlet(np.full(len(values), 0.5), n_distributions)
    return max(float(multinomial.pmf(counts, n, p) @ (bounds < p @ values)) for p in chances)
