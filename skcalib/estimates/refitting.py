"""Refitting a model without each fold, to see what it says of rows that it has not seen."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import indexable

from skcalib.data.examples import Examples
from skcalib.data.hashing import mix, row_hashes
from skcalib.data.splitting import FEW_INPUTS, tuning_folds, units_of, with_every_class
from skcalib.models.fitting import fit_weighted
from skcalib.models.protocols import FittedSearch
from skcalib.utils.compat import split_rows, take_rows

_N_FOLDS = 5
#: Few parameters are learnt from these fits, so they end once so many rows are held out: in all,
#: and of each class.
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 5_000, 200


class Refit(NamedTuple):
    """A clone fitted on the `train` rows. `kept` are the rows of its fold that a class needed."""

    model: Any
    X: Any
    train: np.ndarray
    test: np.ndarray
    kept: np.ndarray

    def features(self, rows: np.ndarray) -> Any:
        """These rows of X as the clone reads them, also if X is a kernel matrix."""
        return split_rows(self.model, self.X, None, rows, self.train)[0]


def refits(model: Any, examples: Examples, y: Any, costs: Any = None) -> Iterator[Refit]:
    """One for each fold that is needed. Groups, or else copies of a row, share a fold."""
    # A search has made its choice, and only that needs refitting.
    template = model.best_estimator_ if isinstance(model, FittedSearch) else model
    X, y, costs, groups = indexable(examples.X, y, costs, examples.groups)
    classes = np.zeros(len(examples.table), np.intp) if examples.labels is None else examples.labels
    units = units_of(groups, len(classes))
    if groups is None:
        hashes = mix(row_hashes(X) + classes.astype(np.uint64))
        units = hashes if len(np.unique(hashes)) >= FEW_INPUTS else units
    folds = tuning_folds(units, _N_FOLDS, 0, classes)
    weighted = np.where(examples.weights > 0, classes, -1)
    for fold in range(_N_FOLDS):
        inside = folds == fold
        is_training = with_every_class(~inside, units, weighted)
        train, test, kept = map(np.flatnonzero, (is_training, ~is_training, inside & is_training))
        given = {
            n: take_rows(v, train)
            for n, v in [("costs", costs), ("groups", groups)]
            if v is not None
        }
        fitted = fit_weighted(
            template, *split_rows(template, X, y, train), examples.weights[train], **given
        )
        yield Refit(fitted, X, train, test, kept)
        counts = np.bincount(classes, folds <= fold)[np.unique(classes)]
        if counts.sum() >= _ENOUGH_ROWS and counts.min() >= _ENOUGH_OF_A_CLASS:
            break
