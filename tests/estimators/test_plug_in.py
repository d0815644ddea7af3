import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVC

from skcalib import CostSensitiveLLWClassifier, PlugInCostClassifier, certify, make_cost_scorer
from tests.helpers import ALL, C, blobs, constant_feature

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


LEVELS = np.array(["low", "mid", "high"])
NAMED = {
    t: dict(zip(LEVELS.tolist(), row, strict=True))
    for t, row in zip(LEVELS.tolist(), C, strict=True)
}
REFERRAL = {truth: row | {"refer": 0.9} for truth, row in NAMED.items()}
SORTED = C[np.ix_([2, 0, 1], [2, 0, 1])]


def linear(phi="squared_hinge", **options):
    return CostSensitiveLLWClassifier(phi, kernel="linear", alpha=0.01, **options)


def frozen_prior():
    """Gives (high, low, mid) the chances (0.8, 0.1, 0.1)."""
    return FrozenEstimator(DummyClassifier().fit(*constant_feature(1, 1, 8, labels=LEVELS)))


@pytest.mark.parametrize("matrix", [NAMED, SORTED])
@pytest.mark.parametrize("rows", [constant_feature(5, 5, 0, labels=LEVELS), (None, None)])
def test_a_frozen_classifier_takes_nothing_from_the_rows(matrix, rows):
    model = PlugInCostClassifier(frozen_prior(), cost_matrix=matrix).fit(*rows)
    assert_allclose(model.predict_outcomes([[1]]), [[0.8, 0.1, 0.1]])
    assert_allclose(model.predict_costs([[1]]), [[0.8, 0.1, 0.1]] @ SORTED)


@pytest.mark.parametrize(
    ("matrix", "y", "message"),
    [
        ({t: NAMED[t] for t in ("low", "mid")}, None, "'high'"),
        (NAMED | {"none": NAMED["low"]}, None, "must be the same"),
        (1 - np.eye(2), None, "3 classes"),
        (SORTED, [0, 1, 2], "the label 0"),
    ],
)
def test_a_frozen_classifier_must_have_the_classes_of_the_matrix(matrix, y, message):
    with pytest.raises(ValueError, match=message):
        PlugInCostClassifier(frozen_prior(), cost_matrix=matrix).fit(None, y)


def test_only_the_rows_that_a_frozen_model_learned_from_count_as_seen():
    inner, new = PlugInCostClassifier(cost_matrix=C).fit(X, Y), blobs(seed=1)
    model = PlugInCostClassifier(FrozenEstimator(inner)).fit(*new)
    assert certify(model, *new).risk == certify(inner, *new).risk
    with pytest.raises(ValueError, match="training"):
        certify(model, X, Y)


def test_a_frozen_regressor_gives_the_costs():
    inner = LinearRegression().fit(X, SHIFTED[Y])
    model = PlugInCostClassifier(FrozenEstimator(inner), cost_matrix="precomputed").fit(X, C[Y])
    assert_allclose(model.predict_costs(X), inner.predict(X))


def test_a_frozen_convex_model_learns_its_map_from_new_rows_only():
    frozen = FrozenEstimator(linear(cost_matrix=C).fit(X, Y))
    with pytest.raises(ValueError, match="learnt on new rows"):
        PlugInCostClassifier(frozen).fit(X, Y)
    new = blobs(300, seed=1)
    model = PlugInCostClassifier(frozen).fit(*new)
    assert_allclose(
        model.predict_outcomes(new[0]).mean(axis=0), np.bincount(new[1]) / 300, atol=0.01
    )
    assert_array_equal(model.cost_matrix_, C)


@pytest.mark.parametrize("phi", ["hinge", "squared_hinge"])
def test_a_convex_model_gives_expected_costs_that_come_true(phi):
    (train, y), (test, truth) = blobs(500), blobs(4000, seed=1)
    inner = make_pipeline(StandardScaler(), linear(phi, cost_matrix=REFERRAL))
    model = PlugInCostClassifier(GridSearchCV(inner, {}, cv=2)).fit(train, LEVELS[y])
    assert model.classes_.tolist() == ["high", "low", "mid", "refer"]
    costs = model.predict_costs(test)
    assert_allclose(costs, model.predict_outcomes(test) @ model.cost_matrix_)
    assert_array_equal(model.classes_[costs.argmin(axis=1)], model.predict(test))
    paid = -make_cost_scorer()(model, test, LEVELS[truth])
    assert costs.min(axis=1).mean() == pytest.approx(paid, rel=0.15)
    assert paid < -1.05 * make_cost_scorer()(model.estimators_[0], test, LEVELS[truth])


@pytest.mark.parametrize("by_groups", [False, True])
def test_the_map_is_not_fooled_by_scores_that_memorise_copies_or_groups(by_groups):
    rng = np.random.default_rng(0)
    noise, y = np.repeat(rng.normal(size=(100, 5)), 3, axis=0), np.repeat(np.arange(100) % 2, 3)
    noise += by_groups * rng.normal(scale=1e-3, size=noise.shape)
    inner = CostSensitiveLLWClassifier(kernel="rbf", gamma=2.0, alpha=1e-5)
    model = PlugInCostClassifier(inner).fit(
        noise, y, groups=np.arange(300) // 3 if by_groups else None
    )
    assert np.abs(model.predict_outcomes(rng.normal(size=(500, 5))) - 0.5).mean() < 0.12


def test_the_map_copes_with_a_class_of_one_row():
    y = np.r_[2, Y[1:] % 2]
    chances = PlugInCostClassifier(linear(cost_matrix=C)).fit(X, y).predict_outcomes(X)
    assert 0 < chances[:, 2].mean() < 0.05


@pytest.mark.parametrize("inner", [None, linear(), PlugInCostClassifier()])
def test_costs_that_vary_within_a_class_are_learned(inner):
    # The class says nothing, and the cost of missing it grows with x.
    x, y = np.linspace(0, 1, 400), np.arange(400) % 2
    costs = np.c_[y * 2 * x, 1.0 - y]
    with config_context(enable_metadata_routing=True):
        model = PlugInCostClassifier(inner).fit(x[:, None], y, costs=costs)
    assert_allclose(model.predict_costs([[0.2], [0.8]]), [[0.2, 0.5], [0.8, 0.5]], atol=0.12)
    table = PlugInCostClassifier(inner, cost_matrix="precomputed").fit(x[:, None], costs)
    assert table.predict([[0.2], [0.8]]).tolist() == [0, 1]
    assert not hasattr(table, "predict_outcomes")


def test_a_classifier_takes_per_example_costs_only_if_the_class_fixes_them():
    model = PlugInCostClassifier(LogisticRegression())
    holes = np.where(np.arange(270).reshape(90, 3) % 7, C[Y], np.inf)
    with config_context(enable_metadata_routing=True):
        for costs in (C[Y], holes):
            assert_allclose(
                model.fit(X, Y, costs=costs).predict_costs(X), model.predict_outcomes(X) @ C
            )
        with pytest.raises(ValueError, match=r"vary within a class.*formula.*regressor"):
            model.fit(X, Y, costs=C[Y] * np.exp(X[:, :1]))


def test_xgboost_gets_numbered_labels_and_others_get_the_users():
    class XGBClassifier(LogisticRegression):
        __module__ = "xgboost.sklearn"

        def fit(self, X, y):
            assert_array_equal(np.unique(y), np.arange(len(set(y))))
            return super().fit(X, y)

    rows, names = Y > 0, LEVELS[Y]
    expected = PlugInCostClassifier(cost_matrix=NAMED).fit(X[rows], names[rows]).predict_costs(X)
    for inner in (
        make_pipeline(XGBClassifier()),
        LogisticRegression(class_weight={"mid": 1, "high": 1}),
    ):
        model = PlugInCostClassifier(inner, cost_matrix=NAMED).fit(X[rows], names[rows])
        assert_allclose(model.predict_costs(X), expected)


@pytest.mark.filterwarnings("ignore:The action")
@pytest.mark.parametrize("inner", [None, linear()])
def test_a_fold_of_one_class_is_certain_of_it(inner):
    model = PlugInCostClassifier(inner, cost_matrix=NAMED).fit(X, ["mid"] * 90)
    assert_allclose(model.predict_outcomes(X[:1]), [[0, 0, 1]])


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "inner",
    [
        AdaBoostClassifier(n_estimators=2),
        GridSearchCV(make_pipeline(LogisticRegression()), {}, cv=2),
    ],
)
def test_weights_reach_the_estimator(inner, routing):
    X, y = constant_feature(30, 10)
    with config_context(enable_metadata_routing=routing):
        assert PlugInCostClassifier(inner).fit(X, y, 1 + 8.0 * y).predict(X[:1]) == 1


def test_a_boosted_model_lends_its_estimates_frozen_or_not():
    inner = ALL["boosting"](cost_matrix=REFERRAL).fit(X, LEVELS[Y])
    for estimator in (inner, FrozenEstimator(inner)):
        same = PlugInCostClassifier(estimator).fit(X, LEVELS[Y])
        assert_array_equal(same.predict(X), inner.predict(X))
        assert_allclose(same.predict_costs(X), inner.predict_costs(X))
    other = PlugInCostClassifier(FrozenEstimator(inner), cost_matrix=SORTED.T).fit(None, None)
    assert_allclose(other.predict_costs(X), inner.predict_outcomes(X) @ SORTED.T)
