"""What takes several ONNX operators: numpy's functions, look-ups, checks and work in blocks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import helper
from scipy import sparse

from skcalib.export.graph import ML, declared, needed
from skcalib.export.tensor import TRACED, Tensor, cast

#: The entries of a block, which should stay in the processor's cache.
_BLOCK_ENTRIES = 2**18
#: A sparse matrix of more entries stays sparse in the graph.
_MOST_DENSIFIED = 2**22


def take(table: Any, positions: Any, error: str = "") -> Tensor:
    """Rows of a constant table. A position past its end stops the runtime, which quotes `error`."""
    table = np.asarray(table)
    like = np.empty(positions.like.shape + table.shape[1:], table.dtype)
    name = error and f"{error} ({positions.name})"
    return positions.apply("Gather", table, positions, like=like, name=name)


def refuse(is_bad: Any, error: str) -> None:
    """Make the runtime stop with this error, if any of these rows is bad."""
    is_bad.graph.checks.append(take([0], is_bad.astype(np.int64), error))


def finite(X: Any, allow_gaps: bool = False) -> Any:
    """X, on which the runtime will stop as Python does, and not decide at random."""
    if allow_gaps:
        is_infinite = X.apply("IsInf", X, like=X.like.astype(bool))
        refuse(is_infinite.max(axis=1), "X holds infinity")
    else:
        refuse(np.isnan(0 * X.sum(axis=1)), "X holds NaN or infinity")
    return X


def look_up(keys: Any, table: dict[Any, Any], default: Any) -> Tensor:
    """Each key's value in the table, in the dtype of `default`."""
    other = np.array([default])
    return keys.apply(
        "LabelEncoder",
        keys,
        domain=ML,
        keys_tensor=np.array(list(table), keys.dtype),
        values_tensor=np.array(list(table.values()), other.dtype),
        default_tensor=other,
        like=np.empty(keys.like.shape, other.dtype),
    )


def times(X: Any, matrix: Any) -> Any:
    """X @ matrix, which may be sparse."""
    if not sparse.issparse(matrix):
        return X @ matrix
    if np.prod(matrix.shape) <= _MOST_DENSIFIED:
        return X @ matrix.toarray()
    columns = sparse.csc_array(matrix)

    def of_block(block: Tensor) -> Tensor:
        sums = (block[:, np.r_[0, columns.indices]] * np.r_[0.0, columns.data]).cumsum(1)
        return sums[:, columns.indptr[1:]] - sums[:, columns.indptr[:-1]]

    return by_blocks(of_block, X, columns.nnz)


def by_blocks(function: Callable[[Any], Any], X: Any, width: int) -> Tensor:
    """A function of rows that needs `width` entries for each, in bounded memory."""
    graph, most = X.graph, max(_BLOCK_ENTRIES // width, 1)
    n_rows = X.apply("Shape", X, end=1, like=np.zeros(1, np.int64))

    n_blocks = n_rows.apply("Div", n_rows, most) + 1
    size = n_rows.apply("Div", abs(n_rows - 1), n_blocks) + 1
    pads = graph.node("Concat", [0, 0], (n_blocks * size - n_rows).name, [0], axis=0)
    shape = graph.node("Concat", n_blocks.name, size.name, [X.width], axis=0)
    blocks = graph.node("Reshape", graph.node("Pad", X.name, pads), shape)
    with graph.inside() as nodes:
        block = Tensor(graph, graph.new_name(), X.like)
        result = function(block)
    ends = [declared(block.name, block.like)], [declared(result.name, result.like)]
    body = helper.make_graph(needed(nodes, {result.name})[0], "block", *ends)
    joined = graph.node("Flatten", graph.node("Scan", blocks, body=body, num_scan_inputs=1), axis=2)
    return result.apply("Slice", joined, [0], n_rows, [0])


def _likes(values: Sequence[Any]) -> tuple[Tensor, list[Any]]:
    """One tensor among these values, and an example of each."""
    tensor = next(each for each in values if isinstance(each, Tensor))
    return tensor, [each.like if isinstance(each, Tensor) else each for each in values]


def _concatenate(parts: Sequence[Any], axis: int) -> Tensor:
    first, likes = _likes(parts)
    like = np.concatenate(likes, axis)
    kept = [cast(each, like.dtype) for each in parts if each.like.size]
    return kept[0] if len(kept) == 1 else first.apply("Concat", *kept, axis=axis, like=like)


def _where(condition: Any, *choices: Any) -> Tensor:
    first, likes = _likes([condition, *choices])
    like = np.where(*likes)
    return first.apply("Where", condition, *(cast(each, like.dtype) for each in choices), like=like)


def _zeros_like(values: Tensor, dtype: Any = float) -> Tensor:
    shape, zero = values.graph.node("Shape", values.name), np.zeros(1, dtype)
    return values.apply("ConstantOfShape", shape, value=zero, like=values.like.astype(dtype))


def _weighted_sum(weights: np.ndarray, values: Any, axes: int = 1) -> Tensor:
    return (weights[:, None, None] * values).sum(axis=0)


def _interp(x: Any, knots: np.ndarray, values: np.ndarray) -> Tensor:
    steps = ((x[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
    return values[0] + (steps @ np.diff(values) if len(knots) > 1 else np.zeros_like(x))


TRACED.update(
    {
        # The runtime has Asinh only in single precision.
        np.arcsinh: lambda x: np.sign(x) * np.log(abs(x) + np.sqrt(x * x + 1)),
        np.clip: Tensor.clip,
        np.einsum: lambda equation, *operands: {"m,mnk->nk": _weighted_sum}[equation](*operands),
        np.hstack: lambda parts: _concatenate(parts, 1),
        np.interp: _interp,
        np.nan_to_num: lambda x, copy=True: np.where(np.isnan(x), 0.0, x),
        np.right_shift: lambda x, by: x.apply("BitShift", x, cast(by, x.dtype), direction="RIGHT"),
        np.square: lambda x: x * x,
        np.stack: lambda parts: _concatenate([each[None] for each in parts], 0),
        np.tensordot: _weighted_sum,
        np.where: _where,
        np.zeros_like: _zeros_like,
    }
)
