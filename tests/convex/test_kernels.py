import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import kernel_metrics, rbf_kernel
from sklearn.model_selection import cross_val_score

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import SimplexCodingClassifier, simplex_code
from skcalib.datasets import make_lee_lin_wahba
from tests.helpers import PHIS, C, blobs


@pytest.mark.parametrize("phi", PHIS)
def test_the_default_kernel_nears_the_bayes_error_on_lee_lin_wahbas_problem(phi):
    train, grid = make_lee_lin_wahba(2000, random_state=0), np.linspace(0, 1, 5001)[:, None]
    errors = train.conditional_costs_of(grid)
    assert errors.min(axis=1).mean() == pytest.approx(0.394, abs=5e-4)
    chosen = LLW(phi).fit(train.X, train.y).predict(grid)
    assert errors[np.arange(len(grid)), chosen].mean() < 0.394 + 0.01


@pytest.mark.parametrize("kernel", sorted(kernel_metrics()))
@pytest.mark.parametrize("n_components", ["auto", 30])
def test_every_named_kernel_learns(kernel, n_components):
    y = np.arange(120) % 3
    X = np.random.default_rng(0).normal(size=(120, 2)) + 3 * simplex_code(3)[y]
    X = (X - X.min() + 0.1) / 5 if "chi2" in kernel else X / 3
    assert LLW(kernel=kernel, n_components=n_components).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("exponential", lambda A, B: np.exp(-0.7 * cdist(A, B))),
        ("rbf", lambda A, B: rbf_kernel(A, B, gamma=0.7)),
    ],
)
def test_named_callable_precomputed_and_sparse_kernels_agree(name, function):
    (X, y), (new, _) = blobs(), blobs(seed=1)
    shared = {"cost_matrix": C, "alpha": 0.01, "gamma": 0.7, "tol": 1e-10}
    expected = LLW(kernel=name, **shared).fit(X, y).decision_function(new)
    for kernel, train, test in [
        (function, X, new),
        ("precomputed", function(X, X), function(new, X)),
        (name, sparse.csr_array(X), sparse.csr_array(new)),
        (name, sparse.csr_array(X), new),
    ]:
        found = LLW(kernel=kernel, **shared).fit(train, y).decision_function(test)
        assert_allclose(found, expected, atol=1e-4)
    assert cross_val_score(LLW(kernel="precomputed"), function(X, X), y).mean() > 0.6


def test_large_data_get_landmarks_and_lose_nothing():
    (X, y), test = blobs(6000), blobs(3000, seed=1)
    model = LLW(cost_matrix=C).fit(X, y)
    assert 600 <= len(model.landmarks_) <= 4000
    assert model.score(*test) > LLW(cost_matrix=C).fit(X[:1000], y[:1000]).score(*test) - 0.003


def test_auto_alpha_follows_the_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1200, 2))
    board = (X * 6).astype(int).sum(axis=1) % 2
    noisy = rng.random(1200) < 0.3 + 0.4 * X[:, 0]
    assert LLW().fit(X, noisy).alpha_ > 10 * LLW().fit(X, board).alpha_


def test_a_few_recurring_inputs_are_learnt_whatever_their_frequencies():
    cells = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    X = cells.repeat([3000, 60, 60, 20], axis=0)
    y = (X.sum(axis=1) % 2) ^ (np.arange(len(X)) % 10 == 0)
    assert list(LLW().fit(X, y).predict(cells)) == [0, 1, 1, 0]


@pytest.mark.parametrize("mode", [True, "diagonal"])
@pytest.mark.parametrize("kernel", ["exponential", "rbf"])
def test_metric_learning_finds_the_relevant_features(mode, kernel):
    X = np.random.default_rng(0).normal(size=(1600, 12))
    y = X[:, 3] * X[:, 7] > 0
    plain = LLW(kernel=kernel).fit(X[:600], y[:600])
    learnt = LLW(kernel=kernel, learn_metric=mode).fit(X[:600], y[:600])
    assert set(np.argsort(learnt.feature_relevances_)[-2:]) == {3, 7}
    assert learnt.feature_relevances_.sum() == pytest.approx(1)
    assert 1 - learnt.score(X[600:], y[600:]) < (1 - plain.score(X[600:], y[600:])) / 2


@pytest.mark.parametrize("code", [None, [[1, 2], [3, -5], [-4, 3]]])
def test_transform_gives_the_coordinates_of_the_scores(code):
    X, y = blobs()
    model = SimplexCodingClassifier(code=code).fit(X, y)
    expected = simplex_code(3) if code is None else np.array(code)
    assert_allclose(model.transform(X) @ expected.T, model.decision_function(X), atol=1e-12)
    frame = model.set_output(transform="pandas").transform(X)
    assert list(frame.columns) == ["simplexcodingclassifier0", "simplexcodingclassifier1"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (np.eye(3), "shape"),
        (np.eye(3)[:, :2], "sum to zero"),
        ([[1, 2], [1, 2], [-2, -4]], "span"),
    ],
)
def test_invalid_codes_are_refused(code, message):
    with pytest.raises(ValueError, match=message):
        SimplexCodingClassifier(code=code).fit(*blobs())
