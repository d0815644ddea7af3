"""Every estimator and tool learns from a log."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import (
    CertifiedClassifier,
    Challenger,
    ConstrainedClassifier,
    Limit,
    LoggedCosts,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    SimplexCodingClassifier,
    SimplexEnsembleClassifier,
    certify,
    cross_validate_bounds,
    make_bound_scorer,
    make_cost_scorer,
)
from skcalib import CostSensitiveLLWClassifier as LLW
from tests.worlds.logs import ACTIONS, KNOWN_COST, Design, rule, true_costs

X, LOG, _ = Design(exploration=0.5).draw(1_500, 0)
X_TEST, LOG_TEST, _ = Design().draw(3_000, 1)
BEST = true_costs(X_TEST).min(axis=1).mean()
LEARNERS = {
    "ensemble": SimplexEnsembleClassifier(),
    "boosting": SimplexBoostingClassifier(),
    "kernel": LLW(),
    "linear": LLW(kernel="linear"),
    "plug-in": PlugInCostClassifier(),
}
OTHERS = {
    "a member of the user's": SimplexEnsembleClassifier(estimators=[("ridge", Ridge())]),
    "boosting from a constant": SimplexBoostingClassifier(init="constant"),
    "simplex": SimplexCodingClassifier(kernel="rbf", cost_matrix="precomputed"),
    "plug-in over scores": PlugInCostClassifier(LLW(kernel="linear")),
    "plug-in over trees": PlugInCostClassifier(SimplexBoostingClassifier()),
    "Pipeline": make_pipeline(StandardScaler(), PlugInCostClassifier()),
}


def true_cost(decisions):
    return true_costs(X_TEST)[np.arange(len(X_TEST)), np.searchsorted(ACTIONS, decisions)].mean()


@pytest.mark.parametrize("name", LEARNERS | OTHERS)
def test_it_learns_a_good_rule_that_pickles_and_is_certified(name):
    model = pickle.loads(pickle.dumps(clone((LEARNERS | OTHERS)[name]).fit(X, LOG)))
    cost = true_cost(model.predict(X_TEST))
    assert cost < BEST + (0.05 if "Boosting" in repr(model) else 0.025)  # A constant: BEST + 0.18.
    assert model.score(X_TEST, LOG_TEST) == pytest.approx(1 - cost, abs=0.04)
    assert cost < certify(model, X_TEST, LOG_TEST, max_cost=1).risk_bound + 0.02 < cost + 0.09
    assert not hasattr(model, "predict_outcomes")
    with pytest.raises(ValueError, match="training data"):
        certify(model, X, LOG, max_cost=1)


@pytest.mark.parametrize("name", ["ensemble", "boosting", "plug-in"])
def test_expected_costs_are_in_the_logs_units_and_exact_where_known(name):
    X, log, _ = Design(has_known=True).draw(3_000, 0)
    known = {"c": 100 * KNOWN_COST - 70}
    model = clone(LEARNERS[name]).fit(
        X, LoggedCosts(log.action, 100 * log.cost - 70, 1 / 3, known=known)
    )
    costs = model.predict_costs(X_TEST)
    assert np.abs(costs - (100 * true_costs(X_TEST) - 70)).mean() < 6  # Constants: 13.
    assert_allclose(costs[:, 2], known["c"], rtol=1e-5)
    assert_array_equal(ACTIONS[costs.argmin(axis=1)], model.predict(X_TEST))


@pytest.mark.parametrize("name", ["ensemble", "boosting", "kernel"])
def test_where_actions_differ_only_by_a_constant_nearly_everyone_gets_the_best(name):
    rng = np.random.default_rng(0)
    X, action = rng.normal(size=(2_000, 5)), rng.integers(3, size=2_000)
    cost = np.sin(2 * X[:, 0]) + 0.2 * (action != 1) + rng.normal(size=2_000)
    model = clone(LEARNERS[name]).fit(X, LoggedCosts(action, cost, 1 / 3))
    assert (model.predict(X) == 1).mean() > 0.97


@pytest.mark.parametrize("name", ["ensemble", "boosting", "kernel"])
def test_a_lender_avoids_those_who_were_never_tried(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, 2))
    lent, loss = X[:, 0] > 0, np.where(rng.random(3_000) < 0.02 + 0.6 * (X[:, 1] > 0.5), 1, -0.2)
    log = LoggedCosts(lent, loss * lent, np.ones(3_000), known={False: 0})
    lends = clone(LEARNERS[name]).fit(X, log).predict(X)
    assert not lends[X[:, 0] < -0.05].any()
    assert lends[(X[:, 0] > 0.3) & (X[:, 1] < 0.2)].mean() > 0.95
    assert lends[X[:, 1] > 0.8].mean() < 0.05


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("n_rows", [4, 30, 300])
def test_an_action_that_was_never_taken_is_not_chosen(name, n_rows):
    chances = {"a": 0.33, "b": 0.33, "c": 0.33, "_": 0.01}
    log = LoggedCosts(np.resize(ACTIONS, n_rows), np.linspace(0, 1, n_rows), chances)
    assert "_" not in clone(LEARNERS[name]).fit(X[:n_rows], log).predict(X_TEST)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_mask_is_learnt_under_and_then_needed(name):
    design = Design(has_mask=True)
    model = clone(LEARNERS[name]).fit(*design.draw(600, 0)[:2])
    with pytest.raises(ValueError, match="available=mask"):
        model.predict(X_TEST)
    assert certify(model, *design.draw(2_000, 1)[:2], max_cost=1).saving_bound > 0.05


@pytest.mark.parametrize("name", ["ensemble", "linear"])
def test_sparse_rows_and_zero_weights_are_read(name):
    weights = np.arange(len(X)) % 5 > 0
    spoilt = LoggedCosts(LOG.action, np.where(weights, LOG.cost, 1 - LOG.cost), LOG.chances)
    rows, tests = (
        sparse.csr_array(np.floor(8 * x[:, :1]) == range(8), dtype=float) for x in (X, X_TEST)
    )
    assert true_cost(clone(LEARNERS[name]).fit(rows, spoilt, weights).predict(tests)) < BEST + 0.03


@pytest.mark.parametrize("stated", [None, "precomputed"])
@pytest.mark.parametrize("scoring", [None, make_cost_scorer(), make_bound_scorer("risk")])
def test_a_search_finds_the_better_rule(scoring, stated):
    model, frame = PlugInCostClassifier(Ridge(), cost_matrix=stated), pd.DataFrame(X)
    grid = {"estimator__alpha": [1e9, 1.0]}
    search = GridSearchCV(model, grid, scoring=scoring, cv=3, error_score="raise").fit(frame, LOG)
    assert search.best_params_ == {"estimator__alpha": 1.0}
    assert np.isfinite(cross_val_score(model, X, LOG, scoring=scoring)).all()


def test_the_wrappers_and_cross_validation_certify():
    model, given = PlugInCostClassifier(max_cost=1), {"baseline": LOG_TEST.action}
    certified = CertifiedClassifier(model, **given).fit(X_TEST, LOG_TEST).certificate_
    assert (certified.baseline, certified.saving_bound > 0.1) == ("the logging rule", True)
    folds = cross_validate_bounds(model, X_TEST, LOG_TEST, cv=3, **given)
    assert (folds.saving_bound > 0.1).all()
    assert_allclose(folds.constant_risk, 0.46, atol=0.09)
    limited = ConstrainedClassifier(model, Limit(action="a", at_most=0.2)).fit(X_TEST, LOG_TEST)
    decisions = limited.predict(X_TEST)
    assert 0.1 < np.mean(decisions == "a") <= 0.2
    assert true_cost(decisions) < limited.certificate_.risk_bound < 0.45
    with pytest.raises(ValueError, match="truth"):
        ConstrainedClassifier(model, Limit(truth="a", action="b", at_most=0.2)).fit(X, LOG)


def test_a_challenger_shows_what_a_poor_rule_wastes():
    poor = PlugInCostClassifier(Ridge(1e9)).fit(X, LOG)
    challenger = Challenger(PlugInCostClassifier()).fit(X, LOG)
    found = certify(poor, X_TEST, LOG_TEST, reference=challenger, max_cost=1)
    assert 0.05 < found.excess_lower_bound < true_cost(poor.predict(X_TEST)) - BEST
    assert true_cost(poor.predict(X_TEST)) - BEST < found.excess_bound < found.risk_bound


@pytest.mark.parametrize("model", [LogisticRegression(), LLW(kernel="linear")])
def test_a_model_that_was_fitted_on_labels_is_judged_by_a_log(model):
    model = clone(model).fit(X, ACTIONS[rule(X)])
    found = certify(model, X_TEST, LOG_TEST, max_cost=1)
    assert found.risk == pytest.approx(true_cost(model.predict(X_TEST)), abs=0.04)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PlugInCostClassifier(LogisticRegression()), "must be a regressor"),
        (SimplexEnsembleClassifier(estimators=[("lr", LogisticRegression())]), "a regressor"),
        (LLW(cost_matrix=1 - np.eye(3)), "holds its own costs"),
        (LLW(class_prior=[0.2, 0.3, 0.5]), "class_prior"),
        (LLW(max_cost=0.5), "exceeds the stated max_cost"),
    ],
)
def test_what_a_log_cannot_teach_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X[:100], LOG[:100])
