"""Costs that are a formula of the row."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skcalib import PlugInCostClassifier, certify, expected_cost, make_cost_scorer, savings_score
from skcalib.models.running import cost_table
from tests.helpers import SUM_ZERO

# One row in ten is fraud whatever its amount, so a check at 10 pays from an amount of 100.
AMOUNTS = np.repeat([20.0, 90, 110, 400], 10)
X = pd.DataFrame({"amount": AMOUNTS})
Y = np.where(np.arange(40) % 10, "ok", "fraud")
BEST = np.where(AMOUNTS > 100, "check", "pass")
LEAST_COST = (2 + 9 + 10 + 10) / 4


def amount(X):
    return np.asarray(X)[:, 0]


def fraud(loss="amount"):
    return {"fraud": {"pass": loss, "check": 10}, "ok": {"pass": 0, "check": 10}}


def rule(loss="amount", **options):
    return PlugInCostClassifier(DummyClassifier(), cost_matrix=fraud(loss), **options)


@pytest.mark.parametrize(
    ("loss", "rows"),
    [("amount", X), ("amount", pl.from_pandas(X)), ("amount", pa.table(X)), (amount, X.to_numpy())],
)
def test_each_row_is_decided_by_its_own_costs(loss, rows):
    model = pickle.loads(pickle.dumps(rule(loss).fit(rows, Y)))
    assert_allclose(model.predict_costs(rows), np.c_[np.full(40, 10), AMOUNTS / 10])
    assert_array_equal(model.predict(rows), BEST)
    assert make_cost_scorer()(model, rows, Y) == pytest.approx(-LEAST_COST)
    assert model.cost_spec().to_dict()["formula"][0] == [
        10,
        "amount(X)" if callable(loss) else loss,
    ]


def test_a_formula_serves_frozen_models_our_own_and_a_prior():
    frozen = FrozenEstimator(DummyClassifier().fit(X, Y))
    assert_array_equal(rule().set_params(estimator=frozen).fit(None, None).predict(X), BEST)
    ours = make_pipeline(FunctionTransformer(np.zeros_like), SUM_ZERO["linear"]())
    assert_array_equal(rule().set_params(estimator=ours).fit(X, Y).predict(X), BEST)
    often = rule(class_prior={"fraud": 0.2, "ok": 0.8}).fit(X, Y)
    assert_allclose(often.predict_costs(X)[:, 1], AMOUNTS / 5)


def test_metrics_take_the_rows():
    assert expected_cost(Y, BEST, cost_matrix=fraud(), X=X) == pytest.approx(LEAST_COST)
    # Always checking costs 10, and knowing the truth 1.
    saved = savings_score(Y, BEST, cost_matrix=fraud(), X=X)
    assert saved == pytest.approx(1 - (LEAST_COST - 1) / 9)
    with pytest.raises(ValueError, match="needs X="):
        expected_cost(Y, BEST, cost_matrix=fraud())


def test_a_step_that_changes_what_a_formula_reads_is_refused():
    cents = make_pipeline(FunctionTransformer(lambda X: X / 100), rule()).fit(100 * X, Y)
    for judge in (make_cost_scorer(), partial(certify, max_cost=1e6, allow_overlap=True)):
        with pytest.raises(ValueError, match="changes what the cost 'amount' reads"):
            judge(cents, 100 * X, Y)
    assert cost_table(cents, 100 * X, Y, fraud())[1].max() == 40_000
    unchanged = make_pipeline(FunctionTransformer(), rule())
    search = GridSearchCV(unchanged, {}, cv=2, scoring=make_cost_scorer()).fit(X, Y)
    assert search.score(X, Y) == pytest.approx(-LEAST_COST)
    with pytest.raises(ValueError, match="sees X after other steps"):
        PlugInCostClassifier(FrozenEstimator(search)).fit(100 * X, Y)


@pytest.mark.parametrize("make", SUM_ZERO.values(), ids=SUM_ZERO)
def test_other_estimators_refuse_a_formula_and_name_the_remedy(make):
    with pytest.raises(ValueError, match=r"'amount' in row 'fraud'.*PlugInCostClassifier\("):
        make(cost_matrix=fraud()).fit(X, Y)


@pytest.mark.parametrize(
    ("loss", "rows", "message"),
    [
        ("amout", X, "'amout' is neither a finite number nor a column"),
        ("amount", X.to_numpy(), "needs X to be a data frame"),
        ("amount", X.mask(X > 100), "nan in row 20"),
        ("amount", X.assign(amount="ten"), "must give numbers"),
        (lambda X: np.ones(3), X, "one number for each of 40 rows"),
    ],
)
def test_a_formula_that_gives_no_costs_is_refused(loss, rows, message):
    frozen = FrozenEstimator(DummyClassifier().fit(X, Y))
    for model in (rule(loss), rule(loss).set_params(estimator=frozen)):
        with pytest.raises(ValueError, match=message):
            model.fit(rows, Y)
