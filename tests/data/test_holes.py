"""Per-example costs that were not measured (NaN) or are not allowed (infinity)."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import PlugInCostClassifier, expected_cost, make_cost_scorer, savings_score
from skcalib.data.holes import fill_holes
from tests.helpers import ALL, CONVEX

NAN, INF = np.nan, np.inf
AS_Y = {"cost_matrix": "precomputed"}
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (200, 2))
TABLE = 2 + X @ [[1, -1, 0], [0, 0, 1]]
# At most one hole in a row.
HOLES = np.arange(3) == RNG.integers(5, size=(200, 1))
ONES = np.ones(200)


def excess(actions, table=TABLE):
    return (table[np.arange(len(table)), actions] - table.min(axis=1)).mean()


@pytest.mark.parametrize("make", ALL.values(), ids=ALL)
def test_every_estimator_learns_through_holes_and_keeps_to_a_mask(make):
    table = np.where(HOLES, np.where(np.arange(200)[:, None] % 2, NAN, INF), TABLE)
    before = table.copy()
    model = make(max_cost=3, **AS_Y).fit(X, table)
    assert_array_equal(table, before)
    # The best constant pays 0.5.
    assert excess(model.predict(X, available=True)) < 0.06
    with pytest.raises(ValueError, match="must be told which are allowed"):
        model.predict(X)
    masked = np.where(HOLES, INF, TABLE)
    paid = excess(model.predict(X, available=~HOLES), masked)
    # Sum-zero scores alone rank the runners-up poorly where the best action is certain.
    assert paid < (0.06 if hasattr(model, "predict_costs") else 0.15)
    worst = np.ma.masked_invalid(masked).ptp(axis=1).mean()
    assert model.score(X, masked) == pytest.approx(1 - paid / worst)
    assert_allclose(model.cost_range_, [TABLE[~HOLES].min(), TABLE[~HOLES].max()])


@pytest.mark.parametrize(
    "rows",
    [
        X,
        pd.DataFrame(X).assign(town="Ayr").mask(np.eye(200, 3, dtype=bool)),
        sparse.hstack([X, sparse.csr_matrix((200, 300))]),
        da.from_array(np.tile(X, 20), chunks=70),
    ],
    ids=["array", "frame", "wide sparse", "wide dask"],
)
def test_a_hole_is_predicted_from_the_features(rows):
    # The last column is independent of the other two, so only X can tell.
    filled, _ = fill_holes(np.where(HOLES, NAN, TABLE), ONES, rows, None)
    assert_array_equal(filled[~HOLES], TABLE[~HOLES])
    assert np.abs(filled - TABLE)[HOLES[:, 2], 2].mean() < 0.3 * np.abs(X[:, 1]).mean()


def test_a_hole_is_predicted_from_the_rows_other_costs():
    table = TABLE + 1000 * np.random.default_rng(1).random((200, 1))
    filled, _ = fill_holes(np.where(HOLES, NAN, table), ONES, ["text"] * 200, None)
    assert np.abs(filled - table)[HOLES].mean() < 20


def test_rows_and_actions_without_any_measured_cost():
    table = np.where([False, False, True], NAN, TABLE)
    table[:5] = NAN
    with pytest.warns(UserWarning, match="column 2 of classes_ has no finite cost"):
        filled, weights = fill_holes(table, ONES, X, None)
    assert_array_equal(weights, np.arange(200) >= 5)
    assert (filled.argmax(axis=1) == 2).all()


@pytest.mark.parametrize(
    ("table", "message"),
    [(TABLE * NAN, "nothing was measured"), (np.r_[TABLE[1:], [[INF] * 3]], "on row 199")],
)
def test_a_table_that_leaves_nothing_to_choose_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        PlugInCostClassifier(**AS_Y).fit(X, table)
    with pytest.raises(ValueError, match=message):
        expected_cost(table, np.zeros(200, int), **AS_Y)


def test_an_unmeasured_decision_is_charged_at_least_its_rows_dearest_cost():
    table = np.array([[1, 9, NAN], [1, 2, NAN], [1, 2, 4], [NAN] * 3])
    with pytest.warns(UserWarning, match="2 of 4 decisions have no measured cost"):
        assert expected_cost(table, [2, 2, 2, 2], **AS_Y) == pytest.approx((9 + 4 + 4) / 3)
    assert expected_cost(table, [0, 0, 0, 0], **AS_Y) == 1


@pytest.mark.filterwarnings("ignore:.*no measured cost")
def test_moving_a_decision_to_a_hole_never_gains():
    table, rng = np.where(HOLES, NAN, TABLE)[:30], np.random.default_rng(2)
    decisions = np.where(HOLES[:30], -1, rng.random((30, 3))).argmax(axis=1)
    for row, hole in np.argwhere(HOLES[:30]):
        moved = np.where(np.arange(30) == row, hole, decisions)
        assert expected_cost(table, moved, **AS_Y) >= expected_cost(table, decisions, **AS_Y)
        assert savings_score(table, moved, **AS_Y) <= savings_score(table, decisions, **AS_Y)


def test_metrics_refuse_a_forbidden_decision_and_let_the_constant_fall_back():
    table = np.array([[0, 1, 9], [2, 0, 9], [INF, 3, 0], [0, 5, 9]])
    # Always 0, and 1 where it is not allowed, costs 5 in all.
    assert savings_score(table, [1, 1, 2, 0], **AS_Y) == pytest.approx(1 - 1 / 5)
    with pytest.raises(ValueError, match="0 is not allowed in row 2"):
        expected_cost(table, [0, 0, 0, 0], **AS_Y)


@pytest.mark.parametrize("scoring", [None, make_cost_scorer()])
@pytest.mark.parametrize("hole", [NAN, INF])
def test_a_search_finds_the_better_model_through_holes(scoring, hole):
    model = make_pipeline(StandardScaler(), PlugInCostClassifier(Ridge(), **AS_Y))
    grid = {"plugincostclassifier__estimator__alpha": [1e9, 1]}
    search = GridSearchCV(model, grid, cv=2, scoring=scoring, error_score="raise", refit=False)
    assert search.fit(X, np.where(HOLES, hole, TABLE)).best_index_ == 1


def test_a_model_of_a_table_is_a_classifier_once_fitted():
    assert is_classifier(PlugInCostClassifier(CONVEX["linear"](**AS_Y)).fit(X, TABLE))


def test_a_mask_serves_a_dask_array():
    model = CONVEX["linear"](**AS_Y).fit(X, TABLE)
    for mask in (~HOLES, da.from_array(~HOLES, chunks=30)):
        lazy = model.predict(da.from_array(X, chunks=70), available=mask)
        assert_array_equal(lazy.compute(), model.predict(X, available=~HOLES))


def test_a_score_that_one_actions_holes_would_decide_is_refused():
    table = np.tile([2.0, NAN, 1.5], (100, 1))
    table[:2, 1] = 0.5
    assert expected_cost(table, [2] * 100, **AS_Y) == 1.5
    with pytest.raises(ValueError, match="were not measured"):
        expected_cost(table, [1] * 100, **AS_Y)
