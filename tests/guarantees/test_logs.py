"""Bounds, scores and alarms from logs, against known truth."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from skcalib import (
    CostMonitor,
    LoggedCosts,
    certify,
    certify_decisions,
    expected_cost,
    rows_needed,
    savings_score,
)
from tests.worlds.logs import ACTIONS, DESIGNS, Design, guesser, incumbent, rule, true_costs

RUNS = 60


@pytest.mark.parametrize("name", DESIGNS)
def test_bounds_fail_no_more_often_than_they_say(name):
    # At 70% confidence, a few dozen runs show a bias that would hide at 95%.
    failures = [DESIGNS[name].failures(1_000, seed, confidence=0.7) for seed in range(RUNS)]
    assert (np.sum(failures, axis=0) <= binom.isf(1e-3, RUNS, 0.3)).all()


@pytest.mark.parametrize("name", ["uniform", "a known action", "masks", "weights", "groups"])
def test_on_many_rows_the_bounds_close_in_on_the_truth(name):
    (cost, savings), found = DESIGNS[name].truths(), DESIGNS[name].certificates(40_000, 0)
    ends = [found[0].risk_lower_bound, found[0].risk, found[0].risk_bound]
    assert ends == pytest.approx([cost] * 3, abs=0.035)
    assert [each.saving for each in found] == pytest.approx(savings, abs=0.03)
    assert [each.saving_bound for each in found] == pytest.approx(savings, abs=0.05)
    assert found[0].baseline == "the logging rule"
    assert found[0].untried_share == 0


@pytest.mark.parametrize("is_terse", [False, True])
def test_a_gap_is_reported_and_counts_at_the_worst(is_terse):
    X, log, _ = Design(gap=0.5, is_terse=is_terse).draw(20_000, 0)
    untried = (rule(X) == 1) & (X[:, 1] < 0.5)
    worst = np.where(untried, 1, true_costs(X).min(axis=1)).mean()
    found = certify(guesser(False), X, log, max_cost=1)
    assert found.untried_share == pytest.approx(untried.mean(), abs=0.03 * is_terse + 1e-9)
    assert found.untried_is_estimate == is_terse
    assert found.risk == pytest.approx(worst, abs=0.02)
    assert expected_cost(log, ACTIONS[rule(X)]) == pytest.approx(worst, abs=0.02)
    assert "could never have tried" in repr(found)
    assert json.loads(json.dumps(found.to_dict()))["n_effective"] == found.n_effective


def test_effective_rows_are_those_that_tried_the_rule():
    X, log, _ = Design().draw(900, 0)
    found = certify_decisions(log, ACTIONS[rule(X)], max_cost=1)
    assert found.n_effective == pytest.approx((log.action == ACTIONS[rule(X)]).sum())


def test_the_logged_actions_cost_their_plain_mean():
    _, log, _ = Design(exploration=0.3).draw(2_000, 0)
    found = certify_decisions(log, log.action.tolist(), baseline=log.action, max_cost=1)
    assert found.risk == expected_cost(log, log.action) == pytest.approx(log.cost.mean())
    assert (found.n_effective, found.saving) == (2_000, 0)
    assert found.risk_bound < found.risk + 0.025


def test_a_rule_saves_what_exploring_costs():
    design = Design(exploration=0.3)
    X, log, _ = design.draw(40_000, 0)
    found = certify_decisions(log, ACTIONS[incumbent(X)], baseline=log.action, max_cost=1)
    truth = design.truths()[1][0] - design.truths()[1][1]
    assert truth - 0.01 < found.saving_bound < truth + 0.002


def test_stating_the_least_chance_narrows_the_bound():
    X, log, _ = Design(is_terse=True).draw(3_000, 0)
    stated = LoggedCosts(log.action, log.cost, log.propensity, min_propensity=1 / 3)
    wide, narrow = (certify(guesser(False), X, y, max_cost=1) for y in (log, stated))
    assert narrow.risk_bound - narrow.risk_lower_bound < 0.9 * (
        wide.risk_bound - wide.risk_lower_bound
    )


def test_scores_rank_rules_by_their_true_cost():
    X, log, _ = Design(exploration=0.3).draw(20_000, 0)
    rules = [rule(X), incumbent(X), np.full(len(X), 2), true_costs(X).argmax(axis=1)]
    truths = [true_costs(X)[np.arange(len(X)), each].mean() for each in rules]
    assert [expected_cost(log, ACTIONS[each]) for each in rules] == pytest.approx(truths, abs=0.025)
    assert savings_score(log, ACTIONS[rules[0]]) == pytest.approx(1 - truths[0] / 0.45, abs=0.06)


def slips():
    X, log, _ = Design(exploration=0.3).draw(3_000, 0)
    decisions, kept = ACTIONS[rule(X)], log.action != "c"
    peeking = np.where(log.cost == 0, log.action, decisions)
    uniform = LoggedCosts(log.action, log.cost, 1 / 3)
    turned = LoggedCosts(log.action, log.cost, log.chances[:, ::-1])
    treated = LoggedCosts(np.arange(len(X)) % 3 > 0, log.cost, np.full(len(X), 2 / 3))
    return {
        "the chance of treatment": (treated, np.ones(len(X), bool), {}, "not of treatment"),
        "claimed uniform": (uniform, decisions, {}, "often than its propensities"),
        "columns reversed": (turned, decisions, {}, "often than its propensities"),
        "rows dropped": (log[kept], decisions[kept], {}, "'c' far less often"),
        "a rule that peeks": (log, peeking, {}, "the rule's action far more often"),
        "a baseline that peeks": (log, decisions, {"baseline": peeking}, "the baseline's action"),
        "inverse weights": (
            log,
            decisions,
            {"sample_weight": 1 / log.propensity, "max_weight": 10.1},
            "already accounts",
        ),
        "weights by action": (
            log,
            decisions,
            {"sample_weight": np.where(kept, 0.2, 1), "max_weight": 1},
            "often than its propensities",
        ),
        "too high": (log, decisions, {"max_cost": 0.5}, "exceeds the stated max_cost"),
        "too low": (log, decisions, {"min_cost": 0.5}, "below min_cost"),
        "no range": (log, decisions, {"max_cost": None}, "need max_cost"),
        "an unknown action": (log, np.full(len(X), "d"), {}, "'d' has no cost"),
        "cells": (log, decisions, {"cells": decisions}, "Leave out cells"),
        "hoeffding": (log, decisions, {"method": "hoeffding"}, "does not cover"),
    }


@pytest.mark.parametrize("name", slips())
def test_what_would_void_a_bound_is_refused(name):
    log, decisions, options, message = slips()[name]
    with pytest.raises(ValueError, match=message):
        certify_decisions(log, decisions, **{"max_cost": 1} | options)


def test_a_score_refuses_a_rule_that_peeks():
    log, decisions, _, message = slips()["a rule that peeks"]
    with pytest.raises(ValueError, match=message):
        expected_cost(log, decisions)


def test_rows_needed_plans_a_trial():
    n_rows, widths = rows_needed(0.04, risk=0.45, propensity=1 / 3), []
    for seed in range(20):
        _, log, _ = Design().draw(n_rows, seed)
        found = certify_decisions(log, np.full(n_rows, "c"), max_cost=1)
        widths.append(found.risk_bound - found.risk)
    assert np.mean(widths) == pytest.approx(0.04, rel=0.12)
    assert rows_needed(0.04, propensity=1 / 3) >= n_rows > 2.5 * rows_needed(0.04, risk=0.45)


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize("watches_the_log", [False, True])
def test_the_monitor_alarms_only_under_the_true_cost(watches_the_log, batch):
    design = replace(Design(), exploration=0.5)
    (cost, savings), (X, log, _) = design.truths(), design.draw(1_500, 1)
    decisions = log.action if watches_the_log else ACTIONS[rule(X)]
    cost += savings[0] * watches_the_log
    for threshold in (cost, cost / 2):
        monitor = CostMonitor(threshold)
        for start in range(0, len(X), batch):
            monitor.update(log[start : start + batch], decisions[start : start + batch])
        assert monitor.alarm_ == (threshold < cost)
        assert monitor.mean_cost_ == pytest.approx(cost, abs=0.05)


def test_a_monitor_that_moves_on_to_the_logging_rule_does_not_weight_it():
    X, log, _ = Design().draw(2_000, 0)
    monitor = CostMonitor(0.6).update(log[:1_000], ACTIONS[rule(X[:1_000])])
    assert not monitor.update(log[1_000:], log.action[1_000:]).alarm_


def test_a_rule_saves_nothing_over_itself_whatever_the_log_hides():
    X, log, _ = Design(gap=0.5, is_terse=True).draw(3_000, 0)
    found = certify_decisions(log, ACTIONS[rule(X)], baseline=ACTIONS[rule(X)], max_cost=1)
    assert (found.saving, found.n_uncompared) == (0, 0)
    assert certify_decisions(log, ACTIONS[rule(X)], baseline="a", max_cost=1).n_uncompared > 400


def test_an_action_that_had_no_chance_is_no_default_baseline():
    X, log, _ = Design().draw(3_000, 0)
    named = LoggedCosts(log.action, log.cost, dict.fromkeys(ACTIONS, 1 / 3) | {"new": 0})
    found, against_it = (
        certify_decisions(named, ACTIONS[rule(X)], baseline=baseline, max_cost=1)
        for baseline in (None, "new")
    )
    assert found.saving_bound > 0.1
    assert "none is proven against always choosing 'new'" in repr(against_it)
