"""Expected costs, probabilities, members and hard cases of the boosted and blended estimators."""

import pickle
import warnings
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import norm
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR, LinearSVC

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import PlugInCostClassifier as PlugIn
from skcalib import SimplexBoostingClassifier as Boosting
from skcalib import SimplexEnsembleClassifier as Ensemble
from skcalib.data.task import Inputs
from skcalib.datasets import make_gaussian_mixture
from skcalib.decisions.rearrangement import in_order_of
from skcalib.ensemble import kernel, network
from skcalib.ensemble.forest import Forest
from skcalib.utils.parts import pack
from tests.helpers import C, blobs
from tests.migrations.test_stored import openable

both = pytest.mark.parametrize("make", [Boosting, Ensemble])
TRAIN, NEW = blobs(300), blobs(4000, seed=1)
# Benefits and a fixed charge, so that the user's units differ from the shifted ones.
PRICED = 100 * C + np.c_[[-50, 20, 400]]


@pytest.fixture(autouse=True)
def briefly_trained_networks(monkeypatch):
    monkeypatch.setattr(network, "_STEPS_PER_UNIT", 0.1)


def labelled(matrix):
    return {truth: dict(enumerate(row)) for truth, row in enumerate(matrix)}


def mean_cost(model, X, table):
    return table[np.arange(len(table)), model.predict(X)].mean()


def varying(X, y):
    """Per-example costs that the label does not fix."""
    return PRICED[y] * np.where(X[:, :1] > 0, 2.0, 1.0)


@cache
def fitted(make, form, **params):
    X, y = TRAIN
    if form == "matrix":
        return make(cost_matrix=PRICED, **params).fit(X, y), PRICED[NEW[1]]
    return make(cost_matrix="precomputed", **params).fit(X, varying(X, y)), varying(*NEW)


@pytest.mark.parametrize("form", ["matrix", "table"])
@pytest.mark.parametrize(
    ("make", "params"),
    [(Ensemble, {}), (Boosting, {}), (Boosting, {"init": "constant", "phi": "squared_hinge"})],
)
def test_expected_costs_are_in_the_users_units_and_decide_as_predict(make, params, form):
    (model, table), X = fitted(make, form, **params), NEW[0]
    mask = np.random.default_rng(0).permuted(np.tile([True, True, False], (len(X), 1)), axis=1)
    for shifted in (False, True):
        costs = model.predict_costs(X, shifted=shifted)
        assert_array_equal(costs.argmin(axis=1), model.predict(X))
        assert_array_equal(np.where(mask, costs, np.inf).argmin(axis=1), model.predict(X, mask))
        truth = table - shifted * table.min(axis=1, keepdims=True)
        assert_allclose(costs.mean(axis=0), truth.mean(axis=0), rtol=0.3)
        assert costs.min(axis=1).mean() == pytest.approx(mean_cost(model, X, truth), rel=0.3)
    assert hasattr(model, "predict_outcomes") == (form == "matrix")


def test_rearranged_costs_follow_the_scores_through_ties():
    scores = np.array([[0.0, 2, 1], [1, 1, 0], [0, 1, 2]])
    costs = in_order_of(scores, np.array([[9.0, 3, 5], [4, 2, 8], [7, 7, 7]]))
    assert_allclose(costs, [[9, 3, 5], [3, 3, 8], [7, 7, 7]])
    assert costs[2, 2] < costs[2, 1] < costs[2, 0]


@pytest.mark.parametrize(("make", "error"), [(Boosting, 0.35), (Ensemble, 0.2)])
def test_probabilities_are_near_the_true_ones(make, error):
    truth = make_gaussian_mixture(4000, cost_matrix=C, random_state=1)
    chances = fitted(make, "matrix")[0].predict_outcomes(truth.X)
    assert_allclose(chances.sum(axis=1), 1)
    expected = truth.conditional_costs
    spread = np.abs(expected - expected.mean(axis=0)).mean()
    assert np.abs(chances @ C - expected).mean() < error * spread


@both
def test_a_class_that_training_lacks_has_probability_zero(make):
    X, y = blobs(40)
    chances = make(cost_matrix=labelled(C)).fit(X, 2 * (y == 2)).predict_outcomes(X)
    assert not chances[:, 1].any()
    assert chances[y == 2, 2].mean() > chances[y != 2, 2].mean() + 0.3
    alone = make(cost_matrix=labelled(C))
    with pytest.warns(UserWarning, match="never costs more"):
        alone.fit(X, np.ones(40, dtype=int))
    assert_array_equal(alone.predict_outcomes(X[:1]), [[0, 1, 0]])
    assert_allclose(alone.predict_costs(X[:1]), C[[1]], atol=0.05)


@both
def test_labels_beside_per_example_costs_give_both_estimates(make, routing):
    (X, y), (X_new, y_new) = blobs(120), NEW
    model = make().fit(X, y, costs=varying(X, y))
    assert np.mean(model.predict_outcomes(X_new).argmax(axis=1) == y_new) > 0.7
    assert_array_equal(model.predict_costs(X_new).argmin(axis=1), model.predict(X_new))


@pytest.mark.parametrize("case", openable("format_1 boosting", "format_1 ensemble"))
def test_a_format_1_model_says_that_it_needs_a_refit_for_costs(case):
    model = pickle.loads(case["model"])
    for method in (model.predict_costs, model.predict_outcomes):
        with pytest.raises(ValueError, match="Fit it again"):
            method(pd.DataFrame(case["X"]))


def with_extra_action(X, y, price):
    return np.c_[C, np.full(3, price)][y]


def with_dear_cell(X, y, price):
    return np.where(C == 5, price, C)[y]


def with_dear_rows(X, y, price):
    return np.where((X[:, 0] % 0.01 < 0.003)[:, None] & (np.arange(3) == 1), price, C[y])


@pytest.mark.parametrize("price", [1e3, 1e6])
def test_an_extra_action_at_a_prohibitive_price_changes_no_decision(price):
    model = Boosting(cost_matrix=labelled(np.c_[C, np.full(3, price)])).fit(*TRAIN)
    without = fitted(Boosting, "matrix")[0]
    assert mean_cost(model, NEW[0], C[NEW[1]]) < 1.05 * mean_cost(without, NEW[0], C[NEW[1]])


@pytest.mark.parametrize(
    ("make", "priced"),
    [
        (Boosting, with_extra_action),
        (Boosting, with_dear_cell),
        (Boosting, with_dear_rows),
        (Ensemble, with_dear_rows),
    ],
)
def test_a_prohibitive_price_in_a_table_spoils_no_other_decision(make, priced):
    (X, y), table = blobs(200), priced(*NEW, 1e6)
    model = make(cost_matrix="precomputed").fit(X, priced(X, y, 1e6))
    moderate = make(cost_matrix="precomputed").fit(X, priced(X, y, 100))
    assert mean_cost(model, NEW[0], table) < 1.1 * mean_cost(moderate, NEW[0], priced(*NEW, 100))
    assert_allclose(model.predict_costs(NEW[0]).mean(axis=0), table.mean(axis=0), rtol=0.3)


@pytest.mark.parametrize(("make", "factor"), [(Boosting, 2), (Ensemble, 1.25)])
def test_ten_positives_in_100_000_rows(make, factor):
    rng, y = np.random.default_rng(0), np.arange(100_000) < 10
    X, new = rng.normal(size=(100_000, 2)) + np.outer(y, [3, 0]), rng.normal(size=(5000, 2))
    model = make(cost_matrix=[[0, 1], [1e4, 0]]).fit(X, y)
    cost = model.predict(new).mean() + 1 - model.predict(new + np.array([3, 0])).mean()
    # Logistic regression costs about 0.2, and the best rule 0.13.
    assert 2 * norm.cdf(-1.5) - 0.02 < cost < 0.2 * factor
    assert model.predict_outcomes(new)[:, 1].mean() < 1e-3


# The ensemble gets as many rows for each level, and fewer levels, to save time.
@pytest.mark.parametrize(("make", "n_levels"), [(Boosting, 200), (Ensemble, 40)])
def test_a_column_of_many_rare_levels_that_decides_the_label(make, n_levels):
    rng, n = np.random.default_rng(0), 15 * n_levels // 2
    level = rng.integers(n_levels, size=2 * n)
    X = pd.DataFrame({"shop": [f"s{code}" for code in level], "noise": rng.normal(size=2 * n)})
    y = rng.integers(3, size=n_levels)[level]
    model = make().fit(X[:n], y[:n])
    assert model.score(X[n:], y[n:]) > 0.95
    assert model.feature_importances_[0] > 0.7


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [5, 400])
def test_sparse_rows_with_gaps_fit_without_a_warning(make, width):
    y, X = np.arange(60) % 2, np.zeros((60, width))
    X[np.arange(60), y], X[::3, 4] = 2.0, np.nan
    assert make().fit(sparse.csr_array(X), y).score(sparse.csr_array(X), y) == 1


def test_a_tiny_subsample_still_learns():
    assert Boosting(subsample=0.01).fit(*blobs()).score(*NEW) > 0.7


def test_boosting_stops_when_it_stops_gaining():
    X, y = make_blobs(1500, n_features=10, centers=4, cluster_std=2.0, random_state=0)
    model = Boosting().fit(X[:1000], y[:1000])
    assert model.n_iter_ <= 70
    assert model.score(X[1000:], y[1000:]) > 0.99


def test_rows_that_repeat_are_remembered_without_misleading_the_blend():
    X, y = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) % 2
    model = Ensemble().fit(np.vstack([X[:100], X[:30]]), np.r_[y[:100], y[:30]])
    assert model.score(X[30:100], y[30:100]) == 1
    assert np.abs(model.predict_outcomes(X[100:]) - 0.5).mean() < 0.15


class Oracle(ClassifierMixin, BaseEstimator):
    """Reads a pattern that no built-in member can, from a column that it knows by name."""

    def fit(self, X, y):
        self.classes_, self.odd_class_ = np.arange(2), y[X["code"] % 2 == 1][0]
        return self

    def predict_proba(self, X):
        return np.eye(2)[np.where(X["code"] % 2 == 1, self.odd_class_, 1 - self.odd_class_)]


def test_a_users_member_sees_the_users_columns_and_earns_its_weight():
    X = pd.DataFrame({"code": np.random.default_rng(0).integers(10**6, size=200), "city": "a"})
    y = np.where(X["code"] % 2, "odd", "even")
    pipeline = make_pipeline(
        make_column_transformer((StandardScaler(), ["code"])), LogisticRegression()
    )
    members = [("oracle", Oracle()), ("pipeline", pipeline)]
    model = Ensemble(estimators=members).fit(X[:100], y[:100])
    assert pickle.loads(pickle.dumps(model)).score(X[100:], y[100:]) == 1
    assert max(model.weights_, key=model.weights_.get) == "oracle"
    assert model.member_costs_["oracle"] == 0 < model.member_costs_["pipeline"]
    assert set(model.members_) == {name for name, weight in model.weights_.items() if weight}
    assert not hasattr(members[0][1], "classes_")
    tuned = clone(model).set_params(pipeline__logisticregression__C=5)
    assert tuned.estimators[1][1][-1].C == 5


@pytest.mark.parametrize("form", ["matrix", "table"])
def test_members_that_refuse_text_and_gaps_get_scaled_numbers(form):
    X, y = blobs(80)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(text=["u", None] * 40, gap=np.nan)
    members = [("svc", LinearSVC()), ("svr", SVR()), ("least_squares", LinearRegression())]
    costs, target = (C, y) if form == "matrix" else ("precomputed", C[y])
    model = Ensemble(cost_matrix=costs, estimators=members).fit(frame, target)
    assert all(model.member_costs_[name] < 0.7 * C[y].mean(axis=0).min() for name, _ in members)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([SVR()], "pairs"),
        ([("forest", SVR())], "must be unique"),
        ([("a", SVR()), ("a", SVR())], "must be unique"),
        ([("a", StandardScaler())], "must be a regressor"),
        ([("a", SVR(C=-1))], "'C' parameter"),
    ],
)
def test_bad_members_are_refused_with_the_reason(members, message):
    with pytest.raises(ValueError, match=message):
        Ensemble(estimators=members).fit(*blobs(20))


def test_the_compact_forest_predicts_as_scikit_learns_at_a_fraction_of_the_size():
    X, y = TRAIN
    original = ExtraTreesRegressor(10, random_state=0).fit(X, C[y])
    trees = [estimator.tree_ for estimator in original.estimators_]
    compact = Forest.of(trees, [tree.value[tree.children_left < 0, :, 0] for tree in trees])
    new = NEW[0].astype(np.float32)
    assert_allclose(compact.predict(Inputs(None, scaled=new)), original.predict(new))
    assert len(pickle.dumps(pack({"forest": compact}))) < len(pickle.dumps(original)) / 10


def test_a_kernel_on_landmarks_is_as_good_on_noisy_rows(monkeypatch):
    exact = fitted(Ensemble, "matrix")[0].member_costs_["kernel"]
    monkeypatch.setattr(kernel, "_LANDMARKS", 50)
    model = Ensemble(cost_matrix=PRICED).fit(*TRAIN)
    assert model.members_["kernel"].points.shape[0] == 50
    assert model.member_costs_["kernel"] == pytest.approx(exact, rel=0.1)


def test_six_dear_positives_cost_about_what_is_expected():
    def rows(rng, n_negative, n_positive):
        y = np.arange(n_negative + n_positive) < n_positive
        return rng.normal(size=(len(y), 5)) + np.outer(y, [2.5, 0, 0, 0, 0]), y.astype(int)

    matrix, found = np.array([[0, 1], [500, 0]]), []
    for rng in map(np.random.default_rng, range(4)):
        (X, y), (X_new, y_new) = rows(rng, 1994, 6), rows(rng, 2000, 500)
        weights = np.where(y_new, 0.003 / 500, 0.997 / 2000)
        costs = Ensemble(cost_matrix=matrix).fit(X, y).predict_costs(X_new)
        peer = LogisticRegression().fit(X, y).predict_proba(X_new) @ matrix
        paid = [weights @ matrix[y_new, each.argmin(axis=1)] for each in (costs, peer)]
        found.append([weights @ costs.min(axis=1), *paid])
    expected, paid, peers = np.transpose(found)
    assert (paid < 2 * expected).all()
    assert expected.mean() < 1.5 * paid.mean() < 1.5 * 1.35 * peers.mean()


@both
def test_thousands_of_classes_are_refused(make):
    y = np.arange(4200) // 2
    with pytest.raises(ValueError, match="2,100 classes or actions; the limit is 2,000"):
        make().fit(np.c_[y], y)


@pytest.mark.parametrize("gives_logits", [True, False])
def test_the_networks_gradients_match_finite_differences(gives_logits):
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=(1, *shape)) / 2 for shape in [(3, 4), (4, 4), (4, 2)]]
    biases = [rng.normal(size=(1, 1, size)) for size in (4, 4, 2)]
    model = network.Networks(np.ones(3), np.ones((1, 1, 3)), weights, biases, gives_logits)
    X, targets = rng.normal(size=(1, 5, 3)), np.eye(2)[rng.integers(2, size=(1, 5))]

    def loss():
        estimates = model.estimates(model.outputs(X))
        return (estimates - targets * np.log(estimates)).sum()

    gradients = network._gradients(model, X, targets, 1.0, [1.0, 1.0])
    for parameter, gradient in zip(model.parameters, gradients, strict=True):
        before, step = loss(), 1e-7 * rng.normal(size=parameter.shape)
        parameter += step
        assert loss() - before == pytest.approx(np.vdot(gradient, step), rel=1e-3)


def test_a_frozen_member_is_refused():
    X, y = blobs(200)
    member = FrozenEstimator(KNeighborsClassifier(1).fit(X, y))
    for each in (member, CalibratedClassifierCV(member)):
        with pytest.raises(ValueError, match="is frozen"):
            Ensemble(estimators=[("own", each)]).fit(X, y)


def test_a_member_in_a_tuple_can_be_replaced():
    model, other = Ensemble(estimators=(("own", LogisticRegression()),)), KNeighborsClassifier()
    assert model.set_params(own=other).get_params()["own"] is other


def test_a_member_that_was_fitted_on_complete_rows_meets_a_gap():
    X, y = blobs(200)
    model = Ensemble(cost_matrix=C, estimators=[("own", QuadraticDiscriminantAnalysis())]).fit(X, y)
    assert model.weights_["own"] > 0
    assert np.isfinite(model.predict_costs([[np.nan, 1.0]])).all()


def test_no_action_shows_anothers_cost():
    X, y = blobs(600)
    matrix = {t: dict(enumerate(C[t])) | {3: 0.9} for t in range(3)}
    costs = Boosting(cost_matrix=matrix, init="constant").fit(X, y).predict_costs(X)
    is_referral = np.isclose(costs, 0.9, rtol=1e-9)
    assert is_referral[:, 3].mean() > 0.5
    assert not (is_referral[:, :3].any(axis=1) & ~is_referral[:, 3]).any()


def test_a_column_of_free_text_alone_is_refused_with_the_pipeline():
    notes = pd.DataFrame({"note": [f"the pump in hall {k} is leaking again" for k in range(200)]})
    with pytest.raises(ValueError, match="TfidfVectorizer"):
        Boosting().fit(notes, np.arange(200) % 2)


@pytest.mark.parametrize("make", [Boosting, Ensemble, PlugIn, lambda: PlugIn(LLW())])
def test_inner_steps_warn_of_nothing(make):
    X, y = blobs(200)
    few = pd.DataFrame(np.sign(X), columns=["a", "b"])
    with warnings.catch_warnings(action="error"), config_context(transform_output="pandas"):
        model = make().fit(few, y)
        assert len(model.predict(few)) == 200


def test_a_users_later_lightgbm_fit_still_reports(capfd):
    X, y = blobs(200)
    Boosting(n_estimators=2).fit(X, y).predict(X)
    assert capfd.readouterr().out == ""
    lightgbm.train({}, lightgbm.Dataset(X, y), 1)
    assert "[LightGBM]" in capfd.readouterr().out


def test_rounds_without_a_split_do_not_let_later_trees_in():
    X, y = blobs(70, seed=3)
    model = Boosting(cost_matrix=C, init="constant", min_samples_leaf=20, learning_rate=0.5)
    scores, rounds = model.fit(X, y).decision_function(X), model.n_iter_
    assert rounds < model.n_estimators
    assert_allclose(model.set_params(n_estimators=rounds).fit(X, y).decision_function(X), scores)


def test_per_example_costs_are_blended_towards_the_member_that_knows():
    X = np.random.default_rng(0).integers(10**6, size=(300, 1)).astype(float)
    parity = make_pipeline(FunctionTransformer(lambda X: X % 2), LinearRegression())
    model = Ensemble(cost_matrix="precomputed", estimators=[("own", parity)])
    assert model.fit(X, np.c_[X % 2, 1 - X % 2]).weights_["own"] > 0.75


def test_a_sharp_threshold_is_found_on_few_rows():
    X = np.random.default_rng(0).lognormal(size=(23_000, 4))
    y = np.where(X[:, 0] < 0.83, 0, np.digitize(X[:, 1], [0.71, 2.9]) + 1)
    assert Boosting().fit(X[:3_000], y[:3_000]).score(X[3_000:], y[3_000:]) > 0.996
