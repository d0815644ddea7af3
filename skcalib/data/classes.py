"""Finding classes in a cost table: rows with the same costs, however those were stated."""

from typing import NamedTuple

import numpy as np

from skcalib.data.hashing import row_hashes


class Classes(NamedTuple):
    """Each row's class, and each class's row of costs."""

    labels: np.ndarray
    costs: np.ndarray


def find_classes(table: np.ndarray, most: int) -> Classes | None:
    """The classes of an (n, K) table, if there are from 2 to `most`, with 3 rows on average."""
    _, first, labels = np.unique(row_hashes(table), return_index=True, return_inverse=True)
    return Classes(labels, table[first]) if 2 <= len(first) <= min(most, len(table) / 3) else None
