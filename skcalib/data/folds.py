"""The rows that the boosted and ensemble estimators train on, and the folds that they hold out."""

import numpy as np

from skcalib.data.hashing import uniform
from skcalib.data.training_set import TrainingSet

N_FOLDS = 5
# More held-out rows than this hardly change a number of rounds or a blend.
_ENOUGH_HELD_OUT = 3_000
# The same, for the rows outside the commonest class.
_ENOUGH_RARE_HELD_OUT = 200
# Fewer rows than this cannot spare any.
_FEWEST_ROWS = 25
# Undersampling keeps this many rows of the commonest class, this many for each other row, and
# enough that one of them stands for at most a 200th of the dearest mistake.
_KEPT_ROWS, _KEPT_PER_RARE_ROW, _KEPT_PER_MISTAKE = 2_000, 20, 200


def held_out_folds(
    data: TrainingSet, rows: np.ndarray, labels: np.ndarray | None, seed: int
) -> list[np.ndarray]:
    """Positions in `rows` of as many of five folds as are needed; none for tiny data.

    Folds are stratified by the rows' `labels`, and copies of a row stay together.
    """
    if len(rows) < _FEWEST_ROWS:
        return []
    if data.inputs_recur:
        first = group = np.arange(len(rows))
        draws = np.random.default_rng(seed).random(len(rows))
    else:
        kept, first, group = np.unique(
            data.distinct.group[rows], return_index=True, return_inverse=True
        )
        draws = data.distinct.draws(seed)[kept]
    order = np.argsort(draws) if labels is None else np.lexsort((draws, labels[first]))
    folds = (np.argsort(order) % N_FOLDS)[group]
    share = _ENOUGH_HELD_OUT / len(rows)
    if labels is not None:
        share = max(share, _ENOUGH_RARE_HELD_OUT / max(len(rows) - np.bincount(labels).max(), 1))
    n_folds = min(int(np.ceil(share * N_FOLDS)), N_FOLDS)
    held_out = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    return [fold for fold in held_out if 0 < len(fold) < len(rows)]


def undersampled(labels: np.ndarray, stakes: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the rows to keep when one class is both very common and cheap to get wrong.

    `stakes` is each row's dearest mistake times its weight. Among so many common rows, a model
    would fence in each rare one instead of learning what the rare ones share.
    """
    counts = np.bincount(labels)
    common, totals = counts.argmax(), np.bincount(labels, stakes)
    wanted = max(
        _KEPT_ROWS,
        _KEPT_PER_RARE_ROW * (len(labels) - counts[common]),
        _KEPT_PER_MISTAKE * totals[common] / ((totals / counts).max() or 1.0),
    )
    draws = uniform(np.arange(len(labels), dtype=np.uint64), seed)
    return (labels != common) | (draws < wanted / counts[common])
