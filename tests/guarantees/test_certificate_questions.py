"""What a certificate says about savings, what is avoidable, limits, priors and holes."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import (
    BoundsDisplay,
    CertifiedClassifier,
    Challenger,
    CostMonitor,
    Limit,
    PlugInCostClassifier,
    certify,
    certify_decisions,
    cross_validate_bounds,
    decompose_risk,
    expected_cost,
    make_bound_scorer,
)
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib.datasets import make_gaussian_mixture
from skcalib.guarantees import observe
from tests.helpers import PHIS, C, numbers

TRAIN, TEST = (
    make_gaussian_mixture(n, n_features=8, cost_matrix=C, random_state=n) for n in (1200, 6000)
)
STRONG = PlugInCostClassifier(cost_matrix=C)
CHALLENGER = Challenger(STRONG).fit(TRAIN.X, TRAIN.y)


def weak(phi="squared_hinge", **params):
    model = LLW(phi, kernel="linear", **{"cost_matrix": C} | params)
    return model.fit(TRAIN.X[:40], TRAIN.y[:40])


MODEL = weak()


def certified(model=MODEL, **options):
    return certify(model, TEST.X, TEST.y, **options)


def true_excess(model):
    rho = TEST.conditional_costs
    return (rho[np.arange(len(rho)), model.predict(TEST.X)] - rho.min(axis=1)).mean()


def cost(decisions, **options):
    return expected_cost(TEST.y, decisions, cost_matrix=C, **options)


@pytest.mark.parametrize("phi", PHIS)
def test_a_challenger_brackets_the_true_excess_for_every_phi(phi):
    cert = certified(model := weak(phi), reference=CHALLENGER)
    assert 0 < cert.excess_lower_bound < true_excess(model) < cert.excess_bound < 0.7 * cert.risk
    assert cert.regret_source == "challenger"
    assert not cert.regret_is_estimate
    assert cert.calibration_bound >= cert.excess_bound
    assert "If the challenger's learning curve" in str(cert)
    assert "2 times as far" in cert.assumption


@pytest.mark.parametrize(
    "challenger",
    [
        Challenger(LLW(cost_matrix=C, kernel="rbf")),
        Challenger(LLW("hinge", cost_matrix=C, kernel="rbf")),
        Challenger(GridSearchCV(make_pipeline(StandardScaler(), STRONG), {}, cv=2)),
        make_pipeline(StandardScaler(), Challenger(STRONG)),
        FrozenEstimator(CHALLENGER),
    ],
    ids=["convex", "hinge", "search", "in a pipeline", "frozen"],
)
def test_any_of_our_models_can_challenge_even_a_foreign_one(challenger):
    foreign = LogisticRegression().fit(TRAIN.X, TRAIN.y)
    cert = certified(foreign, cost_matrix=C, reference=challenger.fit(TRAIN.X, TRAIN.y))
    assert cert.excess_method == "challenger"
    assert 0 < cert.excess_lower_bound < true_excess(foreign) < cert.excess_bound
    assert cert.calibration_bound is None
    assert cert.rule == "LogisticRegression.predict"


def test_copies_are_fitted_on_disjoint_parts_that_hold_every_class():
    y = np.r_[np.arange(159) % 2, 2]
    challenger = Challenger(LLW(cost_matrix=C, kernel="rbf")).fit(TRAIN.X[:160], y)
    first, second = ({row[0] for row in copy.landmarks_} for copy in challenger.copies_)
    assert {len(first), len(second)} <= {20, 21}
    assert first & second == {TRAIN.X[159, 0]}
    assert_array_equal(challenger.predict(TEST.X), challenger.estimator_.predict(TEST.X))


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (PlugInCostClassifier(DummyClassifier(), cost_matrix=C), "does not beat the best constant"),
        (LLW(cost_matrix=C), "beats the challenger by more"),
    ],
)
def test_a_curve_that_the_rows_contradict_is_dropped_with_the_reason(estimator, reason):
    challenger = Challenger(estimator, ratio=50)
    cert = certified(CHALLENGER.estimator_, reference=challenger.fit(TRAIN.X[:60], TRAIN.y[:60]))
    assert reason in str(cert)
    assert cert.excess_method == "cost"
    assert cert.excess_bound > cert.risk_bound
    assert "more than the best possible" not in str(cert)


def test_what_cannot_challenge_is_refused():
    for estimator in (LogisticRegression(), FrozenEstimator(MODEL)):
        with pytest.raises(ValueError, match="needs one of our estimators"):
            Challenger(estimator).fit(TRAIN.X, TRAIN.y)
    with pytest.raises(ValueError, match="at least 40 independent samples"):
        Challenger(STRONG).fit(TRAIN.X[:30], TRAIN.y[:30])
    with pytest.raises(ValueError, match="other costs"):
        certified(reference=Challenger(PlugInCostClassifier()).fit(TRAIN.X, TRAIN.y))
    with pytest.raises(ValueError, match="class_prior that is certified"):
        certified(reference=CHALLENGER, class_prior=[0.8, 0.1, 0.1])
    with pytest.raises(ValueError, match="reference's training data"):
        certify(MODEL, TRAIN.X[100:], TRAIN.y[100:], reference=CHALLENGER)


def test_every_tool_takes_a_challenger():
    cert, model = certified(reference=CHALLENGER), LLW(cost_matrix=C, kernel="linear", alpha=30.0)
    for bound in ("excess", "calibration"):
        scorer = make_bound_scorer(bound, reference=CHALLENGER)
        assert scorer(MODEL, TEST.X, TEST.y) == -getattr(cert, f"{bound}_bound")
    parts = decompose_risk(MODEL, TEST.X, TEST.y, reference=CHALLENGER)
    assert parts.excess_lower_bound.value == cert.excess_lower_bound
    assert parts.excess_bound.value == cert.excess_bound
    assert 0 < parts.estimation.value + parts.approximation.value < parts.regret.value
    options = {
        "reference": Challenger(STRONG),
        "baseline": DummyClassifier(),
        "limits": Limit(action=0, at_most=0.99),
    }
    wrapped = CertifiedClassifier(model, test_size=0.5, **options).fit(TEST.X, TEST.y)
    assert wrapped.certificate_.excess_method == "challenger"
    assert "DummyClassifier" in wrapped.certificate_.baseline
    results = cross_validate_bounds(model, TEST.X, TEST.y, cv=2, **options)
    assert (results.excess_lower_bound > 0).all()
    assert (results.excess_bound < results.risk).all()
    assert (results.risk_lower_bound < results.risk).all()
    assert (results.saving_bound < results.saving).all()
    assert list(results.limits_hold) == [c.limits[0].holds for c in results.certificate]
    lines = {line.get_label(): line for line in BoundsDisplay.from_cv_results(results).ax_.lines}
    assert_allclose(lines["Avoidable: at most, if as assumed"].get_xdata(), results.excess_bound)
    assert_allclose(lines["Avoidable: at least"].get_xdata(), results.excess_lower_bound)


def test_a_baseline_is_a_model_its_decisions_or_one_action():
    best, theirs = CHALLENGER.estimator_, MODEL.predict(TEST.X)
    cert = certified(best, baseline=MODEL)
    assert cert.saving == pytest.approx(cost(theirs) - cert.risk)
    assert cert.saving_bound == certified(best, baseline=pd.Series(theirs)).saving_bound > 0
    assert cert.saving_bound > certified().risk_lower_bound - cert.risk_bound
    each = [certified(best, baseline=action) for action in range(3)]
    assert [c.saving + c.risk for c in each] == pytest.approx(C[TEST.y].mean(axis=0))
    assert certified(best).saving == min(c.saving for c in each)
    assert "Saving: none" in str(certified(baseline=best))
    with pytest.raises(ValueError, match="baseline's training data"):
        certify(MODEL, TRAIN.X[100:], TRAIN.y[100:], baseline=best)
    with pytest.raises(ValueError, match="has no cost"):
        certified(baseline="wait")


def test_the_saving_over_constants_covers_each_of_them():
    # The cheapest constant is steady, and the other so variable that its bound is lower.
    decisions = np.arange(400) % 2
    costs = np.column_stack([2.0 * decisions, 22.0 * (np.arange(400) % 20 == 0)])
    cert, *each = (
        certify_decisions(costs, decisions, cost_matrix="precomputed", max_cost=22, baseline=k)
        for k in (None, 0, 1)
    )
    assert cert.saving == each[0].saving < each[1].saving
    assert cert.saving_bound == each[1].saving_bound < each[0].saving_bound


def test_plain_decisions_get_the_models_certificate():
    limits = [Limit(action=1, at_most=0.9), Limit(truth=2, action=2, at_least=0.99)]
    ours = certified(limits=limits)
    plain = certify_decisions(TEST.y, MODEL.predict(TEST.X), cost_matrix=C, limits=limits)
    for name in (
        "risk_bound",
        "risk_lower_bound",
        "saving_bound",
        "excess_bound",
        "limits",
        "costs",
    ):
        assert getattr(plain, name) == getattr(ours, name)
    assert [check.holds for check in plain.limits] == [True, False]


def test_a_class_prior_reweights_the_rows_and_an_absent_class_costs_its_most():
    prior, decisions = np.array([0.8, 0.15, 0.05]), MODEL.predict(TEST.X)
    cert = certified(class_prior=prior)
    assert cert.risk == pytest.approx(
        cost(decisions, sample_weight=(prior / np.bincount(TEST.y))[TEST.y])
    )
    assert cert.risk_lower_bound < cert.risk < cert.risk_bound < 1.25 * cert.risk
    assert cert.risk_bound < certified(class_prior=prior, method="betting").risk_bound
    assert certified(weak(class_prior=prior)).costs["class_prior"] == pytest.approx(prior)
    seen = TEST.y < 2
    assert (
        certify(MODEL, TEST.X[seen], TEST.y[seen], class_prior=prior).risk_bound > cert.risk + 0.3
    )
    with pytest.raises(ValueError, match="beside groups"):
        certified(class_prior=prior, groups=np.arange(6000))


def test_a_hole_takes_its_least_favourable_value_in_each_bound():
    rng, decisions = np.random.default_rng(0), MODEL.predict(TEST.X)
    hidden = rng.random(TEST.costs.shape) < 0.1

    def with_holes_as(value, **options):
        costs = np.where(hidden, value, TEST.costs)
        return certify_decisions(TEST.y, decisions, costs=costs, max_cost=8, **options)

    cert = with_holes_as(np.nan)
    assert cert.risk_bound == with_holes_as(8).risk_bound
    assert cert.risk_lower_bound == with_holes_as(0).risk_lower_bound
    for value in (0, 3, 8):
        assert cert.saving_bound < with_holes_as(value).saving_bound
        assert cert.excess_bound >= with_holes_as(value).excess_bound
    assert cert.risk == pytest.approx(cost(decisions), rel=0.05)
    assert f"leaving out {cert.n_unmeasured} rows" in str(cert)
    assert with_holes_as(np.nan, baseline=decisions).saving_bound > -0.01


def test_the_model_and_its_rivals_choose_among_the_allowed_actions():
    def table(data):
        return np.where((data.X[:, :1] > 0) & (np.arange(3) == 1), np.inf, data.costs)

    make = {"cost_matrix": "precomputed", "max_cost": 8}
    model = LLW(kernel="linear", **make).fit(TRAIN.X[:40], table(TRAIN)[:40])
    challenger = Challenger(PlugInCostClassifier(**make)).fit(TRAIN.X, table(TRAIN))
    cert = certify(model, TEST.X, table(TEST), reference=challenger)
    decisions = model.predict(TEST.X, available=np.isfinite(table(TEST)))
    assert cert.risk == pytest.approx(cost(decisions))
    assert cert.calibration_bound is None
    assert "not allowed" in str(cert)
    assert "(here 1)" not in cert.baseline
    with pytest.raises(ValueError, match="not allowed"):
        certify(model, TEST.X, table(TEST), baseline=1)


def test_a_formula_is_certified_and_recorded():
    frame = pd.DataFrame(TEST.X).add_prefix("x").assign(amount=np.linspace(1, 50, 6000))
    y = np.where(TEST.y == 0, "fraud", "ok")
    formula = {"fraud": {"pass": "amount", "check": 5}, "ok": {"pass": 0, "check": 5}}
    model = PlugInCostClassifier(cost_matrix=formula).fit(frame[::2], y[::2])
    cert = certify(model, frame[1::2], y[1::2], max_cost=50)
    passed = model.predict(frame[1::2]) == "pass"
    assert cert.risk == pytest.approx(
        np.where(passed, frame.amount[1::2] * (y[1::2] == "fraud"), 5).mean()
    )
    assert "amount" in json.dumps(cert.to_dict())


def test_the_surrogate_uses_a_part_of_very_many_rows_and_the_cost_all(monkeypatch):
    whole = certified(reference=CHALLENGER)
    monkeypatch.setattr(observe, "_MOST_SCORED_ROWS", 3000)
    part = certified(reference=CHALLENGER)
    assert (part.risk_bound, part.excess_bound) == (whole.risk_bound, whole.excess_bound)
    assert part.surrogate_risk == pytest.approx(whole.surrogate_risk, rel=0.1)
    assert part.surrogate_regret > whole.surrogate_regret
    assert decompose_risk(MODEL, TEST.X, TEST.y, reference=CHALLENGER).estimation.value > 0


def test_it_reads_in_a_managers_order_and_is_json():
    cert = certified(reference=CHALLENGER, limits=Limit(action=1, at_most=0.9))
    starts = [line.split()[0] for line in str(cert).splitlines()]
    assert starts[:8] == [
        "Mean",
        "Each",
        "Cost:",
        "Saving:",
        "Avoidable:",
        "Limit",
        "Judged:",
        "This",
    ]
    most, least = map(float, re.search(r"at most (\S+), and at least (\S+)\.", str(cert)).groups())
    assert least <= cert.risk_lower_bound < cert.risk_bound <= most
    stored = json.loads(json.dumps(cert.to_dict(), allow_nan=False))
    assert stored == cert.to_dict()
    assert stored["costs"]["matrix"] == C.tolist()
    assert numbers(pickle.loads(pickle.dumps(cert))) == numbers(cert)


def test_slips_of_a_new_user_are_named():
    y, lend = pd.Series(TEST.y), np.where(TEST.y > 0, "lend", "decline")
    for call in (expected_cost, certify_decisions, CostMonitor(0.5).update):
        with pytest.raises(ValueError, match="Pass cost_matrix"):
            call(y, lend)
    with pytest.warns(UserWarning, match="another order"):
        certify(MODEL, pd.DataFrame(TEST.X), y.sort_values())
    with pytest.raises(ValueError, match="index of y_pred differs"):
        expected_cost(y, y.sort_values())
    with pytest.raises(ValueError, match=r"such as 0\.95"):
        certified(confidence=0.05)
    with pytest.raises(ValueError, match=r"baseline cannot be judged.*map those to actions"):
        certified(baseline=lend)
    assert CostMonitor(0.5).update("low", "high").mean_cost_ == 1
    assert "Limit missed" in str(certified(limits=Limit(action=[0, 1], at_most=0.01)))


def test_it_prints_no_number_that_says_nothing():
    plain = certified()
    assert plain.excess_bound == plain.calibration_bound == plain.risk_bound
    assert "Avoidable" not in str(plain)
    assert "surrogate" not in str(plain)
    assert "at least" not in str(certify_decisions([0, 1], [0, 1]))
    assert "at most" not in str(certify_decisions([0, 1], [1, 0]))
    assert "&lt;b&gt;" in certify_decisions(["<b>"] * 2 + ["a"], ["a"] * 3)._repr_html_()
