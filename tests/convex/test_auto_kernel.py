"""What kernel="auto" chooses, and what must not change its choice."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import SimplexCodingClassifier
from tests.helpers import C, blobs


def skewed(n, seed=0):
    """Three classes that depend on two of five columns, one of them with a long tail."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    y = np.digitize(X[:, 0] + X[:, 1] + 0.2 * rng.normal(size=n), [-0.6, 0.6])
    X[:, 1] = np.exp(2 * X[:, 1])
    return X, y


(X, Y), (X_NEW, Y_NEW) = skewed(300), skewed(1000, seed=1)


@pytest.fixture(scope="module")
def model():
    return LLW(cost_matrix=C).fit(X, Y)


@pytest.fixture
def few_landmarks(monkeypatch):
    """Grow landmarks from 25, past 200 rows."""
    monkeypatch.setattr("skcalib.convex.solve.EXACT_ROWS", 200)
    monkeypatch.setattr("skcalib.convex.landmarks._FIRST_SIZE", 25)


@pytest.mark.parametrize("n_rows", [60, 300])
@pytest.mark.parametrize("n_components", ["auto", 30])
def test_the_columns_units_change_nothing(n_rows, n_components):
    units, offsets = np.array([1e4, 1e-6, 1, 3.7, 1e9]), np.array([0, 0, 273.15, 1e6, 0])
    fit = LLW(cost_matrix=C, n_components=n_components, tol=1e-8).fit
    expected = fit(X[:n_rows], Y[:n_rows]).decision_function(X_NEW)
    found = fit(X[:n_rows] * units + offsets, Y[:n_rows]).decision_function(X_NEW * units + offsets)
    assert_allclose(found, expected, atol=1e-3)


@pytest.mark.usefixtures("few_landmarks")
def test_row_order_and_weights_in_place_of_repetition_change_nothing():
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 6, len(X))
    rows = rng.permutation(np.repeat(np.arange(len(X)), counts))
    weighted = LLW(cost_matrix=C, tol=1e-8).fit(X, Y, counts)
    repeated = SimplexCodingClassifier(cost_matrix=C, tol=1e-8).fit(X[rows], Y[rows])
    assert_array_equal(weighted.landmarks_, repeated.landmarks_)
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-3)


def test_it_beats_a_fixed_kernel_on_long_tails_and_idle_columns(model):
    scale = X.std(axis=0)
    fixed = LLW(cost_matrix=C, kernel="exponential").fit(X / scale, Y)
    assert 1 - model.score(X_NEW, Y_NEW) < 0.6 * (1 - fixed.score(X_NEW / scale, Y_NEW))


def test_the_attributes_give_the_scores(model):
    def embed(rows):
        return np.arcsinh((rows - model.warp_[0]) / model.warp_[1]) @ model.metric_

    distances = cdist(embed(X_NEW), embed(model.landmarks_))
    gram = np.exp(-model.gamma_ * distances ** {"exponential": 1, "rbf": 2}[model.kernel_])
    scores = gram @ model.dual_coef_.T + model.intercept_
    assert_allclose(scores, model.decision_function(X_NEW), atol=1e-6)


@pytest.mark.usefixtures("few_landmarks")
def test_phi_alpha_and_tol_do_not_change_the_features_so_the_gap_can_be_checked():
    loose = LLW(cost_matrix=C, tol=1e-2).fit(X, Y)
    oracle = LLW(cost_matrix=C, alpha=loose.alpha_, solver="cvxpy").fit(X, Y)
    assert 0 < loose.objective_ - oracle.objective_ <= loose.dual_gap_
    other = LLW("logistic", cost_matrix=C, alpha=0.1).fit(X, Y)
    assert_array_equal(other.metric_, loose.metric_)
    assert_array_equal(other.landmarks_, loose.landmarks_)


def test_the_gap_of_a_wide_rbf_in_single_precision_is_true():
    data = blobs(1000)
    single = LLW(cost_matrix=C, n_components=600, alpha=1e-4).fit(*data)
    double = LLW(cost_matrix=C, n_components=600, alpha=1e-4, tol=1e-7).fit(*data)
    assert single.kernel_ == "rbf"
    assert abs(single.objective_ - double.objective_) <= single.dual_gap_


@pytest.mark.usefixtures("few_landmarks")
def test_landmarks_grow_only_while_they_pay():
    rng = np.random.default_rng(0)
    plane = rng.uniform(size=(900, 2))
    board = (plane * 5).astype(int).sum(axis=1) % 2
    noisy = rng.random(900) < 0.2 + 0.6 * plane[:, 0]
    assert len(LLW().fit(plane, board).landmarks_) >= 2 * len(LLW().fit(plane, noisy).landmarks_)


def test_a_rule_with_interactions_is_learnt_from_a_one_hot_grid():
    levels = [4, 4, 4, 3, 3]
    grid = np.random.default_rng(0).permutation(list(product(*map(range, levels))))
    a, b, c, d, e = grid.T
    y = np.where(d == 0, 0, np.digitize((a + b) * (1 + e) + c, [6, 12]))
    one_hot = sparse.hstack(
        [sparse.csr_array(np.eye(n)[column]) for n, column in zip(levels, grid.T, strict=True)]
    ).tocsr()
    auto, fixed = (LLW(kernel=k).fit(one_hot[:400], y[:400]) for k in ("auto", "exponential"))
    assert sparse.issparse(auto.landmarks_)
    assert 1 - auto.score(one_hot[400:], y[400:]) < (1 - fixed.score(one_hot[400:], y[400:])) / 2


def test_wide_sparse_columns_stay_sparse_and_their_units_change_nothing():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    rates = np.full((2, 1500), 0.01)
    rates[0, :30] = rates[1, 30:60] = 0.3
    counts = sparse.csr_array(rng.poisson(rates[y]).astype(float))
    moved = counts @ sparse.diags_array(10.0 ** rng.uniform(-4, 4, 1500))
    plain, scaled = (LLW(tol=1e-7).fit(words[:250], y[:250]) for words in (counts, moved))
    assert sparse.issparse(plain.metric_)
    assert plain.score(counts[250:].toarray(), y[250:]) > 0.95
    assert_allclose(scaled.decision_function(moved), plain.decision_function(counts), atol=1e-3)


def test_a_stated_gamma_is_in_the_units_of_x():
    auto, named = (LLW(kernel=k, gamma=0.3).fit(X, Y) for k in ("auto", "exponential"))
    assert_array_equal(auto.decision_function(X_NEW), named.decision_function(X_NEW))


@pytest.mark.parametrize("mode", [True, "diagonal"])
def test_learn_metric_gives_a_linear_map_and_relevances_in_any_units(mode):
    rows = np.random.default_rng(0).normal(size=(300, 6)) * [1e5, 1, 1e-4, 1, 1, 1]
    fit = LLW(learn_metric=mode).fit(rows, rows[:, 2] * rows[:, 4] > 0)
    assert set(np.argsort(fit.feature_relevances_)[-2:]) == {2, 4}
    assert fit.warp_ is None
    similar = rbf_kernel(rows @ fit.metric_)
    assert 0.01 < np.median(similar) < 0.99


def test_constant_columns_and_a_single_rare_indicator_do_no_harm(model):
    def padded(rows):
        return np.c_[rows, np.full(len(rows), 7.0), np.arange(len(rows)) == 3]

    found = LLW(cost_matrix=C).fit(padded(X), Y).score(padded(X_NEW), Y_NEW)
    assert found > model.score(X_NEW, Y_NEW) - 0.01
