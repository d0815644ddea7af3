"""Subgroups, scenarios, the price of limits, time order, and plain words."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from skcalib import (
    CertifiedClassifier,
    ConstrainedClassifier,
    Limit,
    LimitCostDisplay,
    PlugInCostClassifier,
    certify,
    certify_decisions,
    cross_validate_bounds,
)
from tests.helpers import C, blobs
from tests.worlds.logs import Design
from tests.worlds.subgroups import COSTS, MISSES, Pooled, constrained, draw, rows_for, truth

X, Y = draw(3, 6_000, 0)
MISS = {"truth": 1, "action": 0, "at_most": 0.3}


def checked(X=X, y=Y, *, own=None, **options):
    return certify(Pooled(), X, y, cost_matrix=COSTS, limits=Limit(**MISS, within=own), **options)


def test_each_subgroup_is_checked_as_if_alone_and_the_worst_decides():
    [check], alone = checked(own="site").limits, {}
    for site, rows in X.groupby("site").indices.items():
        [alone[site]] = checked(X.iloc[rows], Y[rows]).limits
        assert check.subgroups[site].bound == alone[site].bound
        assert check.subgroups[site].n_rows == Y[rows].sum()
    assert (check.rate, check.bound, check.holds) == (alone[0].rate, alone[0].bound, False)
    assert f"({alone[0].n_events} of {alone[0].n_rows})" in str(check)
    assert str(check).startswith("Limit missed in 2 of 3 subgroups. The worst is where site is 0")


@pytest.mark.parametrize(
    "given",
    [
        {"own": lambda X: X["site"]},
        {"own": 1},
        {"within": "site"},
        {"within": X["site"].to_numpy()},
        {"own": "absent", "within": X["site"]},
        {"own": "site", "X": pl.from_pandas(X)},
    ],
)
def test_every_way_to_name_subgroups_gives_the_same_check(given):
    found = checked(**given)
    assert found.limits[0].bound == checked(own="site").limits[0].bound
    assert sum(each["n_samples"] for each in found.subgroups.values()) == len(X)
    assert json.loads(json.dumps(found.to_dict()))["limits"][0]["subgroups"]["2"]["holds"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"own": "Site"}, "needs X, with that column"),
        ({"own": "x"}, "into bands"),
        ({"own": lambda X: X["x"] > X["x"].median()}, "depends on the other rows"),
        ({"within": X["site"].where(X["site"] > 0)}, "missing values"),
        ({"within": X["site"][::-1]}, "index"),
        ({"within": np.resize(["north", "North"], len(X))}, "differ only by case"),
        ({"within": X}, "one label for each row"),
    ],
)
def test_bad_subgroups_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        checked(**given)


def test_a_subgroup_without_relevant_rows_fails_and_is_named():
    site = np.where((Y == 0) & (np.arange(len(Y)) < 50), "tiny", "large")
    [check] = certify_decisions(Y, Y, limits=Limit(**MISS), within=site).limits
    assert (check.holds, check.subgroups["large"].holds) == (False, True)
    assert "'tiny'" in str(check) and "at least 9 such rows" in str(check)
    with pytest.raises(ValueError, match="'tiny', a limit rests on 0 of the held-out rows"):
        constrained().fit(X.assign(site=site), Y)


@pytest.mark.parametrize("limit", [Limit(action=1, at_most=0.5), Limit(**MISS)], ids=str)
def test_under_a_prior_a_subgroups_bound_covers(limit):
    options = {"class_prior": [0.5, 0.5], "confidence": 0.7, "limits": limit}

    def check(n_rows, seed):
        X, y = draw(2, n_rows, seed)
        found = certify_decisions(y, Pooled().predict(X), within=X["site"], **options)
        return found.limits[0].subgroups[0]

    rate, runs = check(200_000, 99).rate, [check(600, seed) for seed in range(30)]
    failures = sum(each.bound < rate for each in runs)
    assert failures <= binom.isf(1e-3, 30, 0.3)
    assert np.mean([each.bound for each in runs]) < rate + 0.15


@pytest.mark.parametrize("n_subgroups", [2, 6])
def test_a_returned_rule_rarely_breaks_a_limit_in_any_subgroup(n_subgroups):
    n_rows, results = rows_for(n_subgroups, 150, 0.7), []
    for seed in range(30):
        rule = constrained(test_size=0.7, confidence=0.8).fit(*draw(n_subgroups, n_rows, seed))
        cost, misses = truth(rule.predict, n_subgroups)
        results.append([cost, misses.max() > MISSES])
    costs, broken = np.transpose(results)
    assert broken.sum() <= binom.isf(1e-3, 30, 0.2)
    assert (
        costs.mean() < 0.34
    )  # The best single threshold that keeps the limits costs 0.36 or more.


def test_a_constrained_rule_explains_itself():
    rule = pickle.loads(pickle.dumps(constrained().fit(X, Y)))
    assert rule.subgroups_ == [("site", 0), ("site", 1), ("site", 2)]
    assert rule.subgroup_penalties_[0].max() > rule.subgroup_penalties_[2].max()
    assert_array_equal(rule.predict_costs(X, penalised=True).argmin(axis=1), rule.predict(X))
    assert_allclose(rule.predict_costs(X), rule.predict_outcomes(X) @ COSTS)
    assert_array_equal([rule.predict(X[at : at + 1])[0] for at in range(20)], rule.predict(X[:20]))
    assert "The rule reads site" in rule.certificate_.assumption
    with pytest.raises(ValueError, match="site is 7 on some rows"):
        rule.predict(X.assign(site=7))
    assert np.isfinite(LimitCostDisplay.from_estimator(rule, *draw(3, 2_000, 1)).costs[-1])


def test_limits_in_two_columns_and_overall_hold_together():
    rows = X.assign(sex=np.resize(["f", "m"], len(X)))
    limits = [
        Limit(**MISS | {"at_most": 0.2}, within="site"),
        Limit(**MISS | {"at_most": 0.1}, within="sex"),
        Limit(action=1, at_most=0.7),
    ]
    rule = constrained(test_size=0.7).set_params(limits=limits).fit(rows, Y)
    misses = rule.predict(rows)[Y == 1] == 0
    assert pd.Series(misses).groupby(rows["site"][Y == 1].to_numpy()).mean().max() < 0.2
    assert pd.Series(misses).groupby(rows["sex"][Y == 1].to_numpy()).mean().max() < 0.1


def test_a_share_is_kept_in_each_subgroup_of_a_log():
    X, log, _ = Design().draw(4_000, 0)
    limit = Limit(action="a", at_most=0.3, within=lambda X: X[:, 0] < 0.6)
    decisions = (
        ConstrainedClassifier(PlugInCostClassifier(), limit, max_cost=1).fit(X, log).predict(X)
    )
    assert 0.2 < (decisions[X[:, 0] < 0.6] == "a").mean() < 0.3


def test_the_certificate_prices_the_limits():
    rule = constrained(level=0.08).fit(X, Y)
    found, rows = rule.certificate_, rule.test_indices_
    free = certify(rule.estimator_, X.iloc[rows], Y[rows]).risk
    assert found.unlimited_risk == pytest.approx(free)
    assert 0 < found.margin_cost < found.risk - free
    assert found.rows_to_halve > len(rows)
    assert f"{found.rows_to_halve:,} held-out rows would halve" in str(found)
    assert "cost nothing here" in str(constrained(level=0.9).fit(X, Y).certificate_)


SCENARIOS = {"mild": np.sqrt(C), "harsh": C**2}


@pytest.mark.parametrize("options", [{}, {"baseline": 1}, {"class_prior": [0.2, 0.3, 0.5]}])
def test_a_scenario_is_the_certificate_under_its_costs(options):
    model, (X, y) = PlugInCostClassifier(cost_matrix=C).fit(*blobs()), blobs(900, 1)
    found = certify(model, X, y, scenarios=SCENARIOS, max_cost=8, **options)
    alone = [certify(model, X, y, cost_matrix=m, **options) for m in (C, *SCENARIOS.values())]
    for one, other in zip(found.scenarios.values(), alone[1:], strict=True):
        assert (one.risk, one.risk_bound) == (other.risk, other.risk_bound)
        assert (one.saving, one.saving_bound) == (other.saving, other.saving_bound)
    assert found.worst_risk_bound == max(each.risk_bound for each in alone)
    assert found.worst_saving_bound == min(each.saving_bound for each in alone)
    assert pickle.loads(pickle.dumps(found)).to_dict() == json.loads(json.dumps(found.to_dict()))


def test_the_worst_bounds_cover_every_mixture():
    """The second scenario is truly the dearest, at 0.1, so the bound can fail."""
    matrices = [np.outer(np.eye(3)[k], [1, 1, 1]) * (1 - np.eye(3)) for k in range(3)]
    failures = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        y = rng.integers(3, size=300)
        decisions = np.where(rng.random(300) < 0.3, (y + 1) % 3, y)
        scenarios = {"second": matrices[1], "third": 0.5 * matrices[2]}
        found = certify_decisions(
            y, decisions, cost_matrix=0.5 * matrices[0], scenarios=scenarios, confidence=0.7
        )
        failures += found.worst_risk_bound < 0.1
    assert 3 <= failures <= binom.isf(1e-3, 60, 0.3)


def test_the_wrappers_and_cross_validation_take_scenarios():
    (X, y), model = blobs(900), PlugInCostClassifier(cost_matrix=C)
    limited = ConstrainedClassifier(model, Limit(action=0, at_most=0.3), scenarios=SCENARIOS)
    for wrapper in (CertifiedClassifier(model, scenarios=SCENARIOS), limited):
        rows = wrapper.fit(X, y).test_indices_
        paid = (C**2)[y[rows], wrapper.predict(X[rows])]
        assert wrapper.certificate_.scenarios["harsh"].risk == pytest.approx(paid.mean())
    [first, _] = cross_validate_bounds(model, X, y, cv=2, scenarios=SCENARIOS).certificate
    assert "Scenario 'harsh'" in str(first)


def test_bad_scenarios_are_refused():
    y = np.arange(60) % 3
    with pytest.raises(TypeError, match="must name each"):
        certify_decisions(y, y, scenarios=[C])
    with pytest.raises(ValueError, match=r"scenario 'small'.*shape"):
        certify_decisions(y, y, scenarios={"small": np.eye(2)})
    with pytest.raises(ValueError, match="no cost for the action 2"):
        certify_decisions(y, y, scenarios={"two": pd.DataFrame(C[:, :2]).rename_axis("truth")})
    log = Design().draw(60, 0)[1]
    with pytest.raises(ValueError, match="a log or a table"):
        certify_decisions(log, log.action, scenarios=SCENARIOS, max_cost=1)


@pytest.mark.parametrize(
    "wrapper", [CertifiedClassifier(LogisticRegression(), cost_matrix=COSTS), constrained(None)]
)
def test_data_in_time_order_hold_out_their_end(wrapper):
    wrapper.set_params(shuffle=False, test_size=0.25).fit(X, Y)
    assert_array_equal(wrapper.test_indices_, range(4_500, 6_000))
    assert "the last ones" in wrapper.certificate_.assumptions["order"]
    patient = (6_000 - np.arange(6_000)) // 4
    patient[-1] = patient[0]  # The first patient returns, and stays in the training part.
    held_out = wrapper.fit(X, Y, groups=patient).test_indices_
    assert held_out.min() > 4_400 and 5_999 not in held_out
    assert "order" not in wrapper.set_params(shuffle=True).fit(X, Y).certificate_.assumptions


def test_a_gain_reads_as_a_profit_and_nothing_unasked_is_said():
    y = np.arange(400) % 2
    text = str(certify_decisions(y, y * (np.arange(400) > 40), cost_matrix=[[0, 5], [0, -10]]))
    assert "Mean profit on 400 held-out rows: 4.5." in text
    assert "the expected profit is at least 4.0" in text
    assert "Avoidable" not in text
    slight = str(certify_decisions(y[:10], np.ones(10, int), cost_matrix=[[0, 5], [0, -6]]))
    assert "a loss of up to" in slight


def test_a_missed_limit_says_what_happened_first():
    y, limit = np.arange(41) % 2, Limit(action=1, at_most=0.15)
    assert str(certify_decisions(y, y, limits=limit).limits[0]).startswith(
        "Limit missed: 48.8% (20 of 41) of all rows get 1, but the limit is at most 15%."
    )
    assert "Limit met: 0% (0 of 41)" in str(certify_decisions(y, 0 * y, limits=limit))
