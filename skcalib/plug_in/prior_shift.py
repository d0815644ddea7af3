"""Moving a classifier's probabilities to other class frequencies, by Bayes' rule."""

from dataclasses import replace

import numpy as np

from skcalib.costs.layers import ends_frozen
from skcalib.costs.prior import class_shares, odds_ratios
from skcalib.costs.spec import CostSpec
from skcalib.plug_in.readout import Readout, outcome_model
from skcalib.plug_in.task import Task


def under_prior(
    readout: Readout, spec: CostSpec, assumed: np.ndarray | None, task: Task | None
) -> Readout:
    """The readout with its probabilities moved from the `assumed` frequencies to the prior.

    Without `assumed`, they are those that one of our estimators records, or else those of the rows
    that the classifier was fitted on. `task` is None if nothing was fitted.
    """
    if spec.prior is None:
        return readout
    if assumed is None:
        assumed = recorded_frequencies(readout, spec)
    if assumed is None and task is not None and not ends_frozen(readout.classifier):
        assumed = class_shares(task.labels, task.weights, len(spec.prior))
    if assumed is not None and np.allclose(assumed, spec.prior, rtol=1e-9, atol=0):
        return readout
    # Costs that are learned directly follow the prior through their row weights alone.
    cost_model = readout.cost_model if spec.is_per_example or readout.classifier is None else None
    if ends_frozen(cost_model) or any(map(ends_frozen, readout.regressors)):
        raise ValueError(
            "A frozen estimator that predicts costs cannot be moved to another class_prior. "
            "Refit it with that prior."
        )
    if readout.classifier is None:
        return readout
    if assumed is None:
        raise ValueError(
            "class_prior needs the class frequencies that the frozen estimator was trained on, "
            "and the rows given to fit need not show them. Pass them as training_prior."
        )
    if (unseen := (assumed == 0) & (spec.prior > 0)).any() and ends_frozen(readout.classifier):
        raise ValueError(
            f"class_prior expects the class {np.asarray(spec.outcomes)[unseen].tolist()[0]!r}, "
            "which had a frequency of 0 when the frozen estimator was trained."
        )
    return replace(readout, odds=odds_ratios(spec.prior, assumed), cost_model=cost_model)


def recorded_frequencies(readout: Readout, spec: CostSpec) -> np.ndarray | None:
    """The frequencies of the outcomes that one of our estimators was fitted for."""
    ours = outcome_model(readout.classifier)
    if ours is None or ours.class_prior_ is None or spec.outcomes is None:
        return None
    return np.bincount(readout.classes, ours.class_prior_, len(spec.outcomes))
