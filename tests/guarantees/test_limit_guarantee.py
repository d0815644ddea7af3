"""The chance of returning a rule that breaks a limit, where the truth is known."""

from functools import partial

import numpy as np
import pytest

from skcalib.decisions.margins import Gauge
from skcalib.decisions.multipliers import decisions, find_multipliers
from skcalib.guarantees.limits.testing import count_shown, propose
from tests.worlds.limits import screening, ten_classes, triage, tug_of_war

ERROR = 0.2
# Two standard errors of 300 repeats above that.
TOO_OFTEN = 0.245


def test_the_guarantee_holds_and_is_nearly_tight():
    world = screening(sharpness=4, noise=1, size=10_000)
    assert 0.12 < world.simulate(2000, 4000, searches=6, tests=50, error=ERROR).broken < TOO_OFTEN


def test_every_limit_must_pass():
    world = triage(size=10_000)
    assert 0.03 < world.simulate(2000, 1200, searches=4, tests=40, error=ERROR).broken < TOO_OFTEN


def test_testing_starts_once_and_stops_at_the_first_failure():
    """Each rule flags its own random rows, so all break the limit, and pass independently."""
    world = screening(size=10_000)
    rng, n_rules = np.random.default_rng(0), 3
    passed = {"one start": 0, "a start at each": 0}
    for _ in range(300):
        rows, sample = world.draw(1000, rng)
        coins = (rng.random((1000, n_rules)) < 0.899).astype(float)
        rows = type(rows)(np.tile([0, 0.5], (1000, 1)), coins, rows.labels, rows.shares)
        rules = [np.outer(rule, [1, 0])[None] for rule in np.eye(n_rules)]
        options = world.max_rates, rows, sample, ERROR
        passed["one start"] += count_shown(rules, *options) > 0
        passed["a start at each"] += any(count_shown([r], *options) for r in rules)
    assert 0.1 < passed["one start"] / 300 < TOO_OFTEN < passed["a start at each"] / 300


@pytest.mark.parametrize(
    "make",
    [triage, ten_classes, tug_of_war, partial(triage, separation=0.002)],
    ids=["triage", "ten classes", "tug of war", "weak model"],
)
def test_the_search_reaches_the_cost_of_the_dual(make):
    world = make(size=10_000)
    rows, _ = world.draw(40_000, np.random.default_rng(0))
    gauges = [Gauge.of(max_rate, rows) for max_rate in world.max_rates]
    columns = decisions(rows, gauges, find_multipliers(rows, gauges, 0.0))
    cost = rows.costs[np.arange(len(columns)), columns].mean()
    assert cost == pytest.approx(world.least_cost(), rel=0.04)
    for limit in world.limits:
        assert world.cells(limit)[rows.labels, columns].mean() < 3e-4


def test_no_safe_candidate_strays_far_from_a_limit():
    """Between two rules whose multipliers differ tenfold, the share of referrals can jump."""
    world = triage(sharpness=4, noise=1, size=10_000)
    for seed in range(8):
        rows, sample = world.draw(500, np.random.default_rng(seed))
        penalties, _, gauges = propose(world.max_rates, rows, sample, 900, 0.05)
        least = [min(g.margin(g.counts(rows.decide(p))) for g in gauges) for p in penalties]
        # No rule is much riskier than one that is tested after it.
        later = np.maximum.accumulate(np.minimum(least, 3)[::-1])[::-1]
        assert (least > later - 1.5).all()


def test_two_binding_limits_cost_little_more_than_the_best_rule_within_them():
    world = triage((1, 1, 1), 1.5, size=10_000)
    outcome = world.simulate(4000, 2300, searches=3, tests=10)
    assert outcome.found == 1
    assert outcome.costs.mean() < 1.07 * world.least_cost()
