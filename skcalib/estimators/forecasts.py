"""A plug-in rule's forecasts on rows that it was not fitted on, for the search within limits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from skcalib.costs.labels import encode
from skcalib.decisions.limit import Ceiling, Limit
from skcalib.estimators.plug_in import PlugInCostClassifier

N_FOLDS = 5
# More rows than this hardly sharpen the search, so further folds are not worth their fits.
_ENOUGH_TUNING_ROWS = 10_000

#: Expected costs and class probabilities.
Estimates = tuple[np.ndarray, np.ndarray]


def needs_probabilities(limits: Sequence[Limit]) -> bool:
    """Whether any limit speaks of the truth. A share needs only the expected costs."""
    return any(limit.truth is not None for limit in limits)


def ceilings_for(model: PlugInCostClassifier, limits: Sequence[Limit]) -> list[Ceiling]:
    """The limits on a fitted model's classes and actions."""
    ceilings = [Ceiling.of(limit, model.outcomes_, model.classes_) for limit in limits]
    if needs_probabilities(limits) and not hasattr(model, "predict_outcomes"):
        raise ValueError(
            "A Limit with truth= needs class probabilities, which a regressor does not give. Use "
            "a classifier, or one of skcalib's estimators."
        )
    return ceilings


def estimates(model: PlugInCostClassifier, X: Any, with_probabilities: bool) -> Estimates:
    """The expected costs, and the probabilities or else one column of ones."""
    costs = model.predict_costs(X, shifted=True)
    return costs, model.predict_outcomes(X) if with_probabilities else np.ones((len(costs), 1))


def tuning_folds(
    train: np.ndarray, y: Any, groups: Any, random_state: Any
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Splits of the `train` rows into rows to fit and rows to tune on. No group is split."""
    units = train if groups is None else encode(groups)[1][train]
    if (n_units := len(np.unique(units))) < 2:
        raise ValueError("Only 1 sample or group is left to fit on. Give fit more rows.")
    labels = encode(y)[1][train] if np.size(y) == len(y) else np.zeros(len(train), int)
    splitter = GroupKFold(min(N_FOLDS, n_units), shuffle=True, random_state=random_state)
    folds, n_tuning = [], 0
    for fitting, tuning in splitter.split(train, groups=units):
        # Every fold's model must know every class, so a class that is all in one fold stays out.
        is_needed = np.isin(units[tuning], units[~np.isin(labels, labels[fitting])])
        if not is_needed.all():
            folds.append((train[np.union1d(fitting, tuning[is_needed])], train[tuning[~is_needed]]))
        if (n_tuning := n_tuning + np.count_nonzero(~is_needed)) >= _ENOUGH_TUNING_ROWS:
            break
    if not folds:
        raise ValueError("No class has training rows in two folds. Give fit more rows or groups.")
    return folds
