"""Any model's estimates are checked, and corrected where they can be."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skcalib import PlugInCostClassifier as PlugIn
from skcalib import certify
from tests.helpers import C, after_a_sampler, blobs

X, Y = blobs(300)


class Distorted(LogisticRegression):
    distort = None

    def predict_proba(self, X):
        return self.distort(super().predict_proba(X))


def distorted(distort):
    return type("Distorted", (Distorted,), {"distort": staticmethod(distort)})()


@pytest.mark.parametrize("distort", [np.log, lambda p: 5 * p - 1, lambda p: p * np.nan])
@pytest.mark.parametrize("is_frozen", [False, True])
def test_what_is_no_probability_is_refused(distort, is_frozen):
    model = FrozenEstimator(distorted(distort).fit(X, Y)) if is_frozen else distorted(distort)
    with pytest.raises(ValueError, match="must give a probability for each"):
        PlugIn(model, cost_matrix=C).fit(X, Y).predict(X)


def test_one_against_all_probabilities_are_normalised():
    plain, halved = (
        PlugIn(model, cost_matrix=C).fit(X, Y).predict_costs(X)
        for model in (LogisticRegression(), distorted(lambda p: p / 2))
    )
    assert_allclose(halved, plain)


@pytest.mark.parametrize(
    "make",
    [
        lambda model: model.set_params(class_weight="balanced"),
        lambda model: model.set_params(class_weight={1: 10}),
        after_a_sampler,
    ],
    ids=["balanced", "dict", "sampler"],
)
def test_a_model_that_rebalances_its_classes_is_corrected(make):
    model = make(LogisticRegression())
    rng = np.random.default_rng(0)
    y = (rng.random(4000) < 0.05).astype(int)
    X, matrix = rng.normal(size=(4000, 1)) + 1.5 * y[:, None], [[0, 1], [10, 0]]
    plain, corrected = (PlugIn(m, cost_matrix=matrix).fit(X, y) for m in (None, model))
    assert np.mean(corrected.predict(X) != plain.predict(X)) < 0.02
    with pytest.raises(ValueError, match="training_prior"):
        PlugIn(FrozenEstimator(model.fit(X, y)), cost_matrix=matrix).fit(X, y)


def test_a_frozen_models_unsorted_classes_need_a_labelled_matrix():
    model = LogisticRegression().fit(X, Y)
    expected = PlugIn(FrozenEstimator(model), cost_matrix=C).fit(X, Y).predict(X)
    for name in ("classes_", "coef_", "intercept_"):
        setattr(model, name, getattr(model, name)[::-1])
    with pytest.raises(ValueError, match="not the sorted order"):
        PlugIn(FrozenEstimator(model), cost_matrix=C).fit(X, Y)
    labelled = PlugIn(FrozenEstimator(model), cost_matrix=pd.DataFrame(C)).fit(X, Y)
    assert_array_equal(labelled.predict(X), expected)


def test_holes_are_filled_from_text_columns_too():
    rng = np.random.default_rng(0)
    kind = rng.integers(4, size=1200)
    frame = pd.DataFrame({"kind": np.array([*"abcd"])[kind], "noise": rng.normal(size=1200)})
    table = 3 + 2.0 * (kind[:, None] != np.arange(4)) + rng.normal(size=(1200, 1))
    log = np.where(np.eye(4)[rng.integers(4, size=1200)], table, np.nan)
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), Ridge())
    rule = PlugIn(model, cost_matrix="precomputed").fit(frame, log)
    assert_array_equal(rule.predict(frame), kind)


def test_rows_may_be_a_list_of_dicts():
    rows = [{"a": a, "b": b} for a, b in X]
    model = make_pipeline(DictVectorizer(sparse=False), LogisticRegression())
    rule = PlugIn(model, cost_matrix=C).fit(rows, Y)
    assert_array_equal(rule.predict(rows), PlugIn(cost_matrix=C).fit(X, Y).predict(X))
    with pytest.raises(ValueError, match="training data"):
        certify(rule, rows, Y)


def test_a_model_that_cannot_be_cloned_gets_the_remedy():
    class CopiesItsList(DummyClassifier):
        def __init__(self, cat_features):
            self.cat_features = cat_features[:]

    with pytest.raises(ValueError, match="as a tuple"):
        PlugIn(CopiesItsList(["a"])).fit(X, Y)
