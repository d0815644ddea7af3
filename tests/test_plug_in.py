import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVC

from skcalib import PlugInCostClassifier, certify
from tests.helpers import C, blobs

X, Y = blobs()
SHIFTED = C + np.array([[7], [0], [-2]])


def test_a_classifier_gives_the_plug_in_rule_in_the_users_units():
    weights = np.linspace(0.5, 2, 90)
    inner = make_pipeline(StandardScaler(), LogisticRegression())
    model = PlugInCostClassifier(inner, cost_matrix=SHIFTED).fit(X, Y, weights)
    chances = inner.fit(X, Y, logisticregression__sample_weight=weights).predict_proba(X)
    assert_allclose(model.predict_costs(X), chances @ SHIFTED)
    assert_allclose(model.predict_costs(X, shifted=True), chances @ C)
    assert_array_equal(model.predict(X), (chances @ C).argmin(axis=1))


def test_regressors_with_one_output_or_many():
    many = PlugInCostClassifier(LinearRegression(), cost_matrix="precomputed").fit(X, SHIFTED[Y])
    assert_allclose(many.predict_costs(X), LinearRegression().fit(X, SHIFTED[Y]).predict(X))
    single = PlugInCostClassifier(SVR(), cost_matrix=SHIFTED).fit(X, Y)
    assert_allclose(single.predict_costs(X, shifted=True)[:, 1], SVR().fit(X, C[Y, 1]).predict(X))


def test_raw_text_goes_through_to_the_estimator():
    texts, y = [f"{word} {n}" for n in range(100, 140) for word in ("refund", "hello")], [1, 0] * 40
    inner = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model = PlugInCostClassifier(inner).fit(texts[:50], y[:50])
    assert certify(model, texts[50:], y[50:]).risk == 0


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (PlugInCostClassifier(LinearSVC()), Y),
        (PlugInCostClassifier(LogisticRegression(), cost_matrix="precomputed"), C[Y]),
    ],
)
def test_an_estimator_that_cannot_estimate_costs_is_refused(model, y):
    with pytest.raises(ValueError, match="must be a regressor or"):
        model.fit(X, y)
