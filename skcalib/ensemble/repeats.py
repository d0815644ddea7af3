"""Using the labels of training rows that equal a new row exactly.

Copies of a row share a fold, so no member gets credit for remembering them. But where rows repeat
in training, new rows repeat them too. If the copies were made by resampling, no new row matches.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skcalib.data.hashing import row_hashes
from skcalib.data.task import Task
from skcalib.decisions.pricing import normalised
from skcalib.utils.parts import part

# Fewer held-out rows with a copy cannot show how far copies agree.
_FEWEST_REPEATS = 20
# Every distinct row is stored, in 20 bytes.
_MOST_ROWS = 500_000
# From nearly trusting one copy to ignoring them all.
_STRENGTHS = np.array([0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 1e9])


@part("repeats")
@dataclass
class Repeats:
    """A Dirichlet prior from the blend, updated by the labels of equal rows."""

    #: Of the distinct rows, sorted.
    hashes: np.ndarray
    #: Their weight in each class, as a sparse array.
    counts: Any
    #: How many equal rows the blend's probabilities are worth.
    strength: float

    @classmethod
    def fit(cls, task: Task, out_of_fold: np.ndarray) -> Repeats | None:
        """With the strength of least leave-one-out log loss; None if repeats teach nothing."""
        if task.labels is None or task.n_rows > _MOST_ROWS:
            return None
        hashes, group = np.unique(row_hashes(task.inputs.table, "exact"), return_inverse=True)
        has_copy = np.bincount(group)[group[task.scored]] > 1
        if has_copy.sum() < _FEWEST_REPEATS:
            return None
        counts = sparse.csr_array((task.weights, (group, task.labels)), dtype=np.float32)
        rows = task.scored[has_copy]
        labels, weights = task.labels[rows], task.weights[rows]
        alike = np.maximum(counts[group[rows], labels] - weights, 0.0)
        others = np.maximum(counts.sum(axis=1)[group[rows]] - weights, 0.0)
        blended, strengths = out_of_fold[has_copy, labels], _STRENGTHS[:, None]
        chances = (strengths * blended + alike) / (strengths + others)
        best = _STRENGTHS[(np.log(chances + 1e-12) @ weights).argmax()]
        return cls(hashes, counts, float(best)) if best < _STRENGTHS[-1] else None

    def update(self, chances: np.ndarray, table: Any) -> np.ndarray:
        """The blend's probabilities for the rows of `table`, given their copies."""
        hashes = row_hashes(table, "exact")
        at = np.searchsorted(self.hashes, hashes) % len(self.hashes)
        seen = np.flatnonzero(self.hashes[at] == hashes)
        if len(seen):
            odds = self.strength * chances[seen] + self.counts[at[seen]].toarray()
            chances[seen] = normalised(odds)
        return chances
