"""Moving a classifier's probabilities to other class frequencies, by Bayes' rule."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV

from skcalib.costs.prior import class_shares, odds_ratios
from skcalib.costs.spec import CostSpec
from skcalib.data.examples import Examples
from skcalib.decisions.pricing import normalised
from skcalib.estimates.readout import Readout
from skcalib.estimates.refitting import refits
from skcalib.estimates.sources import outcome_model
from skcalib.models.layers import ends_frozen, layers, parts
from skcalib.models.protocols import HasCosts

#: The parameters by which scikit-learn, LightGBM, XGBoost, CatBoost and imbalanced-learn weight or
#: resample classes.
_REBALANCING = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
    "sampling_strategy",
)
_SCALING_STEPS = 200


def under_prior(
    readout: Readout, spec: CostSpec, assumed: np.ndarray | None, examples: Examples | None
) -> Readout:
    """The readout with its probabilities moved from the `assumed` frequencies to the wanted ones.

    Those are the prior or, without one, the frequencies of the `examples`, which is None if
    nothing was fitted.
    """
    model = readout.classifier and readout.classifier.model
    is_rebalanced = _rebalances(model)
    if spec.prior is None and assumed is None and not is_rebalanced:
        return readout
    wanted, shares = spec.prior, None
    if examples is not None and spec.outcomes is not None and not ends_frozen(model):
        shares = class_shares(examples.labels, examples.weights, len(spec.outcomes))
        wanted = shares if wanted is None else wanted
    if assumed is None:
        assumed = recorded_frequencies(readout)
    if assumed is None and shares is not None:
        assumed = _implied_frequencies(readout.classifier, examples) if is_rebalanced else shares
    if wanted is None or (assumed is None and readout.classifier is not None):
        raise ValueError(
            "Probabilities can be moved only between known class frequencies, and the rows given "
            "to fit need not show those of a frozen estimator. Pass those that it will meet as "
            "class_prior, and those that it was trained on as training_prior. If it weights or "
            'resamples its classes, give them after that: equal shares for "balanced".'
        )
    if assumed is not None and np.allclose(assumed, wanted, rtol=1e-9, atol=0):
        return readout
    # Costs that are learned directly follow the prior through their row weights alone.
    cost_model = readout.cost_model if spec.is_per_example or readout.classifier is None else None
    if any(
        map(ends_frozen, [cost_model, *(readout.regressors.models if readout.regressors else ())])
    ):
        raise ValueError(
            "A frozen estimator that predicts costs cannot be moved to another class_prior. "
            "Refit it with that prior."
        )
    if readout.classifier is None or assumed is None:
        return readout
    if (unseen := (assumed == 0) & (wanted > 0)).any() and ends_frozen(model):
        raise ValueError(
            f"class_prior expects the class {np.asarray(spec.outcomes)[unseen].tolist()[0]!r}, "
            "which had a frequency of 0 when the frozen estimator was trained."
        )
    return replace(readout, odds=odds_ratios(wanted, assumed), cost_model=cost_model)


def recorded_frequencies(readout: Readout) -> np.ndarray | None:
    """The frequencies of the outcomes that one of our estimators was fitted for."""
    if (found := readout.classifier) is None or (ours := outcome_model(found.model)) is None:
        return None
    if ours.class_prior_ is None:
        return None
    return np.bincount(found.classes, ours.class_prior_, found.n_outcomes)


def _rebalances(model: Any) -> bool:
    """Whether a fitted model weights or resamples the classes, and nothing undoes that."""
    for layer, _ in layers(model):
        for each in parts(layer, (CalibratedClassifierCV, HasCosts)):
            values = map(each.get_params(deep=False).get, _REBALANCING)
            if hasattr(each, "fit_resample") or any(map(_is_uneven, values)):
                return True
    return False


def _is_uneven(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return set(value.values() if isinstance(value, dict) else value) != {1}
    return value is True or value not in (None, False, 1, "None")


def _implied_frequencies(classifier: Any, examples: Any) -> np.ndarray:
    """The frequencies that the probabilities assume, estimated out of fold.

    No formula gives them: weights move a linear model's intercept in full, and a deep tree hardly.
    """
    names = np.empty(classifier.n_outcomes, dtype=np.asarray(classifier.model.classes_).dtype)
    names[classifier.classes] = classifier.model.classes_
    held_out = [
        r for r in refits(classifier.model, examples, names[examples.labels]) if len(r.test)
    ]
    shares = class_shares(examples.labels, examples.weights, classifier.n_outcomes)
    if not held_out:
        return shares
    rows = np.concatenate([refit.test for refit in held_out])
    chances = np.vstack(
        [replace(classifier, model=r.model).predict(r.features(r.test)) for r in held_out]
    )
    weights, odds = examples.weights[rows] / examples.weights[rows].mean(), np.ones(len(shares))
    counts = np.bincount(examples.labels[rows], weights, len(shares))
    # Iterative scaling, to the factors of least log loss. A pseudo-count keeps each one finite.
    for _ in range(_SCALING_STEPS):
        odds *= (counts + 1) / (weights @ normalised(chances * odds) + 2 * odds / (1 + odds))
    return normalised((shares / odds)[None])[0]
