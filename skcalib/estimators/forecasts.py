"""A plug-in rule's forecasts on rows that it was not fitted on, for the search within limits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skcalib.data.splitting import seed_of, tuning_folds, units_of, with_every_class
from skcalib.decisions.limit import Limit, MaxRate
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.inputs.containers import is_table, n_rows
from skcalib.inputs.labels import read_truths

# One of so many folds tunes the rules. Cross-fitting would tune on every training row, but for
# other models than the final one: it is no cheaper, and takes two to five times as long.
_N_FOLDS = 4

#: Expected costs and class probabilities.
type Estimates = tuple[np.ndarray, np.ndarray]


def needs_probabilities(limits: Sequence[Limit]) -> bool:
    """Whether any limit speaks of the truth. A share needs only the expected costs."""
    return any(limit.truth is not None for limit in limits)


def max_rates_for(model: PlugInCostClassifier, limits: Sequence[Limit]) -> list[MaxRate]:
    """The limits on a fitted model's classes and actions."""
    max_rates = [MaxRate.of(limit, model.outcomes_, model.classes_) for limit in limits]
    if needs_probabilities(limits) and not hasattr(model, "predict_outcomes"):
        raise ValueError(
            "A Limit with truth= needs class probabilities, which a regressor does not give. Use "
            "a classifier, or one of skcalib's estimators."
        )
    return max_rates


def estimates(model: PlugInCostClassifier, X: Any, with_probabilities: bool) -> Estimates:
    """The expected costs, and the probabilities or else one column of ones."""
    costs = model.predict_costs(X, shifted=True)
    return costs, model.predict_outcomes(X) if with_probabilities else np.ones((len(costs), 1))


def tuning_split(
    train: np.ndarray, y: Any, groups: Any, random_state: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The `train` rows, split into rows to fit and rows to tune on. No group is split."""
    units = units_of(groups, n_rows(y))[train]
    labels = None if is_table(y) else read_truths(y).codes[train]
    folds = tuning_folds(units, _N_FOLDS, seed_of(random_state), labels)
    # The model must know every class, however rare.
    is_tuning = ~with_every_class(folds > 0, units, labels) & folds.any()
    if not is_tuning.any():
        raise ValueError(
            f"{len(train)} sample(s) are too few to fit a model and tune a rule. Give fit more "
            "rows, or more groups."
        )
    return train[~is_tuning], train[is_tuning]
