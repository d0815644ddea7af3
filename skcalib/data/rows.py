"""Sources of row blocks: an array in this process, or a Dask array wherever it lives."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import check_array, gen_batches

from skcalib.inputs.containers import SPARSE_CHUNKS, refuse_unreadable
from skcalib.utils.muting import muted
from skcalib.utils.threads import n_threads, serial_blas

# Larger blocks fall out of the processor's cache and run slower.
_BLOCK_BYTES = 2**21


def is_dask(X: Any) -> bool:
    """Whether X is a Dask array, without importing Dask."""
    return isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ()))


def as_rows(X: Any) -> Rows:
    """The source of blocks for a validated array or a Dask array."""
    return DaskRows(X) if is_dask(X) else Rows(X)


def dense(block: Any) -> np.ndarray:
    """A block of rows as an ndarray."""
    return block.toarray() if sparse.issparse(block) else block


def canonical(X: Any) -> Any:
    """X without repeated sparse entries, which scipy would otherwise merge in the user's matrix."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def working_bytes() -> int:
    """scikit-learn's `working_memory`, in bytes."""
    return int(get_config()["working_memory"] * 2**20)


class Rows:
    """The rows of a dense or CSR array.

    `join` and `sum` call ``function(block, *slices)`` on blocks from row `start`, sized for a
    function that makes `width` floats a row. Per-row arrays keep rows on their last axis.
    """

    is_local = True

    def __init__(self, X: Any) -> None:
        self.X = X
        self.n_rows, self.n_columns = X.shape
        self.is_sparse = sparse.issparse(X)

    @property
    def stored_width(self) -> int:
        """Numbers stored in an average row."""
        return 1 + self.X.nnz // self.n_rows if self.is_sparse else self.n_columns

    def join(
        self, function: Callable[..., Any], *per_row: np.ndarray, width: int, start: int = 0
    ) -> np.ndarray:
        """The per-row results of `function` on every block, side by side."""
        return self._fold(_side_by_side, function, per_row, width, start)

    def sum(
        self, function: Callable[..., Any], *per_row: np.ndarray, width: int, start: int = 0
    ) -> np.ndarray:
        """The sum of `function` over every block."""
        return self._fold(sum, function, per_row, width, start)

    def take(self, indices: np.ndarray) -> Any:
        """A few rows, in this process."""
        return self.X[indices]

    def subset(self, indices: np.ndarray) -> Rows:
        """Many rows, which stay where the others are."""
        return type(self)(self.X[indices])

    def moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weighted mean and variance of each column."""
        with np.errstate(over="ignore", invalid="ignore"):
            mean, variance = self._moments(weights / weights.sum())
        if not np.isfinite(variance).all():
            raise ValueError("The features overflow when squared. Scale them first.")
        return mean, variance

    def _moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.is_sparse:
            mean, square = self.X.T @ weights, self.X.power(2, dtype=np.float64).T @ weights
            variance = square - mean**2
            return mean, np.where(variance > 1e-13 * square, variance, 0.0)
        # Measured from a real row, a large offset cannot cancel and a constant gives exactly 0.
        origin = self.take(np.array([weights.argmax()]))[0].astype(np.float64)

        def sums(block: np.ndarray, share: np.ndarray) -> np.ndarray:
            moved = block - origin
            return np.array([share @ moved, share @ np.square(moved, out=moved)])

        offset, square = self.sum(sums, weights, width=self.n_columns)
        return origin + offset, np.maximum(square - offset**2, 0.0)

    def _fold(
        self,
        combine: Callable[..., Any],
        function: Callable[..., Any],
        per_row: Sequence[np.ndarray],
        width: int,
        start: int,
    ) -> np.ndarray:
        return combine(self._map(function, per_row, width, start))

    def _map(
        self, function: Callable[..., Any], per_row: Sequence[np.ndarray], width: int, start: int
    ) -> Iterator[Any]:
        size = max(1, min(max(_BLOCK_BYTES // (8 * width), 128), working_bytes() // (32 * width)))
        if start == 0 and size >= self.n_rows:
            yield function(self.X, *per_row)
            return
        blocks = [slice(first, first + size) for first in range(start, self.n_rows, size)]

        def apply(rows: slice) -> Any:
            return function(self.X[rows], *(array[..., rows] for array in per_row))

        threads = n_threads() if len(blocks) >= 8 else 1
        if threads == 1:
            yield from map(apply, blocks)
            return
        # numpy's exp and sqrt use one core, so the blocks are shared out, not each product.
        with serial_blas(), ThreadPoolExecutor(threads) as pool:
            for batch in gen_batches(len(blocks), 8 * threads):
                yield from pool.map(apply, blocks[batch])


class DaskRows(Rows):
    """The rows of a Dask array. Functions travel to the blocks; only their results come back."""

    is_local = False

    def __init__(self, X: Any) -> None:
        refuse_unreadable(X)
        if X.ndim != 2 or np.isnan(X.shape).any():
            raise ValueError(
                "A Dask X must be 2-D with known chunk sizes; call X.compute_chunk_sizes() first."
            )
        super().__init__(X.rechunk({1: -1}))

    def lazily(self, function: Callable[[np.ndarray], np.ndarray], width: int) -> Any:
        """A Dask array of `function`'s `width` columns for each row."""
        return self.X.map_blocks(
            lambda chunk: function(_checked(chunk)) if chunk.shape[0] else np.empty((0, width)),
            chunks=(self.X.chunks[0], (width,)),
            meta=np.empty((0, width)),
        )

    def take(self, indices: np.ndarray) -> Any:
        order = np.argsort(indices)
        return self.X[indices[order]].compute()[np.argsort(order)]

    def _fold(
        self,
        combine: Callable[..., Any],
        function: Callable[..., Any],
        per_row: Sequence[np.ndarray],
        width: int,
        start: int,
    ) -> np.ndarray:
        import dask

        def on_chunk(chunk: Any, *slices: np.ndarray) -> np.ndarray:
            return Rows(_checked(chunk))._fold(combine, function, slices, width, 0)

        task = dask.delayed(on_chunk, pure=False)
        edges = np.cumsum([0, *self.X.chunks[0]])
        chunks = zip(self.X.to_delayed()[:, 0], edges[:-1], edges[1:], strict=True)
        tasks = [
            task(chunk, *(array[..., first:last] for array in per_row))
            for chunk, first, last in chunks
            if last > first
        ]
        # The per-row slices change on every pass, so they have to travel with the graph.
        with muted(message="Sending large graph"):
            return combine(dask.compute(*tasks))


def _checked(chunk: Any) -> np.ndarray:
    if sparse.issparse(chunk):
        raise ValueError(SPARSE_CHUNKS)
    return check_array(chunk, dtype=[np.float64, np.float32], ensure_min_samples=0, input_name="X")


def _side_by_side(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate(list(parts), axis=-1)
