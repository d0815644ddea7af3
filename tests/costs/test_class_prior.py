"""Deciding and scoring for class frequencies other than those of the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from skcalib import PlugInCostClassifier, expected_cost, make_cost_scorer
from skcalib.costs.prior import read_prior, reweighted
from tests.helpers import ALL, CONVEX, C, blobs, constant_feature

# The rows call for action 0 and the prior for action 2.
X, Y = constant_feature(60, 20, 20)
PRIOR = np.array([0.1, 0.5, 0.4])
X_NEW = X[:1]


@pytest.mark.parametrize("make", ALL.values(), ids=ALL)
def test_every_estimator_decides_and_scores_for_the_prior(make):
    model = make(cost_matrix=C, class_prior=dict(enumerate(PRIOR))).fit(X, Y)
    assert model.predict(X_NEW) == (PRIOR @ C).argmin() != (np.bincount(Y) @ C).argmin()
    assert_allclose(model.class_prior_, PRIOR)
    least = (PRIOR @ C).min()
    assert model.score(X, Y) == pytest.approx(1 - least / (PRIOR @ C.max(axis=1)))
    assert make_cost_scorer()(model, X, Y) == pytest.approx(-least)
    assert make_cost_scorer(2 * C)(model, X, Y) == pytest.approx(-2 * least)
    assert make_cost_scorer(class_prior=[1, 0, 0])(model, X, Y) == pytest.approx(-C[0, 2])
    if hasattr(model, "predict_outcomes"):
        assert_allclose(model.predict_outcomes(X_NEW), [PRIOR], atol=0.03)
        assert_allclose(model.predict_costs(X_NEW), [PRIOR @ C], atol=0.2)


@pytest.mark.parametrize(
    "model",
    [
        PlugInCostClassifier(KNeighborsClassifier(100), class_prior=PRIOR),
        PlugInCostClassifier(LinearRegression(), class_prior=PRIOR),
        PlugInCostClassifier(CONVEX["linear"](), class_prior=PRIOR),
        PlugInCostClassifier(CONVEX["linear"](class_prior=PRIOR)),
        PlugInCostClassifier(PlugInCostClassifier(class_prior=[0.2, 0.2, 0.6]), class_prior=PRIOR),
        PlugInCostClassifier(PlugInCostClassifier(LinearRegression()), class_prior=PRIOR),
        PlugInCostClassifier(
            LogisticRegression(class_weight="balanced"),
            class_prior=PRIOR,
            training_prior=[0.33] * 3,
        ),
    ],
)
def test_the_prior_is_applied_once_whatever_the_estimator(model):
    assert_allclose(model.fit(X, Y).predict_costs(X_NEW), [1 - PRIOR], atol=0.01)


def test_per_example_costs_follow_the_prior():
    costs = C[Y] * np.tile([[0.5], [1.5]], (50, 1))
    for inner in (None, CONVEX["linear"]()):
        with config_context(enable_metadata_routing=True):
            model = PlugInCostClassifier(inner, class_prior=PRIOR).fit(X, Y, costs=costs)
        assert_allclose(model.predict_costs(X_NEW), [PRIOR @ C], atol=0.05)


def test_a_frozen_classifier_needs_the_frequencies_that_it_was_trained_on():
    others = constant_feature(5, 5, 30)
    model = PlugInCostClassifier(FrozenEstimator(DummyClassifier().fit(X, Y)), class_prior=PRIOR)
    with pytest.raises(ValueError, match="training_prior"):
        model.fit(*others)
    model.set_params(training_prior=[0.6, 0.2, 0.2]).fit(*others)
    assert_allclose(model.predict_outcomes(X_NEW), [PRIOR])
    ours = FrozenEstimator(PlugInCostClassifier(DummyClassifier(), cost_matrix=C).fit(X, Y))
    moved = PlugInCostClassifier(ours, class_prior=PRIOR).fit(*others)
    assert_allclose(moved.predict_costs(X_NEW), [PRIOR @ C])
    regressor = FrozenEstimator(LinearRegression().fit(X, C[Y]))
    with pytest.raises(ValueError, match="cannot be moved"):
        PlugInCostClassifier(regressor, cost_matrix=C, class_prior=PRIOR).fit(X, Y)


def test_a_model_fitted_on_a_skewed_sample_costs_less_with_the_true_prior():
    (train, y), (test, truth) = blobs(1500), blobs(4000, seed=1)
    kept = (y == 0) | (np.arange(1500) % 8 == 0)
    for make in (CONVEX["kernel"], PlugInCostClassifier):
        naive, told = (
            make(cost_matrix=C, class_prior=prior).fit(train[kept], y[kept]).predict(test)
            for prior in (None, np.bincount(y) / 1500)
        )
        assert C[truth, told].mean() < 0.8 * C[truth, naive].mean()


def test_weights_keep_their_proportions_within_a_class():
    weights = reweighted(
        np.array([0.25, 0.75]), np.arange(2), np.array([0, 0, 1]), np.array([1.0, 3, 4])
    )
    assert_allclose(weights, [0.5, 1.5, 6])


def test_a_class_that_the_rows_lack_is_warned_of():
    with pytest.warns(UserWarning, match="expects the class 2"):
        cost = expected_cost([0, 1], [2, 2], cost_matrix=C, class_prior=PRIOR)
    assert cost == pytest.approx((0.1 * 5 + 0.5 * 1) / 0.6)


def test_a_series_is_matched_by_label():
    counts = pd.Series(["b", "b", "b", "a"]).value_counts(normalize=True)
    assert_allclose(read_prior(counts, np.array(["a", "b"])), [0.25, 0.75])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_prior": {0: 0.5, 1: 0.5}}, "no frequency for the class 2"),
        ({"class_prior": {0: 0.5, 1: 0.2, 2: 0.2, 3: 0.1}}, "names 3"),
        ({"class_prior": [60, 20, 20]}, "sum to 1"),
        ({"class_prior": [1.2, -0.2, 0]}, "non-negative"),
        ({"class_prior": [np.nan, 0.5, 0.5]}, "non-negative"),
        ({"class_prior": "balanced"}, "one number for each"),
        ({"class_prior": PRIOR, "cost_matrix": "precomputed"}, "needs class labels"),
    ],
)
def test_a_bad_prior_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        PlugInCostClassifier(**options).fit(X, C[Y] if "cost_matrix" in options else Y)
