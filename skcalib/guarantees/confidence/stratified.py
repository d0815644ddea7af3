"""Gaffke's theorem on a weighted sum of class means (docs/theory.md, "A class prior")."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln, expit

from skcalib.guarantees.confidence.gaffke import gaffke_upper, tally


def stratified_upper(
    classes: list[np.ndarray], factors: np.ndarray, for_intervals: float, for_tail: float
) -> float:
    """A bound on Σ factor·mean, from each class's independent values in [0, 1].

    It fails with chance at most `for_intervals` + `for_tail`.
    """
    each = for_intervals / (2 * len(classes))
    ends = np.array(
        [[1 - gaffke_upper(1 - v, None, each), gaffke_upper(v, None, each)] for v in classes]
    ).T
    levels, counts = zip(*map(tally, classes), strict=True)
    owner = np.repeat(np.arange(len(classes)), list(map(len, levels)))
    weights = factors / np.array([len(values) for values in classes])
    top = (weights * (1 - ends[0])).max()
    # Each term at both ends of its class's interval, and where it is nearest 0, in units of `top`.
    terms = (weights[owner] / top) * (np.concatenate(levels) - ends[:, owner])
    least = np.append(np.clip(0.0, terms[1], terms[0]), 1.0)
    shapes = np.append(np.concatenate(counts), 1.0)

    def bound(log_odds: float) -> float:
        tilt = expit(log_odds)
        logs = [np.bincount(owner, -shapes[:-1] * np.log1p(-tilt * end)) for end in terms]
        chernoff = (logs + tilt * factors * ends / top).max(axis=0).sum() - np.log1p(-tilt)
        saving = _log_tail_factor(np.abs(least) * tilt / (1 - tilt * least), shapes)
        return float(top * (chernoff + saving - np.log(for_tail)) / tilt)

    # Every tilt gives a valid bound, so the search need not be exact.
    tilts = -np.log(shapes.sum()), np.log(shapes.sum())
    best = minimize_scalar(bound, bounds=tilts, method="bounded", options={"xatol": 0.02}).fun
    return float(min(best, factors @ ends[1]))


def _log_tail_factor(rates: np.ndarray, shapes: np.ndarray) -> float:
    """How far under Chernoff's bound the tail of a sum of exponentials must lie."""
    count = shapes @ np.square(rates / rates.max())
    if count <= 1:
        return 0.0
    return min(float(betaln(0.5, (count - 1) / 2) - np.log(2 * np.pi * rates.max())), 0.0)
