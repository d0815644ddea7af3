"""Choosing actions from expected costs or probabilities, with masks and capacities."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import linear_sum_assignment

from skcalib import CostSensitiveLLWClassifier, PlugInCostClassifier, decide
from tests.helpers import C, blobs

TRIAGE = {
    "low": {"low": 0, "high": 2, "refer": 1},
    "high": {"low": 9, "high": 0, "refer": 1},
}
COSTS = pd.DataFrame({"pass": [9.0, 1, 5], "check": [2.0, 2, 2]})


def test_expected_costs_give_names_or_column_numbers():
    expected = ["check", "pass", "check"]
    assert decide(COSTS).tolist() == expected
    assert decide(pl.DataFrame(COSTS.to_dict("list"))).tolist() == expected
    assert decide(COSTS, classes=["check", "pass"]).tolist() == expected
    assert decide(COSTS.to_numpy()).tolist() == [1, 0, 1]
    assert decide([[np.inf, 7], [0, 7]]).tolist() == [1, 0]
    assert decide(COSTS[:0], capacity={"check": 1}).shape == (0,)


def test_probabilities_are_matched_to_the_matrix_by_name():
    high = np.array([0.01, 0.3, 0.9])
    expected = ["low", "refer", "high"]
    frame = pd.DataFrame({"low": 1 - high, "high": high})
    assert decide(frame, cost_matrix=TRIAGE).tolist() == expected
    for classes in (["low", "high"], ["high", "low"]):
        values = frame[classes].to_numpy()
        assert decide(values, cost_matrix=TRIAGE, classes=classes).tolist() == expected
    assert decide(high, cost_matrix=TRIAGE, classes=["low", "high"]).tolist() == expected
    assert decide(high, cost_matrix=[[0, 2, 1], [9, 0, 1]]).tolist() == [0, 2, 1]


def test_probabilities_decide_as_the_plug_in_rule_does():
    X, y = blobs()
    model = PlugInCostClassifier(cost_matrix=C).fit(X, y + 1)
    decisions = decide(model.estimators_[0].predict_proba(X), cost_matrix=C, classes=[1, 2, 3])
    assert (decisions == model.predict(X)).all()


@pytest.mark.parametrize(
    ("estimates", "options", "message"),
    [
        ([[0.5, 0.5]], {"cost_matrix": TRIAGE}, "Nothing says which column"),
        ([[0.5, 0.5]], {"cost_matrix": TRIAGE, "classes": ["low", "mid"]}, "column 'mid'"),
        ([[0.5, 0.5]], {"cost_matrix": 1 - np.eye(2), "classes": ["y", "n"]}, "ambiguous"),
        ([[0.5, 0.5]], {"cost_matrix": C}, "has 3 rows"),
        ([[2.0, -1.0]], {"cost_matrix": 1 - np.eye(2)}, "softmax"),
        ([[1.0, np.nan]], {}, "NaN in row 0"),
        ([[1, 2], [np.inf, np.inf]], {}, "No action is available on row 1"),
        ([[1, 2]], {"classes": ["a"]}, "classes has 1"),
        ([[1, 2]], {"available": [[False, False]]}, "No action is available on row 0"),
        ([[1, 2]], {"available": [True, False]}, "must be a 2-D table"),
        ([[1, 2]], {"available": [[np.nan, 1]]}, "only True and False"),
        ([[1, 2]], {"available": [["yes", "no"]]}, "holds 'yes'"),
        (COSTS, {"available": (COSTS > 0).astype("boolean").shift()}, "none missing"),
        (COSTS, {"available": (COSTS > 0)[["pass"]]}, "has the columns"),
        (COSTS, {"available": (COSTS > 0)[::-1]}, "index of available"),
        (COSTS, {"available": (COSTS > 0)[:2]}, "has 2 rows"),
        (COSTS, {"capacity": {"call": 1}}, "names 'call'"),
        (COSTS, {"capacity": {"check": 0.15}}, "whole number"),
        (COSTS, {"capacity": {"check": -1}}, "at least 0"),
        (COSTS, {"capacity": {"check": 1, "pass": 1}}, "3 rows can only .* room for 2"),
    ],
)
def test_bad_input_names_its_cause(estimates, options, message):
    with pytest.raises(ValueError, match=message):
        decide(estimates, **options)


@pytest.mark.parametrize("rows", [[[0.2, 0.3, 0.5]], [[0.3, 0.7], [0.9, 0.1]], [[0.13, 0.88]]])
def test_probabilities_without_a_matrix_are_refused(rows):
    with pytest.raises(ValueError, match="like probabilities"):
        decide(rows)
    assert decide(rows, cost_matrix="precomputed")[0] == 0


def test_rounded_probabilities_pass():
    assert decide([[0.13, 0.88]], cost_matrix=[[0, 1], [1, 0]]).tolist() == [1]


def test_a_series_of_one_class_may_sum_to_one():
    assert decide(pd.Series([0, 0, 1.0, 0]), cost_matrix=[[0, 1], [5, 0]]).tolist() == [0, 0, 1, 0]
    with pytest.raises(ValueError, match="may be one row"):
        decide(pd.Series([0.02, 0.98]), cost_matrix=[[0, 1], [5, 0]])


def test_a_series_is_one_row():
    assert np.ravel(decide(pd.Series({"pass": 3.0, "check": 1.5}))).tolist() == ["check"]


def test_columns_that_are_no_actions_are_refused():
    with pytest.raises(ValueError, match="patient_id"):
        decide(pd.DataFrame({"patient_id": [1, 2, 3], "pass": [3.5, 8, 9], "check": [4.5, 7, 9]}))
    with pytest.raises(ValueError, match="classes has 2"):
        decide(np.array([[1.0, 2, 3], [4, 2, 5]]), classes=[1, 2])


def test_a_mask_is_matched_by_name_and_nothing_is_mutated():
    costs = COSTS.copy()
    mask = pd.DataFrame({"check": [0, 1, 1], "pass": [1, 0, 1]})
    assert decide(costs, available=mask).tolist() == ["pass", "check", "check"]
    assert decide(costs, available=mask, capacity={"check": 1}).tolist() == [
        "pass",
        "check",
        "pass",
    ]
    assert costs.equals(COSTS)


def test_estimators_take_the_best_available_action_also_lazily():
    X, y = blobs()
    model = CostSensitiveLLWClassifier(kernel="linear", cost_matrix=C).fit(X, y)
    mask = model.predict(X)[:, None] != model.classes_
    runner_up = model.predict(X, available=mask)
    assert mask[np.arange(len(X)), runner_up].all()
    assert (model.predict(X, available=pd.DataFrame(mask)[[2, 0, 1]]) == runner_up).all()
    lazy = model.predict(da.from_array(X, chunks=40), available=mask)
    assert isinstance(lazy, da.Array)
    assert (lazy.compute() == runner_up).all()


@pytest.mark.parametrize("kind", ["continuous", "few values", "twin actions"])
def test_capacities_cost_what_the_assignment_problem_does(kind):
    rng = np.random.default_rng(0)
    n, refused = 40, 0
    for _ in range(150):
        k = rng.integers(2, 7)
        costs = rng.integers(3, size=(n, k)) + 2.0 if kind == "few values" else rng.random((n, k))
        if kind == "twin actions":
            costs[:, 1:] = costs[:, 1:2] - 0.5 + 0.001 * rng.integers(2, size=(n, k - 1))
        mask = rng.random((n, k)) < rng.choice([0.6, 1])
        mask[np.arange(n), rng.integers(k, size=n)] = True
        room = np.where(rng.random(k) < 0.8, rng.integers(3 * n // k, size=k), n)
        options = {"available": mask, "capacity": dict(enumerate(room))}
        # One column for each place, and dear spare ones that only an impossible batch uses.
        places = np.c_[np.repeat(np.where(mask, costs, 1e6), room, axis=1), np.full((n, n), 1e6)]
        least = places[linear_sum_assignment(places)].sum()
        if least > 1e5:
            refused += 1
            with pytest.raises(ValueError, match="capacity is too small"):
                decide(costs, **options)
            continue
        columns = decide(costs, **options)
        assert mask[np.arange(n), columns].all()
        assert (np.bincount(columns, minlength=k) <= room).all()
        assert costs[np.arange(n), columns].sum() == pytest.approx(least, abs=1e-9)
    assert 5 < refused < 75


@pytest.mark.parametrize("kind", ["ordinal", "repeated rows", "timeouts", "one place each"])
def test_many_full_actions_cost_what_the_assignment_problem_does(kind):
    rng, n = np.random.default_rng(0), 600
    costs = {
        "ordinal": np.square(rng.normal(6, 1, (n, 1)) - np.arange(12)),
        "repeated rows": rng.random((7, 12))[rng.integers(7, size=n)],
        "timeouts": np.where(rng.random((n, 12)) < 0.7, 1e6, rng.random((n, 12))),
        "one place each": rng.random((n, n)),
    }[kind]
    room = np.full(costs.shape[1], n // costs.shape[1])
    room[0] += 9
    columns, places = decide(costs, capacity=dict(enumerate(room))), np.repeat(costs, room, axis=1)
    assert (np.bincount(columns, minlength=len(room)) <= room).all()
    least = places[linear_sum_assignment(places)].sum()
    assert costs[np.arange(n), columns].sum() == pytest.approx(least, rel=1e-12)


@pytest.mark.parametrize("n", [4, 400])
def test_room_that_saves_nothing_stays_unused(n):
    costs = pd.DataFrame({"check": 2.0, "pass": [3.0] + [2.0] * (n - 1)})
    assert decide(costs, capacity={"check": 3}).tolist() == ["check"] + ["pass"] * (n - 1)
