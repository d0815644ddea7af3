"""Properties that hold for every estimator."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skcalib import CostSensitiveLLWClassifier, certify
from skcalib.datasets import make_gaussian_mixture
from tests.helpers import ALL, CONVEX, PHIS, SUM_ZERO, C, blobs

seeds = st.integers(0, 10**6)


def problem(seed):
    return make_gaussian_mixture(70, n_classes=3 + seed % 2, problem_seed=seed, random_state=seed)


@pytest.mark.parametrize("make", SUM_ZERO.values(), ids=SUM_ZERO)
@settings(max_examples=3)
@given(seed=seeds, factor=st.floats(1e-6, 1e6))
def test_renaming_labels_and_rescaling_costs_change_nothing(make, seed, factor):
    data, rng = problem(seed), np.random.default_rng(seed)
    k = len(data.cost_matrix)
    expected = make(cost_matrix=data.cost_matrix).fit(data.X, data.y).decision_function(data.X)
    assert_allclose(expected.sum(axis=1), 0, atol=1e-9)
    names = rng.permutation(list("abcd"[:k]))
    moved = factor * (data.cost_matrix + rng.normal(size=(k, 1)))
    model = make(cost_matrix=pd.DataFrame(moved, names, names)).fit(data.X, names[data.y])
    found = model.decision_function(data.X)[:, np.searchsorted(model.classes_, names)]
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("make", CONVEX.values(), ids=CONVEX)
@settings(max_examples=12)
@given(seed=seeds, phi=st.sampled_from(PHIS))
def test_row_order_and_weights_in_place_of_repetition_change_nothing(make, seed, phi):
    data, rng = problem(seed), np.random.default_rng(seed)
    counts = rng.integers(0, 4, 70)
    counts[np.unique(data.y, return_index=True)[1]] = 1
    rows = rng.permutation(np.repeat(np.arange(70), counts))
    weighted = make(phi=phi, cost_matrix=data.cost_matrix, tol=1e-9).fit(data.X, data.y, counts)
    repeated = make(phi=phi, cost_matrix=data.cost_matrix, tol=1e-9).fit(data.X[rows], data.y[rows])
    assert weighted.alpha_ == pytest.approx(repeated.alpha_)
    assert_allclose(
        weighted.decision_function(data.X), repeated.decision_function(data.X), atol=1e-3
    )


@pytest.mark.parametrize("make", ALL.values(), ids=ALL)
def test_inputs_are_not_mutated_and_fits_repeat_exactly(make):
    (X, y), (X_new, y_new) = blobs(), blobs(seed=1)
    matrix, weights = C + 1, np.linspace(0, 2, 90)
    for array in (X, y, matrix, weights, X_new, y_new):
        array.flags.writeable = False
    first, second = (make(cost_matrix=matrix).fit(X, y, weights) for _ in range(2))
    assert_array_equal(first.decision_function(X_new), second.decision_function(X_new))
    assert certify(first, X_new, y_new) == certify(second, X_new, y_new)


@pytest.mark.parametrize("kernel", ["linear", "exponential"])
def test_a_sparse_matrix_with_repeated_entries_is_left_alone(kernel):
    X = sparse.csr_array((np.arange(60.0), np.tile([1, 0, 1], 20), np.arange(0, 61, 3)))
    before, y = copy.deepcopy(X), np.arange(20) > 9
    model = CostSensitiveLLWClassifier(kernel=kernel).fit(X, y)
    assert_array_equal(X.data, before.data)
    assert_array_equal(X.indices, before.indices)
    assert model.score(X.toarray(), y) == 1
