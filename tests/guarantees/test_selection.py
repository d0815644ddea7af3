"""Scorers, cross-validation and CertifiedClassifier."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import (
    CertifiedClassifier,
    PlugInCostClassifier,
    certify,
    cross_validate_bounds,
    expected_cost,
    make_bound_scorer,
    make_cost_scorer,
)
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib.datasets import make_gaussian_mixture
from tests.helpers import C, blobs, numbers

X, Y = blobs(300)
VARYING = make_gaussian_mixture(300, per_example=True, random_state=0)
FOLDS = KFold(3)
SCORERS = {
    "cost": make_cost_scorer(),
    "savings": make_cost_scorer(metric="savings"),
    **{bound: make_bound_scorer(bound) for bound in ("excess", "calibration", "risk")},
}


def piped(**params):
    return make_pipeline(StandardScaler(), LLW(**params))


def test_each_scorer_is_minus_that_field_of_the_certificate():
    model, test = LLW(cost_matrix=C).fit(X, Y), blobs(500, seed=1)
    cert = certify(model, *test, surrogate_regret=0.02)
    for bound in ("excess", "calibration", "risk"):
        scorer = make_bound_scorer(bound, surrogate_regret=0.02)
        assert scorer(model, *test) == -getattr(cert, f"{bound}_bound")
    assert make_cost_scorer()(model, *test) == pytest.approx(-cert.risk)


@pytest.mark.filterwarnings("error")
def test_a_search_over_phi_with_weights_and_many_metrics():
    weights = np.linspace(1, 2, 300)
    grid = {"phi": ["hinge", "logistic"], "alpha": [100.0, 0.001]}
    search = GridSearchCV(
        LLW(cost_matrix=C), grid, scoring=SCORERS, refit="excess", cv=FOLDS, n_jobs=2
    )
    assert search.fit(X, Y, sample_weight=weights).best_params_["alpha"] == 0.001
    assert all(np.isfinite(search.cv_results_[f"mean_test_{name}"]).all() for name in SCORERS)
    fold = LLW(cost_matrix=C, **search.best_params_).fit(X[100:], Y[100:], weights[100:])
    cost = expected_cost(Y[:100], fold.predict(X[:100]), cost_matrix=C, sample_weight=weights[:100])
    assert search.cv_results_["split0_test_cost"][search.best_index_] == pytest.approx(-cost)


@pytest.mark.filterwarnings("error")
def test_per_example_costs_reach_every_scorer_either_way(routing):
    data = VARYING
    table = cross_validate(
        piped(cost_matrix="precomputed"), data.X, data.costs, cv=FOLDS, scoring=SCORERS
    )
    routed = cross_validate(
        piped(), data.X, data.y, params={"costs": data.costs}, cv=FOLDS, scoring=SCORERS
    )
    for name in SCORERS:
        assert_allclose(routed[f"test_{name}"], table[f"test_{name}"])
    fold = piped().fit(data.X[100:], data.y[100:], costs=data.costs[100:])
    paid = data.costs[np.arange(100), fold.predict(data.X[:100])].mean()
    assert routed["test_cost"][0] == pytest.approx(-paid)
    search = GridSearchCV(piped(), {}, cv=FOLDS).fit(data.X, data.y, costs=data.costs)
    own = fold.score(data.X[:100], data.y[:100], costs=data.costs[:100])
    assert search.cv_results_["split0_test_score"][0] == own
    assert own == pytest.approx(1 - paid / data.costs[:100].max(axis=1).mean())
    with pytest.raises(ValueError, match="needs costs="):
        fold.score(data.X, data.y)


def test_unrouted_costs_stop_a_search_with_the_remedy():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        GridSearchCV(LLW(), {"phi": ["hinge", "squared"]}).fit(X, Y, costs=C[Y])


def test_the_cost_scorer_serves_any_classifier_on_a_fold_that_lacks_a_class():
    model, rows = LogisticRegression().fit(X, Y), Y == 1
    cost = C[1, model.predict(X[rows])].mean()
    assert make_cost_scorer(C)(model, X[rows], Y[rows]) == pytest.approx(-cost)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"bound": "tight"}, ValueError),
        ({"confidense": 0.9}, TypeError),
        ({"conditional_costs": C[Y]}, ValueError),
        ({"reference": PlugInCostClassifier()}, NotFittedError),
    ],
)
def test_a_scorer_fails_when_made_and_not_silently_in_a_search(options, error):
    with pytest.raises(error):
        make_bound_scorer(**options)


def test_cross_validation_certifies_each_folds_own_model():
    reference = PlugInCostClassifier(cost_matrix=C)
    results = cross_validate_bounds(
        piped(cost_matrix=C), X, Y, cv=FOLDS, reference=reference, n_jobs=2
    )
    assert not hasattr(reference, "classes_")
    fold = piped(cost_matrix=C).fit(X[100:], Y[100:])
    cert = certify(fold, X[:100], Y[:100], reference=reference.fit(X[100:], Y[100:]))
    assert numbers(results.certificate[0]) == pytest.approx(numbers(cert))
    assert results.constant_risk[0] == pytest.approx(C[Y[:100], C[Y[100:]].mean(0).argmin()].mean())
    assert pd.DataFrame(results).shape == (3, 14)
    with pytest.raises(ValueError, match="reference's training data"):
        cross_validate_bounds(LLW(cost_matrix=C), X, Y, reference=reference.fit(X, Y))


def test_cross_validation_takes_per_example_costs_either_way():
    data, known = VARYING, {"conditional_costs": VARYING.conditional_costs}
    beside = cross_validate_bounds(piped(), data.X, data.y, costs=data.costs, **known)
    as_y = cross_validate_bounds(piped(cost_matrix="precomputed"), data.X, data.costs, **known)
    assert_allclose(beside.excess_bound, as_y.excess_bound)
    assert "largest seen" in beside.assumption[0]
    foreign = cross_validate_bounds(LogisticRegression(), data.X, data.y, costs=data.costs)
    assert np.isnan(foreign.calibration_bound).all()
    assert (foreign.risk < foreign.risk_bound).all()


def test_leaky_splits_are_refused():
    groups = np.arange(300) % 30
    assert cross_validate_bounds(LLW(), X, Y, groups=groups, cv=3).certificate[0].n_units == 10
    with pytest.raises(ValueError, match="share rows or groups"):
        cross_validate_bounds(LLW(), X, Y, groups=groups, cv=list(FOLDS.split(X)))
    with pytest.raises(ValueError, match="training data"):
        cross_validate_bounds(FrozenEstimator(LLW().fit(X, Y)), X, Y)


def test_certified_classifier_certifies_the_model_that_it_predicts_with():
    search = GridSearchCV(LLW(cost_matrix=C), {"phi": ["squared", "logistic"]}, cv=2)
    model = CertifiedClassifier(search, test_size=100).fit(X, Y)
    held_out = ~np.isin(X[:, 0], model.estimator_.best_estimator_.landmarks_[:, 0])
    assert held_out.sum() == 100
    assert model.certificate_ == certify(model, X[held_out], Y[held_out])
    assert_array_equal(model.predict(X), model.estimator_.predict(X))
    assert model.score(X, Y) == model.estimator_.score(X, Y)
    assert model.calibration_bound_.phi in ("squared", "logistic")


def test_certified_classifier_keeps_groups_whole_and_hands_them_to_a_search():
    groups = np.arange(300) // 5
    search = GridSearchCV(LLW(), {"phi": ["squared"]}, cv=GroupKFold(2))
    model = CertifiedClassifier(search).fit(X, Y, groups=groups)
    trained = np.isin(X[:, 0], model.estimator_.best_estimator_.landmarks_[:, 0])
    assert not set(groups[trained]) & set(groups[~trained])
    assert model.certificate_.n_units == 15


def test_certified_classifier_with_other_models_and_per_example_costs(routing):
    foreign = CertifiedClassifier(LogisticRegression(), cost_matrix=C).fit(X, Y)
    assert foreign.score(X, Y) == pytest.approx(
        1 - C[Y, foreign.predict(X)].mean() / C[Y].max(1).mean()
    )
    data, model = VARYING, CertifiedClassifier(LLW())
    with pytest.raises(ValueError, match="need max_cost"):
        model.fit(data.X, data.y, costs=data.costs)
    with pytest.raises(NotFittedError):
        model.predict(data.X)
    model.set_params(max_cost=data.max_cost).fit(data.X, data.y, costs=data.costs)
    assert model.certificate_.risk < model.certificate_.risk_bound


@pytest.mark.parametrize("row", range(4))
def test_a_cost_above_the_limit_is_refused_in_either_part(row):
    costs = C[Y].copy()
    costs[row, 0] = 1000
    with pytest.raises(ValueError, match="exceeds the stated max_cost"):
        CertifiedClassifier(LLW(cost_matrix="precomputed"), max_cost=8).fit(X, costs)


def test_costs_given_only_to_the_wrapper_are_pointed_out():
    with pytest.warns(UserWarning, match="fitted for 0-1 cost"):
        CertifiedClassifier(LLW(), cost_matrix=C).fit(*blobs())
