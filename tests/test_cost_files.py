"""Cost tables as files and frames hold them: the clean result, or an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skcalib.costs.tables import read_matrix, read_per_example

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
    assert_array_equal(read_per_example(table, "costs").values, HOLES)


@pytest.mark.parametrize("cell", ["soon", -np.inf])
def test_text_and_minus_infinity_are_no_costs(cell):
    with pytest.raises(ValueError, match=f"{cell!r} in row 1, column 'b'"):
        read_per_example(pd.DataFrame({"a": [1, None], "b": [3, cell]}), "costs")


@pytest.mark.parametrize(("cell", "advice"), [(np.nan, "not NaN"), (np.inf, r"Limit\(truth")])
def test_a_matrix_has_no_holes(cell, advice):
    with pytest.raises(ValueError, match=advice):
        read_matrix([[0, cell], [1, 0]])
