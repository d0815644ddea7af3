"""Recognising a model's own training rows among others, in any order (docs/theory.md)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtrc

from skcalib.costs.spec import CostSpec
from skcalib.data.hashing import label_hashes, mix, row_hashes
from skcalib.utils.formats import Stored

#: A megabyte of hashes: of a million training rows, enough to notice a leak of 50.
_SKETCH_SIZE = 2**17
#: The chance of refusing rows that are an honest split.
_FALSE_REFUSAL = 1e-6


@dataclass(frozen=True, eq=False)
class Fingerprint(Stored):
    """Hashes of training examples, each a row of X with its target."""

    #: The sum of all hashes, which recognises the whole set however often its rows repeat.
    total: int
    n_examples: int
    #: The smallest hashes that occur once, and how many up to `largest` occur twice.
    singletons: np.ndarray
    n_pairs: int
    largest: int

    def overlaps(self, examples: np.ndarray) -> bool:
        """Whether the examples repeat training examples more often than chance explains.

        In an honest split, two equal examples fall on opposite sides no more often than any two.
        """
        if int(examples.sum()) == self.total:
            return True
        distinct, counts = np.unique(examples[examples <= self.largest], return_counts=True)
        is_shared = np.isin(distinct, self.singletons, assume_unique=True)
        n_split = np.count_nonzero(is_shared & (counts == 1))
        # Counting too many pairs on one side can only excuse an overlap.
        n_together = self.n_pairs + np.count_nonzero(~is_shared & (counts == 2))
        n, m = self.n_examples, len(examples)
        chance = 2 * n * m / ((n + m) * (n + m - 1))
        return bool(n_split and bdtrc(n_split - 1, n_split + n_together, chance) < _FALSE_REFUSAL)


def fingerprint(rows: np.ndarray, y: Any, spec: CostSpec) -> Fingerprint:
    """The fingerprint of a training set, from the hashes of its rows."""
    examples = _example_hashes(rows, y, spec)
    distinct, counts = (part[:_SKETCH_SIZE] for part in np.unique(examples, return_counts=True))
    largest = int(distinct[-1]) if len(distinct) == _SKETCH_SIZE else 2**64 - 1
    n_pairs = int(np.count_nonzero(counts == 2))
    return Fingerprint(int(examples.sum()), len(examples), distinct[counts == 1], n_pairs, largest)


def overlaps(known: Fingerprint, rows: np.ndarray, y: Any, spec: CostSpec) -> bool:
    """`Fingerprint.overlaps`, from the hashes of the rows."""
    # A model fitted on a cost table cannot be matched against labels, nor the reverse.
    if (spec.outcomes is None) != (np.ndim(y) == 2 and np.shape(y)[1] > 1):
        return False
    return known.overlaps(_example_hashes(rows, y, spec))


def _example_hashes(rows: np.ndarray, y: Any, spec: CostSpec) -> np.ndarray:
    return mix(rows + (row_hashes(spec.table(y)) if spec.outcomes is None else label_hashes(y)))
