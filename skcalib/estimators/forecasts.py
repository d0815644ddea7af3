"""A plug-in rule's forecasts on rows that it was not fitted on, for the search within limits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skcalib.costs.labels import encode
from skcalib.decisions.limit import Ceiling, Limit
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.guarantees.holdout import random_split

# Cross-fitting would tune on every training row, but for other models than the final one. With
# two limits it cost no less than setting this share aside, and took two to five times as long.
TUNING_SHARE = 0.25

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


def tuning_split(
    train: np.ndarray, y: Any, groups: Any, random_state: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The `train` rows, split into rows to fit and rows to tune on. No group is split."""
    units = train if groups is None else encode(groups)[1][train]
    labels = encode(y)[1][train] if np.size(y) == len(y) else np.zeros(len(train), int)
    is_tuning = np.zeros(len(train), dtype=bool)
    if len(np.unique(units)) > 1:
        is_tuning[random_split(train, units, TUNING_SHARE, random_state)[1]] = True
    # The model must know every class, however rare.
    is_tuning &= ~np.isin(units, units[~np.isin(labels, labels[~is_tuning])])
    if not is_tuning.any():
        raise ValueError(
            f"{len(train)} sample(s) are too few to fit a model and tune a rule. Give fit more "
            "rows, or more groups."
        )
    return train[~is_tuning], train[is_tuning]
