"""Prohibitive prices, rare costly classes, and constraints or indices of unusual size."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from skcalib import CostSensitiveLLWClassifier as LLW
from tests.helpers import C, blobs, constant_feature


def priced(kind, price, n_rows, seed):
    """Two classes that overlap and a third far away, with one price that no good rule pays."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    flagged = rng.random(n_rows) < 0.3
    X = np.c_[rng.normal(np.array([0, 2, 12])[y]), flagged]
    table = C[y]
    if kind == "action":
        return X, np.c_[table, np.full(n_rows, price)]
    table[(y == 2, 0) if kind == "cell" else (flagged, 1)] = price
    return X, table


@pytest.mark.parametrize("kind", ["action", "cell", "rows"])
@pytest.mark.parametrize("params", [{}, {"phi": "hinge", "kernel": "linear"}], ids=str)
def test_a_prohibitive_price_costs_no_more_than_a_moderate_one(kind, params):
    def paid(price, seed):
        X, table = priced(kind, price, 4000, seed=9)
        model = LLW(cost_matrix="precomputed", **params).fit(*priced(kind, price, 400, seed=seed))
        return table[np.arange(len(X)), model.predict(X)].mean()

    ratios = [paid(1e3 if params else 1e6, seed) / paid(15, seed) for seed in range(3)]
    assert np.median(ratios) < 1.05


def test_the_ceiling_rises_until_the_price_is_not_paid():
    X, y = constant_feature(995, 5, 0)
    X, y = np.r_[X, X + 1], np.r_[y, np.ones(1000, dtype=int)]
    model = LLW(cost_matrix=[[0, 1], [1e6, 0]]).fit(X, y)
    assert list(model.predict([[1], [2]])) == [1, 1]
    assert 200 < model.cost_ceilings_[0] < 1e6
    assert model.cost_ceilings_[1] == np.inf


@pytest.mark.parametrize(("matrix", "counts"), [([[0, 1], [50, 0]], (50, 50)), (None, (999, 1))])
def test_uneven_but_ordinary_costs_keep_the_mean_entry_as_their_unit(matrix, counts):
    X, y = constant_feature(*counts)
    model = LLW(cost_matrix=matrix).fit(X, y)
    assert model.cost_unit_ == pytest.approx(model.cost_matrix_[y].mean())
    assert np.isinf(model.cost_ceilings_).all()


@pytest.mark.parametrize("params", [{"n_components": 60}, {"kernel": "linear"}], ids=str)
def test_ten_costly_positives_are_not_overfitted(params):
    rng = np.random.default_rng(0)
    shift = np.array([3.0, 0, 0, 0, 0])
    y = np.arange(20_000) < 10
    X, new = rng.normal(size=(20_000, 5)) + np.outer(y, shift), rng.normal(size=(3000, 5))
    ours, peer = LLW(cost_matrix=[[0, 1], [2000, 0]], **params).fit(X, y), LogisticRegression()
    peer.fit(X, y)

    def cost(decide):
        return decide(new).mean() + 1 - decide(new + shift).mean()

    assert cost(ours.predict) < 1.5 * cost(lambda rows: peer.predict_proba(rows)[:, 1] > 1 / 2001)


def binary():
    X, y = blobs(100)
    return X, X[:, 0] + X[:, 1] > y - 1


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_a_constraint_holds_in_any_units(unit):
    X, y = binary()
    model = LLW(kernel="linear", alpha=0.1 * unit**2, constraints=lambda coef, _: coef[0, 0] <= 0)
    assert_allclose(model.fit(unit * X, y).coef_[0, 0] * unit, 0, atol=1e-6)
    assert model.set_params(constraints=None).fit(unit * X, y).coef_[0, 0] * unit > 0.1


def test_a_constraint_far_from_the_optimum_is_solved():
    model = LLW(kernel="linear", constraints=lambda coef, _: coef[0, 0] >= 1e4).fit(*binary())
    assert model.coef_[0, 0] == pytest.approx(1e4)


@pytest.mark.parametrize(
    ("unit", "params"),
    [
        (1, {"max_iter": 1, "constraints": lambda coef, _: coef[0, 0] <= -3}),
        (1e8, {"phi": "hinge", "constraints": lambda coef, _: cp.abs(coef[0, 0]) <= 1e-10}),
    ],
)
def test_a_broken_constraint_is_never_returned(unit, params):
    X, y = binary()
    with pytest.raises(ValueError, match="break constraint 0"):
        LLW(kernel="linear", **params).fit(unit * X, y)


def test_int64_sparse_indices_suit_the_laplacian_kernel():
    X, y = blobs()
    wide = sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    model = LLW(kernel="laplacian", alpha=0.01, tol=1e-9)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(model.fit(wide, y).decision_function(wide), expected, atol=1e-4)
    assert wide.indices.dtype == np.int64
