"""Reading a log, and refusing one that cannot be true."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

from skcalib import LoggedCosts, PlugInCostClassifier, expected_cost

ACTION, COST = ["b", "a", "c", "a"], [1.0, 0.0, 2.0, 0.5]
CHANCES = {"a": 0.5, "b": 0.3, "c": 0.2}
TABLE = pd.DataFrame([CHANCES] * 4)
TAKEN = [0.3, 0.5, 0.2, 0.5]
MASK = pd.DataFrame({"a": True, "b": True, "c": [False, True, True, True]})


def log_of(**changes):
    return LoggedCosts(**{"action": ACTION, "cost": COST, "propensity": CHANCES} | changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"propensity": TABLE[["c", "a", "b"]]},
        {"propensity": pl.from_pandas(TABLE[["c", "a", "b"]])},
        {"propensity": TABLE.to_numpy()},
        {"propensity": TABLE.to_numpy().tolist()},
        {"propensity": TABLE[["c", "a", "b"]].to_numpy(), "actions": ["c", "a", "b"]},
        {"propensity": pd.Series(CHANCES)},
        {"propensity": TABLE * 0.99},
        {"action": pd.Series(ACTION, dtype="category"), "cost": pd.Series(COST, dtype="Float64")},
        {"action": pl.Series(ACTION), "cost": pl.Series(COST)},
        {"action": pa.array(ACTION), "cost": pa.array(COST)},
        {"action": pd.DataFrame(ACTION), "cost": pd.DataFrame(COST)},
        {"cost": list(map(str, COST))},
    ],
)
def test_every_form_gives_the_same_log(changes):
    log = log_of(**changes)
    assert_array_equal(log.action, ACTION)
    assert_array_equal(log.cost, COST)
    assert_allclose(log.propensity, TAKEN)
    assert_allclose(log.chances, TABLE)


def test_a_rounded_third_is_a_third():
    assert_allclose(log_of(propensity=0.33).chances, 1 / 3)
    assert_allclose(log_of(propensity=[0.333] * 4, min_propensity=1 / 3).propensity, 1 / 3)


def test_the_chances_taken_settle_a_row_only_if_one_was_certain_or_two_allowed():
    chances = log_of(propensity=[0.3, 1.0, 0.2, 0.5], available=MASK).chances
    assert_allclose(chances, [[0.7, 0.3, 0], [1, 0, 0], [np.nan] * 3, [np.nan] * 3])


def test_an_action_that_the_log_did_not_name_unsettles_a_choice_of_two():
    log = LoggedCosts(["a", "b"], [0, 1], [0.4, 1.0])
    assert_allclose(log.over(np.array(["a", "b", "c"])).chances, [[np.nan] * 3, [0, 1, 0]])


def test_a_known_cost_fills_its_column_and_may_name_a_new_action():
    log = log_of(
        cost=[1, np.nan, 2, 7],
        propensity=TAKEN,
        known={"a": [5, 6, 0, 7], "d": 3},
        actions=list("abcd"),
    )
    assert_array_equal(log.table[:, [0, 3]].T, [[5, 6, 0, 7], [3] * 4])
    assert_array_equal(log.cost, [1, 6, 2, 7])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"propensity": [0.3, 0, 0.2, 0.5]}, "row 1 has the propensity 0"),
        ({"propensity": {"a": 0.5, "b": 0.5, "c": 0}}, "row 2 has the propensity 0"),
        ({"propensity": [0.3, -0.5, 0.2, 0.5]}, "from 0 to 1, but row 1"),
        ({"propensity": [0.3, np.nan, 0.2, 0.5]}, "row 1 has nan"),
        ({"propensity": [30, 50, 20, 50]}, "percentages"),
        ({"propensity": 100 * TABLE}, "percentages"),
        ({"propensity": ["30%", "50%", "20%", "50%"]}, "'30%'"),
        ({"propensity": TABLE / 2}, "sum to 0.5, not to 1"),
        ({"propensity": 0.25}, "name all in actions="),
        ({"propensity": 1.0}, "a 1 for each row"),
        ({"propensity": np.full((4, 4), 0.25)}, "Name the columns with actions="),
        ({"propensity": {"a": 0.5, "b": 0.5}}, "no chance for the action 'c'"),
        ({"propensity": {"A": 0.5, "b": 0.3, "c": 0.2}}, "differ only by case"),
        ({"propensity": TABLE.add_prefix("p_")}, "the actions' own names"),
        ({"propensity": [0.5, 0.3, 0.2]}, "as a dict"),
        ({"propensity": None}, "needs its propensities"),
        ({"known": {"d": 0}}, "known names 'd'"),
        ({"propensity": TAKEN[:3]}, "3 rows"),
        ({"propensity": pd.Series(TAKEN[:3])}, "3 rows"),
        ({"propensity": TAKEN, "min_propensity": 0.25}, "below min_propensity"),
        ({"propensity": [0.3, 0.9, 0.2, 0.5], "min_propensity": 0.2}, "cannot hold"),
        ({"min_propensity": 0.1}, "only with the chances of the actions taken"),
        ({"action": ["b", None, "c", "a"]}, "action has missing values"),
        ({"action": ["b", "", "c", "a"]}, "action has missing values"),
        ({"action": ["b", "A", "c", "a"]}, "differ only by case"),
        ({"actions": ["a", "b"]}, "'c' is unknown"),
        ({"action": COST, "cost": [1, 0, 2, 0]}, "The order is"),
        ({"cost": [1, np.nan, 2, 0]}, "NaN or infinite on 1 rows, first on row 1"),
        ({"cost": [1, np.inf, 2, 0]}, "NaN or infinite"),
        ({"cost": [1, "1,5", 2, 0]}, "'1,5'"),
        ({"cost": TABLE}, "one number for each row"),
        ({"cost": COST[:3]}, "3 rows"),
        ({"action": pd.Series(ACTION), "cost": pd.Series(COST)[::-1]}, "index of cost"),
        ({"cost": pd.Series(COST), "propensity": TABLE[::-1]}, "index of propensity"),
        ({"known": {"a": 0}}, "Row 3 took 'a' at the cost 0.5"),
        ({"known": {"c": [2, np.nan, 2, 2]}}, "finite number"),
        ({"available": MASK}, "not available"),
        ({"available": MASK.assign(b=False), "propensity": TAKEN}, "taken on row 0"),
        (
            {"action": pd.Categorical(ACTION, ["c", "a", "b"]), "propensity": TABLE.to_numpy()},
            "not the sorted order",
        ),
    ],
)
def test_bad_input_is_refused_by_name(changes, message):
    with pytest.raises(ValueError, match=message):
        log_of(**changes)


def test_it_splits_and_pickles_with_its_index():
    X = pd.DataFrame({"x": COST}, index=[9, 7, 5, 3])
    log = log_of(cost=X["x"], propensity=TAKEN, available=MASK.set_axis(X.index))
    part, _, logged, _ = train_test_split(X, log, test_size=1, random_state=0)
    logged = pickle.loads(pickle.dumps(logged))
    assert_array_equal(logged.cost, part["x"])
    assert logged.index.equals(part.index)
    assert logged.shape == (3, 3)
    assert_array_equal(log[X["x"] > 0.7].action, ["b", "c"])
    assert_array_equal(log[part.index].cost, part["x"])
    with pytest.raises(ValueError, match="index of mask"):
        log[(X["x"] > 0.7)[::-1]]
    with pytest.raises(ValueError, match=r"X\.loc\[y\.index\]"):
        PlugInCostClassifier().fit(part[::-1], logged)


def test_logs_of_one_form_are_joined():
    log = log_of(known={"c": 2})
    joined = LoggedCosts.concatenate([log[:1], log[1:]])
    assert_array_equal([joined.table, joined.chances], [log.table, log.chances])
    with pytest.raises(ValueError, match="same known"):
        LoggedCosts.concatenate([log, log_of()])


@pytest.mark.parametrize(
    "slip",
    [
        lambda log: PlugInCostClassifier().fit(np.eye(8), np.concatenate([log, log])),
        lambda log: train_test_split(log, stratify=log),
        lambda log: expected_cost(ACTION, log),
    ],
)
def test_a_log_where_an_array_belongs_names_the_remedy(slip):
    with pytest.raises(TypeError, match="no array of labels"):
        slip(log_of())


def test_it_does_not_share_the_users_arrays():
    cost, chances = np.array(COST), TABLE.to_numpy(copy=True)
    log = log_of(cost=cost, propensity=chances)
    cost[:], chances[:] = 9, 9
    assert_array_equal(log.cost, COST)
    assert_allclose(log.chances, TABLE)


def test_other_costs_and_other_libraries_are_refused():
    with pytest.raises(ValueError, match="holds its own costs"):
        expected_cost(log_of(), ACTION, cost_matrix=1 - np.eye(3))
    with pytest.raises(TypeError, match="PlugInCostClassifier"):
        Ridge().fit(np.eye(4), log_of())


def test_missing_labels_point_to_the_log():
    with pytest.raises(ValueError, match="LoggedCosts"):
        PlugInCostClassifier().fit(np.eye(4), ["good", None, "bad", None])
