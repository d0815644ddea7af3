"""Cost tables as files and frames hold them: the clean result, or an error that names the cause."""

import io
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from skcalib import PlugInCostClassifier, expected_cost
from skcalib.inputs.tables import read_actions, read_matrix

HOLES = [[1.0, np.nan], [2.0, np.inf]]


@pytest.mark.parametrize(
    "table",
    [
        np.array(HOLES),
        [[1, None], [2, np.inf]],
        pd.DataFrame({"a": [1, 2], "b": pd.array([None, np.inf], dtype="Float64")}),
        pd.DataFrame({"a": pd.to_timedelta([1, 2], "s"), "b": [pd.NaT, np.inf]}),
        pl.DataFrame({"a": [1, 2], "b": [None, np.inf]}),
    ],
)
def test_a_per_example_table_keeps_its_holes(table):
    assert_array_equal(read_actions(table, "costs").values, HOLES)


@pytest.mark.parametrize("cell", ["soon", -np.inf])
def test_text_and_minus_infinity_are_no_costs(cell):
    with pytest.raises(ValueError, match=f"{cell!r} in row 1, column 'b'"):
        read_actions(pd.DataFrame({"a": [1, None], "b": [3, cell]}), "costs")


@pytest.mark.parametrize(("cell", "advice"), [(np.nan, "not NaN"), (np.inf, r"Limit\(truth")])
def test_a_matrix_has_no_holes(cell, advice):
    with pytest.raises(ValueError, match=advice):
        read_matrix([[0, cell], [1, 0]])


C = np.array([[0, 2, 7], [5, 0, 1], [1, 9, 0]])
FRAME = pd.DataFrame(C, index=[1, 2, 3], columns=[1, 2, 3])
LONG = FRAME.stack().rename_axis(["truth", "estimate"]).reset_index(name="cost")


def decision(matrix, y=(1,) * 2 + (2,) * 5 + (3,) * 3):
    X = np.ones((len(y), 1))
    return PlugInCostClassifier(cost_matrix=matrix).fit(X, y).predict(X)[0]


def csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


@pytest.mark.parametrize(
    "matrix",
    [
        FRAME.rename_axis(index="truth", columns="response"),
        FRAME.T.rename_axis(index="response", columns="truth"),
        FRAME.T.rename_axis(index="Predicted class", columns="y_true"),
        FRAME.T.rename_axis(columns="ActualClass"),
        FRAME.rename_axis(index="actual \\ predicted"),
        xr.DataArray(FRAME.T.iloc[::-1].rename_axis(index="predicted", columns="actual")),
        pa.table({"truth": [1, 2, 3]} | {str(label): FRAME[label] for label in FRAME}),
        LONG.pivot(index="estimate", columns="truth", values="cost"),
    ],
)
def test_the_names_of_the_axes_say_which_is_the_truth(matrix):
    assert decision(matrix) == 3
    assert expected_cost([1, 2], [3, 1], cost_matrix=matrix) == 6


@pytest.mark.parametrize(
    "matrix",
    [
        csv(FRAME.T.rename_axis(index="predicted").to_csv(), index_col=0),
        pl.read_csv(FRAME.T.rename_axis(index="Prediction/Truth").to_csv().encode()),
        FRAME.rename_axis(index="true", columns="actual"),
        xr.DataArray(C.T, dims=["response", "truth"]),
    ],
)
def test_names_that_leave_a_doubt_ask_for_a_transpose(matrix):
    with pytest.raises(ValueError, match="Transpose it"):
        decision(matrix)


@pytest.mark.parametrize(
    "matrix",
    [
        LONG,
        LONG[LONG["cost"] > 0].reset_index(drop=True),
        LONG[["cost", "estimate", "truth"]],
        LONG.set_axis(["a", "b", "c"], axis=1),
        LONG.set_index("truth"),
        LONG.set_index(["truth", "estimate"]),
        LONG.sample(frac=1, random_state=0),
        LONG.assign(note=0),
        pl.from_pandas(LONG),
        csv("from,to,price\nno,no,0\nno,yes,1\nyes,no,5\nyes,yes,0\n"),
    ],
)
def test_a_long_table_asks_for_a_pivot(matrix):
    with pytest.raises(ValueError, match="Pivot it"):
        decision(matrix)


def test_a_matrix_whose_costs_look_like_labels_is_no_long_table():
    matrix = pd.DataFrame({"wait": [0, 0, 1, 1], "call": [0, 1, 0, 1], "visit": [3, 2, 2, 0]})
    assert expected_cost([0, 2, 3], ["visit", "wait", "call"], cost_matrix=matrix) == 5 / 3


def test_an_array_beside_categories_in_another_order_asks_for_labels():
    y, matrix = ["yes"] * 3 + ["no"] * 7, [[0, 1], [5, 0]]
    with pytest.raises(ValueError, match="Give it with labels"):
        decision(matrix, pd.Series(pd.Categorical(y, ["yes", "no"])))
    assert decision(matrix, pd.Categorical(y)) == "yes"
    assert decision(matrix, pl.Series(y, dtype=pl.Categorical)) == "yes"


def test_labels_match_however_a_spreadsheet_saved_them():
    assert (
        expected_cost([1], [2], cost_matrix=csv(",1E+00,2E+00\n1,0,3\n2,1,0\n", index_col=0)) == 3
    )
    decomposed = csv(",a,e\u0301\na,0,3\ne\u0301,1,0\n", index_col=0)
    assert expected_cost(["a"], ["\u00e9"], cost_matrix=decomposed) == 3


def test_the_column_of_truths_is_found_by_its_name():
    assert decision(pl.read_csv(b"truth,pay,wait\n1,1,0\n2,1,5\n3,1,0\n")) == "pay"
    with pytest.raises(ValueError, match=r"'truth' of cost_matrix holds labels.*index_col=2"):
        read_matrix(csv("no,yes,truth\n0,1,no\n5,0,yes\n", index_col=0))


PADDED = "truth , no , yes , refer \n no  , 0 , 9 , 1\n yes , 9 , 0 , 1\n"


@pytest.mark.parametrize("matrix", [csv(PADDED, index_col=0), pl.read_csv(PADDED.encode())])
def test_padded_labels_are_matched(matrix):
    assert decision(matrix, ["no", "yes"] * 5) == "refer"
    assert decision(matrix, ["no "] * 99 + [" yes"]) == "no "
    assert read_actions(csv("a , b\n1 , 2\n"), "costs").columns == ["a", "b"]


@pytest.mark.parametrize("convert", [pl.DataFrame, pd.DataFrame, pa.table])
def test_durations_beside_numbers_count_in_seconds(convert):
    table = convert({"slow": [timedelta(seconds=1.5), None], "fast": [1, 2], "free": [0.0, 0.5]})
    assert_array_equal(read_actions(table, "costs").values, [[1.5, 1, 0], [np.nan, 2, 0.5]])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pl.read_csv(b",a,b\n0,1,2\n"), "without a name"),
        (csv(",a,b\n0,1,2\n"), "without a name"),
        (csv("a,b,Total\n1,2,3\n"), "spreadsheet's total"),
        (csv("ID,a,b\n1,2,3\n"), "row numbers"),
        (pl.read_csv(b"a,b\n1,2\n3,N/A\n"), "'N/A' in row 1, column 'b'"),
        (pd.DataFrame({"a": [1], "b": np.array(["2020"], "M8[ns]")}), "row 0, column 'b'"),
    ],
)
def test_bad_per_example_tables_name_the_cause(table, message):
    with pytest.raises(ValueError, match=message):
        read_actions(table, "costs")
