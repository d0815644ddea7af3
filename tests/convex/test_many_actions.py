"""The actions after the best one, and classes by the hundred."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

from skcalib import CostSensitiveLLWClassifier as LLW

X = np.random.default_rng(0).normal(size=(1500, 3))
TOO_LOW = np.subtract.outer(np.arange(4), np.arange(4))
ORDINAL = np.maximum(3 * TOO_LOW, -TOO_LOW)[np.digitize(X[:, 0], [-0.7, 0, 0.7])]
# The first column decides the best action, and the second the next best.
CROSSED = np.where(X[:, [1]] > 0, [0, 1, 4, 3], [0, 4, 1, 3]) + (X[:, [0]] > 0) * [9, 0, 0, -3]


@pytest.mark.parametrize("table", [ORDINAL, CROSSED])
@pytest.mark.parametrize(
    "params", [{}, {"phi": "hinge"}, {"kernel": "linear"}, {"n_components": 60}]
)
def test_without_the_best_action_it_takes_the_next_best(table, params):
    model = LLW(cost_matrix="precomputed", **params).fit(X[:500], table[:500])
    new, table = X[500:], table[500:]
    allowed = table > table.min(axis=1, keepdims=True)
    paid = table[np.arange(len(new)), model.predict(new, allowed)].mean()
    assert paid < 1.35 * np.where(allowed, table, np.inf).min(axis=1).mean()
    assert_array_equal(model.predict(new, available=True), model.predict(new))
    lazy = model.predict(da.from_array(new, chunks=400), allowed)
    assert_array_equal(lazy.compute(), model.predict(new, allowed))


def test_a_sparse_model_reads_no_other_column_under_a_mask():
    model = LLW(cost_matrix="precomputed", kernel="linear", penalty="group_lasso", alpha=0.2)
    unused = ~model.fit(X[:300], ORDINAL[:300]).coef_.any(axis=0)
    assert unused.any()
    assert_array_equal(model.predict(X + 1e3 * unused, ORDINAL > 0), model.predict(X, ORDINAL > 0))


@pytest.mark.parametrize("rows_per_class", [5, 10])
def test_every_one_of_many_classes_gets_landmarks(monkeypatch, rows_per_class):
    monkeypatch.setattr("skcalib.convex.solve.EXACT_ROWS", 200)
    monkeypatch.setattr("skcalib.convex.landmarks._FIRST_SIZE", 25)
    size = rows_per_class + 2
    points, y = make_blobs(80 * size, n_features=10, centers=80, shuffle=False, random_state=0)
    is_new = np.arange(len(y)) % size < 2
    assert LLW().fit(points[~is_new], y[~is_new]).score(points[is_new], y[is_new]) > 0.95
