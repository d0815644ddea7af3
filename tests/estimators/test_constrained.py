"""ConstrainedClassifier, as a user meets it."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import (
    ConstrainedClassifier,
    CostSensitiveLLWClassifier,
    Limit,
    LimitCostDisplay,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    certify,
    decide,
    expected_cost,
)
from skcalib.datasets import make_gaussian_mixture
from skcalib.estimators.forecasts import tuning_split
from tests.helpers import C, blobs

COSTS = {
    "low": {"low": 0, "mid": 1, "high": 2, "refer": 0.5},
    "mid": {"low": 3, "mid": 0, "high": 1, "refer": 0.5},
    "high": {"low": 6, "mid": 3, "high": 0, "refer": 0.5},
}
REFER = Limit(action="refer", at_most=0.15)
MISS = Limit(truth="high", action=["low", "mid"], at_most=0.05)


def patients(n, seed=0):
    data = make_gaussian_mixture(n, separation=1.4, priors=[5, 3, 2], random_state=seed)
    return data.X, np.array(["low", "mid", "high"])[data.y]


X, y = patients(3000)
X_NEW, Y_NEW = patients(20_000, seed=1)


def triage(estimator=None, limits=(REFER, MISS), **options):
    options = {"cost_matrix": COSTS} | options
    estimator = LogisticRegression() if estimator is None else estimator
    return ConstrainedClassifier(estimator, limits, **options)


def rates(decisions, weights=None):
    missed = np.isin(decisions[Y_NEW == "high"], ["low", "mid"])
    return np.array([np.average(decisions == "refer", weights=weights), missed.mean()])


def just_within(found):
    return ((found <= [0.15, 0.05]) & (found > [0.06, 0.002])).all()


@pytest.fixture(scope="module")
def model():
    return triage().fit(X, y)


def test_the_rule_meets_limits_that_the_plain_rule_breaks(model):
    assert just_within(rates(model.predict(X_NEW)))
    assert rates(model.estimator_.predict(X_NEW))[0] > 0.3
    matrix = pd.DataFrame(
        model.cost_spec().matrix + model.penalty_, model.outcomes_, model.classes_
    )
    by_hand = decide(
        model.estimator_.predict_outcomes(X), cost_matrix=matrix, classes=model.outcomes_
    )
    assert (by_hand == model.predict(X)).all()


def test_the_certificate_allows_for_the_choice(model):
    cert = model.certificate_
    assert [(c.limit, c.bound, c.holds) for c in cert.limits] == [
        (REFER, 0.15, True),
        (MISS, 0.05, True),
    ]
    assert all(check.rate < check.bound for check in cert.limits)
    assert (cert.n_samples, cert.confidence) == (900, 0.95)
    assert cert.n_candidates > 30
    assert (
        cert.risk_lower_bound
        < expected_cost(Y_NEW, model.predict(X_NEW), cost_matrix=COSTS)
        < cert.risk_bound
    )
    assert json.loads(json.dumps(cert.to_dict()))["limits"][0]["limit"] == REFER.to_dict()


def test_the_saving_is_against_a_rule_that_could_be_deployed(model):
    assert model.certificate_.baseline.endswith("that keeps the limits (here 'high')")
    incumbent = LogisticRegression().fit(*patients(100, seed=2))
    by_model, by_decisions = (
        triage(baseline=baseline).fit(X, y).certificate_
        for baseline in (incumbent, incumbent.predict(X))
    )
    assert by_model.saving == by_decisions.saving
    gain = [expected_cost(Y_NEW, m.predict(X_NEW), cost_matrix=COSTS) for m in (incumbent, model)]
    assert by_model.saving == pytest.approx(gain[0] - gain[1], abs=0.1)


def test_certify_judges_the_constrained_rule_and_refuses_all_its_rows(model):
    cert = certify(model, X_NEW, Y_NEW, limits=[REFER, MISS])
    assert [check.rate for check in cert.limits] == pytest.approx(rates(model.predict(X_NEW)))
    assert cert.surrogate_risk is None
    is_held_out = np.ones(len(y), bool)
    is_held_out[np.random.RandomState(0).permutation(len(y))[900:]] = False
    assert not model.estimator_.has_seen(X[is_held_out], y[is_held_out])
    with pytest.raises(ValueError, match="training data"):
        certify(model, X[is_held_out], y[is_held_out])


def test_limits_that_do_not_bind_change_nothing():
    model = triage(limits=[Limit(action="refer", at_most=0.9), Limit(action="low", at_most=1)]).fit(
        X, y
    )
    assert (model.predict(X_NEW) == model.estimator_.predict(X_NEW)).all()
    assert not model.penalty_.any()


@pytest.mark.parametrize(
    "estimator",
    [
        ExtraTreesClassifier(30, min_samples_leaf=3, random_state=0),
        make_pipeline(
            StandardScaler(),
            CostSensitiveLLWClassifier(kernel="linear", alpha=1e-3, cost_matrix=COSTS),
        ),
        FrozenEstimator(SimplexBoostingClassifier(n_estimators=5, cost_matrix=COSTS)),
    ],
    ids=["overfits", "convex", "boosting"],
)
def test_any_estimator_will_do(estimator):
    if isinstance(estimator, FrozenEstimator):
        estimator.estimator.fit(*patients(600, seed=2))
    options = {} if isinstance(estimator, ExtraTreesClassifier) else {"cost_matrix": None}
    decisions = triage(estimator, confidence=0.99, **options).fit(X, y).predict(X_NEW)
    assert (rates(decisions) <= [0.15, 0.05]).all()
    assert expected_cost(Y_NEW, decisions, cost_matrix=COSTS) < 1.25  # Always "high": 1.28.


def test_an_overconfident_model_still_meets_a_precision():
    sure = LogisticRegression().fit(*patients(1000, seed=2))
    sure.coef_, sure.intercept_ = 5 * sure.coef_, 5 * sure.intercept_
    limit = Limit(truth="high", action="high", given="action", at_least=0.85)
    decisions = triage(FrozenEstimator(sure), [limit], test_size=0.7).fit(X, y).predict(X_NEW)
    assert 0.85 < (Y_NEW[decisions == "high"] == "high").mean() < 0.95


def test_a_frozen_model_is_kept_and_must_be_fresh():
    for inner in (PlugInCostClassifier(), CostSensitiveLLWClassifier(kernel="linear", alpha=1e-3)):
        frozen = FrozenEstimator(inner.set_params(cost_matrix=COSTS).fit(*patients(1000, seed=2)))
        before = pickle.dumps(inner)
        assert just_within(rates(triage(frozen, cost_matrix=None).fit(X, y).predict(X_NEW)))
        assert pickle.dumps(inner) == before
        with pytest.raises(ValueError, match="estimator's training data"):
            triage(frozen).fit(*patients(1000, seed=2))


def test_copied_rows_count_once():
    groups = np.repeat(np.arange(600), 5)
    with pytest.raises(ValueError, match="180 held-out groups are too few"):
        triage().fit(X[groups], y[groups], groups=groups)
    groups = np.repeat(np.arange(3000), 2)
    model = triage().fit(X[groups], y[groups], groups=groups)
    assert model.certificate_.n_units == 900
    assert just_within(rates(model.predict(X_NEW)))


def test_weights_and_a_prior_say_which_population_is_limited():
    def weight(labels):
        return np.where(labels == "mid", 3.0, 1.0)

    with pytest.raises(ValueError, match="needs max_weight"):
        triage().fit(X, y, sample_weight=weight(y))
    prior = {"low": 5 / 16, "mid": 9 / 16, "high": 2 / 16}
    limit = Limit(action="mid", at_most=0.2)
    for model in (
        triage(limits=limit, max_weight=3).fit(X, y, sample_weight=weight(y)),
        triage(limits=limit, class_prior=prior).fit(X, y),
    ):
        assert 0.12 < np.average(model.predict(X_NEW) == "mid", weights=weight(Y_NEW)) < 0.2


def test_masks_given_to_fit_are_allowed_for(model):
    def mask(X):
        return pd.DataFrame({"refer": True, "mid": True, "low": X[:, 0] > 0, "high": True})

    assert (model.predict(X_NEW, available=mask(X_NEW))[X_NEW[:, 0] <= 0] != "low").all()
    masked = triage().fit(X, y, available=mask(X))
    assert just_within(rates(masked.predict(X_NEW, available=mask(X_NEW))))
    assert "available actions" in masked.certificate_.assumption


def test_costs_from_a_formula():
    def frame(X):
        return pd.DataFrame(
            {"a": X[:, 0], "b": X[:, 1], "price": np.arange(len(X)) % 2 * 0.4 + 0.1}
        )

    formula = {truth: row | {"refer": "price"} for truth, row in COSTS.items()}
    inner = PlugInCostClassifier(LogisticRegression(), cost_matrix=formula)
    with pytest.raises(ValueError, match="need max_cost"):
        triage(inner, cost_matrix=None).fit(frame(X), y)
    decisions = triage(inner, cost_matrix=None, max_cost=6).fit(frame(X), y).predict(frame(X_NEW))
    assert just_within(rates(decisions))
    assert (decisions[::2] == "refer").sum() > 2 * (decisions[1::2] == "refer").sum()


def test_a_cost_table_with_holes_takes_limits_on_shares():
    table = pd.DataFrame(COSTS).T.loc[y].reset_index(drop=True)
    table.loc[::7, "refer"], table.loc[::50, "low"] = np.inf, np.nan
    model = triage(Ridge(), [REFER], cost_matrix="precomputed", max_cost=6).fit(X, table)
    allowed = (np.arange(len(X_NEW)) % 7 > 0)[:, None] | (model.classes_ != "refer")
    assert 0.1 < rates(model.predict(X_NEW, available=allowed))[0] < 0.15
    assert 0.5 < model.score(X, table) < 1
    with pytest.raises(ValueError, match="needs the true labels"):
        model.set_params(limits=[MISS]).fit(X, table)


def test_a_conflict_names_the_limits_in_it_and_leaves_the_old_rule(model):
    limits = [REFER, Limit(action="mid", at_most=0.8), MISS, Limit(action="high", at_most=0.02)]
    refitted = pickle.loads(pickle.dumps(model)).set_params(limits=limits)
    with pytest.raises(ValueError, match="The limits conflict") as caught:
        refitted.fit(X, y)
    assert [str(limit) in str(caught.value) for limit in limits] == [True, False, True, True]
    assert (refitted.predict(X) == model.predict(X)).all()


def test_the_advised_number_of_rows_is_enough_and_not_far_more():
    limits = [REFER, Limit(truth="high", action=["low", "mid"], at_most=0.01)]
    with pytest.raises(ValueError, match="more rows") as caught:
        triage(limits=limits).fit(X[:1000], y[:1000])
    assert "conflict" not in str(caught.value)
    needed = int(re.search(r"about ([\d,]+) held-out", str(caught.value))[1].replace(",", ""))
    # Even with no miss at all, the test needs 299 severe cases, a fifth of the rows.
    assert 1400 < needed < 3500
    triage(limits=limits, test_size=needed).fit(*patients(3 * needed))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limits": []}, "limits is empty"),
        ({"limits": {"refer": 0.1}}, "limits must be a list"),
        ({"limits": Limit(action="refer", at_most=0)}, "No number of rows"),
        ({"limits": Limit(action="call", at_most=0.1)}, "names 'call'"),
        ({"estimator": Ridge()}, "needs class probabilities"),
        ({"confidence": 95}, "confidence"),
        ({"test_size": 1.5}, "test_size"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        triage(**options).fit(X, y)


def test_it_is_an_ordinary_estimator(model):
    assert (clone(model).fit(X.tolist(), y.tolist()).predict(X) == model.predict(X)).all()
    search = GridSearchCV(triage(), {"estimator__C": [1e-6, 1]}, cv=2, refit=False).fit(X, y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_the_tuning_split_keeps_groups_whole_and_every_class_known():
    labels, groups = np.r_[2, np.arange(99) % 2], np.arange(100) // 4
    for seed in range(12):
        fitting, tuning = tuning_split(np.arange(80), labels, groups, seed)
        assert set(labels[fitting]) == {0, 1, 2}
        assert set(groups[fitting]).isdisjoint(groups[tuning])
        assert sorted([*fitting, *tuning]) == list(range(80))


def test_a_model_whose_rows_all_tie_gets_the_one_rule_that_is_safe():
    for seed in range(4):
        model = triage(
            DummyClassifier(), [Limit(truth="high", action="high", at_least=0.9)], random_state=seed
        ).fit(X, y)
        assert set(model.predict(X)) == {"high"}


def test_the_display_shows_that_a_stricter_limit_costs_more(model):
    rows = X_NEW[:5000], Y_NEW[:5000]
    display = LimitCostDisplay.from_estimator(model, *rows, levels=[0.02, 0.15, 0.3, 0.9])
    assert (np.diff(display.costs) < 0).all()
    assert display.rule[0] == pytest.approx((model.predict(rows[0]) == "refer").mean())
    assert display.unlimited_cost == pytest.approx(
        expected_cost(rows[1], model.estimator_.predict(rows[0]), cost_matrix=COSTS)
    )
    assert "estimate" in display.ax_.get_ylabel()
    floor = [Limit(truth="high", action="high", at_least=0.9), Limit(action="high", at_most=0.3)]
    display = LimitCostDisplay.from_estimator(model.estimator_, *rows, limits=floor)
    assert display.costs[0] == pytest.approx(display.unlimited_cost)
    assert np.isnan(display.costs[-1])


def test_the_saving_is_over_the_best_constant_whatever_the_model_believes():
    rng = np.random.default_rng(0)
    y = (rng.random(4000) < 0.05).astype(int)
    X, matrix = rng.normal(size=(4000, 1)) + 0.3 * y[:, None], np.array([[0, 1], [2, 0]])
    model = LogisticRegression(class_weight="balanced")
    rule = ConstrainedClassifier(
        model, Limit(action=1, at_most=0.9), cost_matrix=matrix, training_prior=[0.95, 0.05]
    ).fit(X, y)
    assert "(here 0)" in rule.certificate_.baseline
    assert rule.certificate_.saving_bound < rule.certificate_.saving < -0.2


def test_the_penalty_is_a_matrix_also_when_no_limit_names_a_truth():
    X, y = blobs(1200)
    rule = ConstrainedClassifier(PlugInCostClassifier(cost_matrix=C), Limit(action=0, at_most=0.2))
    inner = rule.fit(X, y).estimator_
    penalised = inner.predict_costs(X) + inner.predict_outcomes(X) @ rule.penalty_
    assert list(penalised.argmin(axis=1)) == list(rule.predict(X)) != list(inner.predict(X))


def test_a_limit_on_a_class_without_rows_says_so():
    X, y = blobs(600)
    model = PlugInCostClassifier(cost_matrix=pd.DataFrame(C))
    limit = Limit(truth=2, action=0, at_most=0.1)
    with pytest.raises(ValueError, match="No row is truly 2"):
        ConstrainedClassifier(model, limit).fit(X[y < 2], y[y < 2])


def test_a_constant_that_may_break_a_precision_is_not_the_only_baseline():
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.48).astype(int)
    limits = [
        Limit(truth=1, action=1, at_least=0.7),
        Limit(truth=1, action=1, given="action", at_least=0.5),
    ]
    rule = ConstrainedClassifier(LogisticRegression(), limits, cost_matrix=[[0, 5], [1, 0]])
    certificate = rule.fit(rng.normal(size=(3000, 1)) + 2.5 * y[:, None], y).certificate_
    assert certificate.baseline == "the best constant action (here 0)"
    assert certificate.saving_bound < 0.48
