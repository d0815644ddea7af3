"""The distinct training rows, each with a random draw that depends only on its values."""

from dataclasses import dataclass

import numpy as np

from skcalib.data.hashing import row_hashes, uniform
from skcalib.data.rows import Rows


@dataclass(frozen=True)
class DistinctRows:
    """Rows of positive weight, with duplicates grouped.

    Folds and landmarks are drawn from these, so reordering rows, or repeating one in place of a
    weight, changes neither.
    """

    #: One row number for each group, in an order that depends only on the values.
    first: np.ndarray
    #: The group of each row; a row without weight is in group 0, to which it adds nothing.
    group: np.ndarray
    hashes: np.ndarray

    @classmethod
    def of(cls, rows: Rows, hashes: np.ndarray, row_weights: np.ndarray) -> DistinctRows:
        """Group the rows, given their rounded `hashes`."""
        used = np.flatnonzero(row_weights)
        keys, first, inverse = np.unique(hashes[used], return_index=True, return_inverse=True)
        if len(keys) < len(used):
            # Rows that agree to float32 precision may still differ, as timestamps do.
            exact = row_hashes(rows.X, "exact")[used]
            if not np.array_equal(exact[first][inverse], exact):
                keys, first, inverse = np.unique(exact, return_index=True, return_inverse=True)
        group = np.zeros(rows.n_rows, dtype=np.intp)
        group[used] = inverse
        return cls(used[first], group, keys)

    def __len__(self) -> int:
        return len(self.first)

    def merge(self, per_row: np.ndarray) -> np.ndarray:
        """Sums within each group, along the last axis."""
        sums = [np.bincount(self.group, values, len(self)) for values in np.atleast_2d(per_row)]
        return np.array(sums).reshape(*per_row.shape[:-1], -1)

    def draws(self, seed: int) -> np.ndarray:
        """A uniform draw for each group."""
        return uniform(self.hashes, seed)

    def sample(self, size: int, seed: int, importance: np.ndarray | float = 1.0) -> np.ndarray:
        """Row numbers of groups drawn without replacement, in proportion to `importance`."""
        arrivals = -np.log(self.draws(seed)) / importance
        return self.first[np.argsort(arrivals, kind="stable")[:size]]
