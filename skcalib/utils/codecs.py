"""Other libraries' containers as stored parts, so that no file depends on their versions."""

from importlib import import_module
from typing import Any

import narwhals as nw
from scipy import sparse

from skcalib.utils.parts import KINDS, Codec, State


def _sparse_state(matrix: Any) -> State:
    rows = matrix.tocsr()
    arrays = rows.data, rows.indices, rows.indptr
    return {"arrays": arrays, "shape": rows.shape, "is_array": isinstance(matrix, sparse.sparray)}


def _sparse(state: State) -> Any:
    make = sparse.csr_array if state["is_array"] else sparse.csr_matrix
    return make(state["arrays"], shape=state["shape"])


def _pandas_state(table: Any) -> State:
    axes = [(axis.to_numpy(), list(axis.names)) for axis in table.axes]
    return {"values": table.to_numpy(), "axes": axes}


def _pandas(state: State) -> Any:
    pandas = import_module("pandas")
    axes = [pandas.Index(list(labels)).set_names(names) for labels, names in state["axes"]]
    make = pandas.Series if len(axes) == 1 else pandas.DataFrame
    return make(state["values"], *axes).infer_objects()


def _frame_state(table: Any) -> State:
    frame = nw.from_native(table)
    return {"backend": str(frame.implementation), "columns": frame.to_dict(as_series=False)}


KINDS.update(
    sparse=Codec(sparse.issparse, _sparse_state, _sparse),
    pandas=Codec(
        lambda v: nw.dependencies.is_pandas_dataframe(v) or nw.dependencies.is_pandas_series(v),
        _pandas_state,
        _pandas,
    ),
    frame=Codec(
        lambda v: (
            type(v).__name__ in ("DataFrame", "Table") and nw.dependencies.is_into_dataframe(v)
        ),
        _frame_state,
        lambda state: nw.from_dict(state["columns"], backend=state["backend"]).to_native(),
    ),
    xarray=Codec(
        lambda value: type(value).__name__ == "DataArray",
        lambda array: array.to_dict(),
        lambda state: import_module("xarray").DataArray.from_dict(state),
    ),
)
