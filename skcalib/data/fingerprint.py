"""Recognising a model's own training rows among others, in any order (docs/theory.md)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import bdtrc

from skcalib.costs.spec import CostSpec
from skcalib.data.hashing import Precision, label_hashes, mix, row_hashes
from skcalib.inputs.containers import is_table
from skcalib.utils.parts import part

#: A megabyte of hashes: of a million training rows, enough to notice a leak of 50.
_SKETCH_SIZE = 2**17
#: The chance that one sketch refuses rows that are an honest split.
_FALSE_REFUSAL = 5e-7


@part("sketch")
@dataclass(frozen=True, eq=False)
class Sketch:
    """The smallest hashes of some examples, with what it takes to test others for an overlap."""

    #: The sum of all hashes, which recognises the whole set however often its rows repeat.
    total: int
    n_examples: int
    #: The smallest hashes that occur once, and how many up to `largest` occur twice.
    singletons: np.ndarray
    n_pairs: int
    largest: int

    @classmethod
    def of(cls, examples: np.ndarray) -> Self:
        """From the hash of each example."""
        distinct, counts = (each[:_SKETCH_SIZE] for each in np.unique(examples, return_counts=True))
        largest = int(distinct[-1]) if len(distinct) == _SKETCH_SIZE else 2**64 - 1
        n_pairs = int(np.count_nonzero(counts == 2))
        return cls(int(examples.sum()), len(examples), distinct[counts == 1], n_pairs, largest)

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


@part("fingerprint")
@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Sketches of the training examples, each a row of X with its target.

    The coarse one survives rounding, and the fine one tells apart rows of few columns.
    """

    sketches: dict[Precision, Sketch]

    @classmethod
    def of(cls, X: Any, y: Any, spec: CostSpec, hashes: np.ndarray | None = None) -> Self:
        """The fingerprint of a training set. `hashes` are `row_hashes(X)`, if those are at hand."""
        rows: dict[Precision, np.ndarray] = {
            "float32": row_hashes(X) if hashes is None else hashes,
            "coarse": row_hashes(X, "coarse"),
        }
        return cls({p: Sketch.of(example_hashes(rows[p], y, spec, p)) for p in rows})

    def overlaps(self, X: Any, y: Any, spec: CostSpec) -> bool:
        """Whether these examples repeat training examples more often than chance explains."""
        # A model fitted on a cost table cannot be matched against labels, nor the reverse.
        return (spec.outcomes is None) == is_table(y) and any(
            sketch.overlaps(example_hashes(self.hashes(X, precision), y, spec, precision))
            for precision, sketch in self.sketches.items()
        )

    def hashes(self, X: Any, precision: Precision) -> np.ndarray:
        """The hashes of rows, as they were taken in training."""
        return row_hashes(X, precision)


def example_hashes(rows: np.ndarray, y: Any, spec: CostSpec, precision: Precision) -> np.ndarray:
    """The hashes of some rows, joined with their labels or their costs."""
    targets = row_hashes(spec.table(y), precision) if spec.outcomes is None else label_hashes(y)
    return mix(rows + targets)
