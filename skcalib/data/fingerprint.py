"""Recognising a model's own training set, whatever the order of its rows."""

from typing import Any

import numpy as np
from scipy.special import bdtrc

from skcalib.costs.spec import CostSpec
from skcalib.data.hashing import label_hashes, mix, row_hashes

_SKETCH_SIZE = 1024
# An example seen once in a sample is seen once in an independent one with chance below this.
_CHANCE_OF_RECURRING = 0.4


def example_hashes(rows: np.ndarray, spec: CostSpec, y: Any) -> np.ndarray:
    """The hashes of the rows of X, joined with those of their targets."""
    is_table = spec.outcomes is None
    return mix(rows + (row_hashes(spec.table(y)) if is_table else label_hashes(y)))


def fingerprint(rows: np.ndarray, y: Any, spec: CostSpec) -> dict[str, Any]:
    """The sum of all hashes, and the smallest of those that occur once."""
    examples = example_hashes(rows, spec, y)
    return {"total": int(examples.sum()), "sketch": _singletons(examples)[:_SKETCH_SIZE].copy()}


def overlaps(known: dict[str, Any], rows: np.ndarray, y: Any, spec: CostSpec) -> bool:
    """Whether the examples are the training set, or mostly a part of it, or contain it."""
    # A model fitted on a cost table cannot be matched against labels, nor the reverse.
    if (spec.outcomes is None) != (np.ndim(y) == 2 and np.shape(y)[1] > 1):
        return False
    examples = example_hashes(rows, spec, y)
    if int(examples.sum()) == known["total"]:
        return True
    sketch = known["sketch"]
    probe = _singletons(
        examples[examples <= sketch[-1]] if len(sketch) == _SKETCH_SIZE else examples
    )
    shared, possible = len(np.intersect1d(sketch, probe)), min(len(sketch), len(probe))
    return bool(
        shared >= 0.8 * possible > 0 and bdtrc(shared - 1, possible, _CHANCE_OF_RECURRING) < 1e-7
    )


def _singletons(hashes: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(hashes, return_counts=True)
    return distinct[counts == 1]
