"""Exact hashes tell every two distinct inputs apart, whatever holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skcalib.data.hashing import row_hashes


class Opaque:
    def __init__(self, state):
        self.state = state

    def __repr__(self):
        return "Opaque()"


def image(value):
    pixels = np.zeros((32, 32))
    pixels[16, 16] = value
    return pixels


CELLS = {
    "image": image,
    "last digits": lambda value: np.array([1 + value * 1e-12]),
    "long list": lambda value: [0] * 2000 + [value] + [0] * 2000,
    "ragged list": lambda value: [0] * (value + 1),
    "frame": lambda value: pd.DataFrame(image(value).reshape(-1, 2)),
    "frame's names": lambda value: pd.DataFrame({f"column {value}": [0]}),
    "dict": lambda value: {"pixels": image(value)},
    "hidden state": Opaque,
    "large integer": lambda value: [2**60 + value, 0.5],
    "type": lambda value: [["1", 1][value], "a"],
}


def objects(cells):
    return np.fromiter(cells, object)


@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
@pytest.mark.parametrize(
    "hold",
    [
        list,
        objects,
        lambda cells: pd.Series(objects(cells)),
        lambda cells: pd.DataFrame({"x": objects(cells), "other": 1}),
    ],
)
def test_only_equal_cells_share_an_exact_hash(hold, cell):
    first, other, same = row_hashes(hold([cell(0), cell(1), cell(0)]), "exact")
    assert first == same != other


LARGE = [2**60, 2**60 + 1, None]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x": pd.array(LARGE, dtype="Int64")}),
        pl.Series(LARGE),
        pa.table({"x": LARGE}),
        pl.DataFrame({"x": np.array([image(value) for value in range(3)]), "other": "a"}),
        pl.DataFrame({"x": [{"a": 1, "b": "c"}, {"a": 2, "b": "c"}]}),
        np.ma.array([[1.0], [1.0]], mask=[[True], [False]]),
        np.array([[1], [1 + np.finfo(np.longdouble).eps]], dtype=np.longdouble),
        [lambda: 0, lambda: 1],
        sparse.csr_matrix(([1, 2, 3, 1, 1], [0, 0, 1, 0, 1], [0, 2, 3, 5])),
    ],
)
def test_no_container_merges_distinct_rows(X):
    hashes = row_hashes(X, "exact")
    assert len(set(hashes)) == len(hashes)


def test_small_integers_do_not_cancel():
    singles = np.vstack([np.eye(200, dtype=np.int8) * value for value in (1, 2)])
    first, second = np.triu_indices(len(singles), 1)
    X = singles[first] + singles[second]
    hashes = row_hashes(X, "exact")
    assert len(np.unique(hashes)) == len(X)
    assert_array_equal(row_hashes(sparse.csr_matrix(X), "exact"), hashes)


def test_ordinary_hashes_see_inside_abbreviated_cells_and_agree_across_libraries():
    assert len(set(row_hashes(pd.DataFrame({"x": [image(0), image(1)]})))) == 2
    columns = {"text": ["a", "b"], "whole": [1, 2], "real": [0.5, 2.5]}
    for frame in (pl.DataFrame, pa.table):
        assert_array_equal(row_hashes(frame(columns)), row_hashes(pd.DataFrame(columns)))
