"""Class frequencies that differ from those of the rows at hand."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from skcalib.costs.labels import encode, plain, positions, read_labels, refuse_repeats

#: Frequencies typed to two decimals, such as three times 0.33, may miss 1 by this much.
_ROUNDING = 0.0101


def read_prior(
    class_prior: Any, outcomes: np.ndarray | None, name: str = "class_prior"
) -> np.ndarray | None:
    """A dict, Series or array of class frequencies, in the order of `outcomes`; None for None."""
    if class_prior is None:
        return None
    if outcomes is None:
        raise ValueError(
            f'{name} needs class labels, and with cost_matrix="precomputed" y holds none. Keep '
            "the labels as y and pass the table as costs=, or use sample_weight."
        )
    classes = plain(outcomes)
    # A pandas Series is matched by its index, as a dict is by its keys.
    if isinstance(class_prior, Mapping) or hasattr(class_prior, "iloc"):
        class_prior = _in_order(dict(class_prior.items()), classes, name)
    try:
        prior = np.array(class_prior, dtype=np.float64)
    except (TypeError, ValueError):
        prior = np.empty(0)
    if prior.shape != (len(classes),):
        raise ValueError(
            f"{name} must be {{class: frequency}}, or one number for each of {classes} in that "
            f"order; got {class_prior!r:.80}."
        )
    if not ((prior >= 0).all() and abs(prior.sum() - 1) <= _ROUNDING):
        raise ValueError(f"{name} must be non-negative and sum to 1, got {prior.tolist()}.")
    return prior / prior.sum()


def prior_weights(
    prior: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Row weights under which class k has the share ``prior[k]``: πₖn/nₖ for unweighted rows.

    `labels` number the rows' classes as `prior` does. A class without rows leaves its share out.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    shares = class_shares(labels, weights, len(prior))
    return weights * odds_ratios(prior, shares)[labels]


def class_shares(labels: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's share of the total weight."""
    return np.bincount(labels, weights, minlength=n_classes) / weights.sum()


def odds_ratios(prior: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """How many times more frequent each class will be; 0 for a class that has no share now."""
    return np.divide(prior, shares, out=np.zeros(len(prior)), where=shares > 0)


def reweighted(prior: np.ndarray, outcomes: np.ndarray, y: Any, weights: np.ndarray) -> np.ndarray:
    """`prior_weights` for a user's labels, with the same total. A lacking class is warned of."""
    distinct, codes = encode(read_labels(y))
    found = positions(distinct, outcomes)
    if (found < 0).any():
        raise ValueError(
            f"y holds the label {plain(distinct[found < 0])[0]!r}, for which class_prior has no "
            f"frequency: the classes are {plain(outcomes)}."
        )
    shares = class_shares(found[codes], weights, len(prior))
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
    return prior_weights(prior / prior[~absent].sum(), found[codes], weights)


def _in_order(stated: dict[Any, Any], classes: list[Any], name: str) -> list[Any]:
    labels, values = plain(stated), list(stated.values())
    found = positions(labels, classes)
    for label, value, at in zip(labels, values, found, strict=True):
        if at < 0 and value != 0:
            raise ValueError(
                f"{name} names {label!r}, but the classes are {classes}. For data that may lack "
                "a class, name them all in a labelled cost_matrix."
            )
    refuse_repeats([classes[at] for at in found if at >= 0], name)
    by_position = dict(zip(found.tolist(), values, strict=True))
    for at, label in enumerate(classes):
        if at not in by_position:
            raise ValueError(f"{name} has no frequency for the class {label!r}. It may be 0.")
    return [by_position[at] for at in range(len(classes))]
