"""Walking decision trees. This is the one compiled loop: docs/architecture.md has its profile."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from skcalib.data.rows import Rows, dense
from skcalib.utils.extras import require

#: A row goes to the second child if its entry is above the threshold, or is a gap and `gaps_right`.
#: Where `categories` is not 0, a bit set of `threshold` bits begins at that word, and the codes in
#: it go to the first child. A negative child c is a leaf, whose estimate is row ~c of the values.
SPLIT = np.dtype(
    [
        ("threshold", "f8"),
        ("children", "i4", 2),
        ("column", "u4"),
        ("categories", "u4"),
        ("gaps_right", "?"),
    ],
    align=True,
)
# So many rows go down a tree in step, so that their look-ups overlap instead of waiting in turn.
_IN_STEP = 256


class FlatTrees:
    """Trees as arrays. Each adds a row of `values` to `width` sums, from its `outputs` on."""

    def __init__(
        self,
        roots: np.ndarray,
        splits: np.ndarray,
        values: np.ndarray,
        outputs: np.ndarray,
        width: int,
        bit_sets: Any = (),
    ) -> None:
        self.roots, self.outputs = roots.astype(np.int32), outputs.astype(np.int32)
        self.values, self.bit_sets = np.array(values, np.float64), np.array(bit_sets, np.uint32)
        self.splits, self.width = splits, width
        #: The columns of X that are read. The splits number them afresh.
        self.columns, splits["column"] = np.unique(splits["column"], return_inverse=True)

    def sums(self, X: Any) -> np.ndarray:
        """The (n, width) sums of the trees' leaves."""
        trees = self.roots, self.outputs, self.splits, self.bit_sets, self.values

        def of_block(block: Any) -> np.ndarray:
            entries = np.array(dense(block[:, self.columns]), np.float64, order="C")
            sums = np.zeros((len(entries), self.width))
            _compiled()(entries, *trees, sums)
            return sums.T

        return Rows(X).join(of_block, width=max(len(self.columns), self.width, _IN_STEP)).T


@cache
def _compiled() -> Callable[..., None]:
    compiled = require("numba", "boosting").njit(_add_leaves, nogil=True)
    with suppress(RuntimeError):  # With nowhere to keep it, each process compiles it again.
        compiled.enable_caching()
    return compiled


def _add_leaves(
    X: Any, roots: Any, outputs: Any, splits: Any, bit_sets: Any, values: Any, sums: Any
) -> None:
    # Indices are unsigned, which spares the test for counting from the end.
    nodes, walking = np.empty(_IN_STEP, np.int32), np.empty(_IN_STEP, np.uint32)
    for start in range(0, len(X), _IN_STEP):
        rows, totals = X[start : start + _IN_STEP], sums[start : start + _IN_STEP]
        for tree in range(len(roots)):
            for row in range(len(rows)):
                nodes[row], walking[row] = roots[tree], row
            n_walking = len(rows) if roots[tree] >= 0 else 0
            while n_walking:
                n_left = 0
                for at in range(n_walking):
                    walker = walking[at]
                    split = splits[np.uint32(nodes[walker])]
                    entry = rows[walker, split.column]
                    is_right = (entry > split.threshold) | (np.isnan(entry) & split.gaps_right)
                    if split.categories:
                        is_right = not entry < split.threshold or not (
                            bit_sets[split.categories + (int(entry) >> 5)] >> (int(entry) & 31) & 1
                        )
                    nodes[walker] = child = split.children[np.uint32(is_right)]
                    walking[np.uint32(n_left)] = walker
                    n_left += child >= 0
                n_walking = n_left
            first = np.uint32(outputs[tree])
            for row in range(len(rows)):
                leaf = np.uint32(~nodes[row])
                for output in range(np.uint32(values.shape[1])):
                    totals[row, first + np.uint32(output)] += values[leaf, output]
