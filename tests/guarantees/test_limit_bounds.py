"""Limits as values, and the bounds on their rates."""

import json
import pickle

import numpy as np
import pytest
from scipy.stats import binomtest

from skcalib import Limit
from skcalib.costs.spec import CostSpec
from skcalib.decisions.limit import MaxRate
from skcalib.guarantees.confidence.sample import PriorSample, Sample
from skcalib.guarantees.limits.check import LimitCheck
from skcalib.guarantees.limits.rates import RateEvidence, check_limit

OUTCOMES, ACTIONS = np.array(["high", "low"]), np.array(["high", "low", "refer"])
# Rows are truths and columns are actions.
COUNTS = np.array([[80, 5, 15], [20, 800, 80]])
LABELS, COLUMNS = np.divmod(np.repeat(range(6), COUNTS.ravel()), 3)


def check(limit, sample=None, labels=LABELS, columns=COLUMNS, error=0.05):
    sample = sample or Sample(len(columns))
    spec = CostSpec(ACTIONS, None if labels is None else OUTCOMES)
    return check_limit(limit, spec, labels, columns, sample, error)


def test_a_limit_is_a_value():
    limit = Limit(truth=["high"], action=np.array(["mid", "low"]), at_most=np.float64(0.05))
    assert repr(limit) == "Limit(truth='high', action=['low', 'mid'], at_most=0.05)"
    copies = [eval(repr(limit)), pickle.loads(pickle.dumps(limit)), Limit(**limit.to_dict())]
    assert {limit, *copies} == {Limit(truth="high", action=["low", "mid"], at_most=0.05)}
    assert limit != Limit(truth="high", action=["low", "mid"], at_least=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": 1, "at_most": 0.1}, "needs action"),
        ({"action": 1}, "exactly one"),
        ({"action": 1, "at_most": 0.2, "at_least": 0.1}, "exactly one"),
        ({"action": 1, "at_most": 15}, "from 0 to 1"),
        ({"action": 1, "at_least": np.nan}, "from 0 to 1"),
        ({"action": [], "at_most": 0.1}, "non-empty"),
        ({"action": 1, "at_most": 0.1, "given": "action"}, "needs truth"),
        ({"action": 1, "truth": 1, "at_most": 0.1, "given": "label"}, "given must be"),
    ],
)
def test_a_meaningless_limit_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Limit(**arguments)


def test_a_limit_must_name_known_labels():
    with pytest.raises(ValueError, match="names 'Refer', but the actions are"):
        check(Limit(action="Refer", at_most=0.1))
    with pytest.raises(ValueError, match="names 'refer', but the true classes are"):
        check(Limit(truth="refer", action="low", at_most=0.1))
    with pytest.raises(ValueError, match="needs the true labels"):
        check(Limit(truth="high", action="low", at_most=0.1), labels=None)
    assert check(Limit(action="refer", at_most=0.2), labels=None).rate == 0.095


@pytest.mark.parametrize(
    ("limit", "events", "trials", "holds"),
    [
        (Limit(action="refer", at_most=0.12), 95, 1000, True),
        (Limit(action=["high", "refer"], at_least=0.19), 195, 1000, False),
        (Limit(truth="high", action="low", at_most=0.1), 5, 100, False),
        (Limit(truth="high", action="high", at_least=0.7), 80, 100, True),
        (Limit(truth="high", action="high", given="action", at_least=0.75), 80, 100, False),
        (Limit(truth="high", action="low", given="action", at_most=0.02), 5, 805, True),
    ],
)
def test_bounds_are_clopper_and_pearsons(limit, events, trials, holds):
    side = "less" if limit.is_at_most else "greater"
    exact = binomtest(events, trials, alternative=side).proportion_ci()[limit.is_at_most]
    # Groups of one row take the route for dependent rows, and must arrive at the same bound.
    for sample in (Sample(1000), Sample(1000, groups=np.arange(1000))):
        found = check(limit, sample)
        assert found.rate == pytest.approx(events / trials)
        assert found.bound == pytest.approx(exact, rel=1e-3)
        assert found.holds is holds


def test_an_empty_denominator_shows_nothing():
    limit = Limit(truth="high", action="refer", given="action", at_least=0.1)
    for sample in (Sample(1000), Sample(1000, groups=np.arange(1000) // 5)):
        found = check(limit, sample, columns=COLUMNS % 2)
        assert (found.holds, found.bound) == (False, 0)
        assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["rate"] is None
        assert "no held-out row shows" in str(found)


def test_a_class_that_the_costs_lack_is_a_false_alarm():
    limit = Limit(truth="high", action="high", given="action", at_least=0.5)
    assert check(limit, labels=np.where(LABELS == 1, -1, 0)).rate == pytest.approx(0.8)


def test_sentences_round_to_the_safe_side():
    max_rate, floor = Limit(action="a", at_most=0.15), Limit(action="a", at_least=0.5)
    assert str(LimitCheck(max_rate, 0.1, 0.12301, True)) == (
        "Limit met: 10% of all rows get 'a', and the limit is at most 15%. The true rate is at "
        "most 12.4%."
    )
    assert str(LimitCheck(max_rate, 0.14, 0.15, True)).endswith("the limit is at most 15%.")
    assert str(LimitCheck(floor, 0.51, 0.49999, False)).endswith("may be as low as 49.9%.")


def test_a_prior_reweights_shares_but_not_the_rates_within_a_class():
    sample = PriorSample(LABELS, np.array([0.5, 0.5]))
    miss = Limit(truth="high", action="low", at_most=0.1)
    assert check(miss, sample).bound == check(miss).bound
    assert check(Limit(action="high", at_most=0.5), sample).rate == pytest.approx(0.4 + 1 / 90)


def independent(rng, n):
    return np.arange(n), Sample(n), np.zeros(n, int)


def copied_in_groups(rng, n):
    return np.arange(n) // 5, Sample(n, groups=np.arange(n) // 5), np.zeros(n, int)


def weighted(rng, n):
    return np.arange(n), Sample(n, weights=rng.choice([0.02, 1], n, p=[0.8, 0.2])), np.zeros(n, int)


def reweighted(rng, n):
    labels = (np.arange(n) < n // 10).astype(int)
    return np.arange(n), PriorSample(labels, np.array([0.3, 0.7])), labels


@pytest.mark.parametrize(
    ("design", "least"),
    [(independent, 0.14), (copied_in_groups, 0.11), (weighted, 0.11), (reweighted, 0.05)],
)
def test_a_rate_just_over_its_limit_is_shown_at_most_as_often_as_allowed(design, least):
    """At an error of 0.2. Treating dependent or weighted rows as plain errs over 0.3."""
    rng, n, limit = np.random.default_rng(0), 1000, Limit(action="high", at_most=0.3)
    max_rate, shown = MaxRate.of(limit, OUTCOMES, ACTIONS), []
    for _ in range(500):
        unit, sample, labels = design(rng, n)
        columns = (rng.random(n)[unit] > 0.3001).astype(int)
        shown.append(RateEvidence(max_rate, labels, columns, sample).shows(0.2))
    assert least < np.mean(shown) < 0.23
