"""Finding the costs and decisions of a model, and fitting it, whatever wraps the estimator."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import CostSensitiveLLWClassifier, make_cost_scorer
from skcalib.models.fitting import fit_clone
from skcalib.models.layers import unwrap
from skcalib.models.running import cost_table, decisions_of
from tests.helpers import C, after_a_sampler, blobs, constant_feature

X, Y = blobs()
TABLE = C[Y]
MASKED = np.where(np.arange(3) == np.arange(90)[:, None] % 3, np.inf, TABLE)
either_routing = pytest.mark.parametrize("routing", [False, True])


def linear(**options):
    return CostSensitiveLLWClassifier(kernel="linear", alpha=0.01, **options)


def search(model, **options):
    return GridSearchCV(model, {}, **{"cv": KFold(2, shuffle=True, random_state=0)} | options)


class Doubling(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * X


def test_samplers_and_stateless_steps_are_looked_through():
    model = after_a_sampler(Doubling(), "passthrough", linear()).fit(X, Y)
    estimator, features = unwrap(FrozenEstimator(model), X)
    assert estimator is model[-1]
    assert_array_equal(features, 2 * X)
    assert_array_equal(unwrap(make_pipeline(Doubling(), linear()).fit(X, Y), X)[1], 2 * X)


@either_routing
def test_a_mask_reaches_the_estimator_through_any_layers(routing):
    inner = make_pipeline(Doubling(), linear(cost_matrix="precomputed"))
    with config_context(enable_metadata_routing=routing):
        model = FrozenEstimator(search(inner).fit(X, TABLE))
        decisions = decisions_of(model, X, *cost_table(model, X, MASKED))
    doubling, final = model.best_estimator_
    assert_array_equal(decisions, final.predict(doubling.transform(X), np.isfinite(MASKED)))
    assert (decisions != model.predict(X)).any()


def test_a_wrapper_that_decides_for_itself_is_not_looked_through():
    class AlwaysTwo(Pipeline):
        def predict(self, X):
            return np.full(len(X), 2)

    model = AlwaysTwo([("model", linear(cost_matrix="precomputed"))]).fit(X, TABLE)
    table = np.where([True, False, False], MASKED, TABLE)
    assert (decisions_of(model, X, *cost_table(model, X, table)) == 2).all()
    with pytest.raises(ValueError, match="2 is not allowed in row 2"):
        decisions_of(model, X, *cost_table(model, X, MASKED))


def test_what_a_model_knows_of_its_costs_is_kept_only_for_those_costs():
    with config_context(enable_metadata_routing=True):
        model = linear(max_cost=9, class_prior=[0.5, 0.3, 0.2]).fit(X, Y, costs=MASKED)
    own, table = cost_table(model, X, Y, costs=MASKED)
    assert (own.max_cost, own.seen_range, own.to_dict()["kind"]) == (9, (0, 8), "per-example")
    assert_array_equal(table, MASKED)
    other = cost_table(model, X, Y, 2 * C)[0]
    assert other.max_cost is None and other.seen_range is None
    described = json.loads(json.dumps(other.to_dict()))
    assert described["matrix"] == (2 * C).tolist()
    assert_allclose(described["class_prior"], [0.5, 0.3, 0.2])


@either_routing
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), make_pipeline(LogisticRegression())),
        AdaBoostClassifier(n_estimators=2),
        make_pipeline(StandardScaler(), AdaBoostClassifier(n_estimators=2)),
        search(AdaBoostClassifier(n_estimators=2), cv=GroupKFold(2)),
        search(make_pipeline(StandardScaler(), AdaBoostClassifier(n_estimators=2))),
        search(LogisticRegression()),
        search(make_pipeline(BaggingClassifier(n_estimators=5, random_state=0)), cv=GroupKFold(2)),
        search(make_pipeline(StandardScaler(), linear()), cv=GroupKFold(2)),
        search(make_pipeline(StandardScaler(), LogisticRegression()), scoring="neg_log_loss"),
        search(make_pipeline(CalibratedClassifierCV(LogisticRegression(), cv=2))),
        GridSearchCV(Pipeline([("end", linear())]), {"end": [LogisticRegression()]}, cv=2),
    ],
)
def test_weights_and_groups_reach_any_model(model, routing):
    X, y = constant_feature(30, 10)
    with config_context(enable_metadata_routing=routing):
        fitted = fit_clone(model, X, y, sample_weight=1 + 8.0 * y, groups=np.arange(40) % 4)
    assert (fitted.predict(X) == 1).all()
    assert np.isfinite(getattr(fitted, "best_score_", 0))


def test_a_search_over_a_pipeline_scores_with_the_weights():
    X, y = constant_feature(30, 10)
    model = search(make_pipeline(DummyClassifier()), cv=2, scoring="accuracy")
    assert fit_clone(model, X, y, sample_weight=1 + 8.0 * y).best_score_ == pytest.approx(0.75)
    assert model.scoring == "accuracy"


@either_routing
def test_costs_reach_the_models_that_ask_for_them(routing):
    (X, y), weights = constant_feature(30, 10), np.linspace(1, 1.1, 40)
    costs = np.array([[0, 1], [9, 0]])[y]
    with config_context(enable_metadata_routing=routing):
        model = search(make_pipeline(StandardScaler(), linear()))
        assert fit_clone(model, X, y, sample_weight=weights, costs=costs).predict(X)[0] == 1
        assert fit_clone(LogisticRegression(), X, y, costs=costs).predict(X)[0] == 0


def test_a_model_that_takes_no_weights_says_so():
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        fit_clone(make_pipeline(KNeighborsClassifier()), X, Y, sample_weight=1.0 + Y)


@pytest.mark.parametrize(
    "around",
    [
        lambda model: VotingClassifier([("ours", make_pipeline(model))]),
        lambda model: StackingClassifier([("ours", model)], cv=2),
        lambda model: RFE(model, n_features_to_select=1),
    ],
)
def test_a_scorer_does_not_mistake_hidden_costs_for_the_error_rate(around):
    model = around(linear(cost_matrix=C)).fit(X, Y)
    with pytest.raises(ValueError, match=r"make_cost_scorer\(cost_matrix\)"):
        make_cost_scorer()(model, X, Y)
    assert make_cost_scorer(C)(model, X, Y) == pytest.approx(-C[Y, model.predict(X)].mean())


@either_routing
@pytest.mark.parametrize("metric", ["cost", "savings"])
def test_the_cost_scorer_tunes_a_threshold(metric, routing):
    # Five inputs, with chances from 0.05 to 0.45 of the class whose miss costs 3.
    X = np.repeat(np.eye(5), 40, axis=0)
    y = (np.arange(200) % 40 < np.repeat([2, 6, 9, 12, 18], 40)).astype(int)
    fitted = LogisticRegression(C=1e4).fit(X, y)
    options = {"cv": "prefit", "refit": False}
    scorer = make_cost_scorer([[0, 1], [3, 0]], metric=metric)
    with config_context(enable_metadata_routing=routing):
        tuned = TunedThresholdClassifierCV(fitted, scoring=scorer, **options).fit(X, y)
        assert 0.22 < tuned.best_threshold_ <= 0.3
        with pytest.raises(ValueError, match="needs the costs"):
            TunedThresholdClassifierCV(fitted, scoring=make_cost_scorer(), **options).fit(X, y)
