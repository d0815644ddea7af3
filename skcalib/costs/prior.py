"""Class frequencies that differ from those of the rows at hand."""

import warnings
from typing import Any

import numpy as np

from skcalib.inputs.entries import as_floats
from skcalib.inputs.labels import plain, refuse_ambiguous_order
from skcalib.inputs.vectors import read_by_label

#: The most that rounding to two decimals changes a probability, with room for float error.
_ROUNDING = 0.00501


def read_prior(
    class_prior: Any, outcomes: np.ndarray | None, declared: Any = None, name: str = "class_prior"
) -> np.ndarray | None:
    """Class frequencies in the order of `outcomes`; None for None. See `CostSpec.declared`."""
    if class_prior is None:
        return None
    if outcomes is None:
        raise ValueError(
            f'{name} needs class labels, and with cost_matrix="precomputed" y holds none. Keep '
            "the labels as y and pass the table as costs=, or use sample_weight."
        )
    classes = plain(outcomes)
    if (prior := read_by_label(class_prior, classes, name, ignored=0.0)) is None:
        refuse_ambiguous_order(declared, name)
        prior = as_floats(class_prior)
    elif np.isnan(prior).any():
        lacking = classes[np.isnan(prior).argmax()]
        raise ValueError(f"{name} has no frequency for the class {lacking!r}. It may be 0.")
    if prior.shape != (len(classes),):
        raise ValueError(
            f"{name} must be {{class: frequency}}, or one number for each of {classes} in that "
            f"order; got {class_prior!r:.80}."
        )
    if not are_probabilities(prior[None])[0]:
        raise ValueError(f"{name} must be non-negative and sum to 1, got {prior.tolist()}.")
    return prior / prior.sum()


def are_probabilities(rows: np.ndarray) -> np.ndarray:
    """Whether each row is non-negative and sums to 1, but for rounding to two decimals."""
    return (rows >= 0).all(axis=1) & (abs(rows.sum(axis=1) - 1) <= _ROUNDING * rows.shape[1])


def class_shares(labels: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's share of the total weight."""
    return np.bincount(labels, weights, minlength=n_classes) / weights.sum()


def odds_ratios(prior: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """How many times more frequent each class will be; 0 for a class that has no share now."""
    return np.divide(prior, shares, out=np.zeros(len(prior)), where=shares > 0)


def reweighted(
    prior: np.ndarray, outcomes: np.ndarray, labels: Any, weights: np.ndarray
) -> np.ndarray:
    """Weights with the same total, under which class k has the share ``prior[k]``."""
    if (labels < 0).any():
        raise ValueError(
            f"y holds a label for which class_prior has no frequency, in row {labels.argmin()}: "
            f"the classes are {plain(outcomes)}."
        )
    shares = class_shares(labels, weights, len(prior))
    absent = (prior > 0) & (shares == 0)
    if (absent == (prior > 0)).all():
        raise ValueError("class_prior gives a frequency of 0 to every class in these rows.")
    if absent.any():
        warnings.warn(
            f"class_prior expects the class {plain(outcomes[absent])[0]!r}, but these rows have "
            "none of it. The other classes divide its share.",
            UserWarning,
            stacklevel=2,
        )
    return weights * odds_ratios(prior / prior[~absent].sum(), shares)[labels]
