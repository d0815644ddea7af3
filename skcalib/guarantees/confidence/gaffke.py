"""Gaffke's confidence bound on a mean, computed without sampling (docs/theory.md)."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri, ndtri_exp

#: More distinct values than this are rounded up onto a grid, which can only raise the bound.
_GRID = 2**15
#: Midpoints along the path of steepest descent. The rule's relative error is about 1e-7.
_STEP = 0.5
_NODES = _STEP * (0.5 + np.arange(14))
#: The search ends with the log of the tail this far under that of the error probability, which
#: covers the quadrature's error many times over.
_SAFE_WINDOW = (2e-5, 2e-4)
_MOST_STEPS = 100
#: Above this, rounding swamps the distance to 1, and the bound is 1.
_ALMOST_ONE = 1 - 1e-12


def gaffke_upper(
    totals: np.ndarray, weights: np.ndarray | None, error: float, counts: Any = None
) -> float:
    """A bound on E[total] / E[weight], for independent pairs with 0 ≤ total ≤ weight ≤ 1.

    Without weights, `counts` may say how often each total occurs.
    """
    if weights is None:
        totals, counts = tally(totals) if counts is None else (totals, counts)
        mass: np.ndarray = np.ones(1)
    else:
        counts, mass = np.ones(len(totals)), weights
    size = float((counts * mass).sum()) + 1
    mean = (float(counts @ totals) + 1) / size
    if mean > _ALMOST_ONE:
        return 1.0
    deviation = np.sqrt(counts @ np.square(totals - mean * mass) + (1 - mean) ** 2) / size
    path = 1j * _NODES

    def log_tail(m: float) -> float:
        terms, shapes = (totals - m, counts) if weights is None else tally(totals - m * weights)
        return _log_chance_positive(np.append(terms, 1 - m), np.append(shapes, 1.0), path)

    # Secant steps on the normal quantile of the tail, which is nearly linear in m.
    aim = np.log(error) - sum(_SAFE_WINDOW) / 2
    low, high, slope, last = 0.0, 1.0, 1 / deviation, None
    m = mean - ndtri(error) * deviation
    for _ in range(_MOST_STEPS):
        m = m if low < m < high else (low + high) / 2
        tail = log_tail(m)
        spare = np.log(error) - tail
        low, high = (low, m) if spare >= _SAFE_WINDOW[0] else (m, high)
        is_narrow = high - low < 1e-5 * min(deviation, 1 - low) or low > _ALMOST_ONE
        if _SAFE_WINDOW[0] <= spare <= _SAFE_WINDOW[1] or is_narrow:
            break
        miss = ndtri_exp(aim) - ndtri_exp(min(tail, -1e-12))
        if last is not None and (miss - last[1]) * (m - last[0]) > 0:
            slope = (miss - last[1]) / (m - last[0])
        last, m = (m, miss), m - miss / slope
    return float(high)


def tally(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct values, or a grid that each is rounded up to, and their counts."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) > _GRID:
        cell = ((levels - levels[0]) * (_GRID / (levels[-1] - levels[0]))).astype(np.intp)
        ends = np.append(np.flatnonzero(np.diff(cell)), len(cell) - 1)
        levels, counts = levels[ends], np.diff(np.cumsum(counts)[ends], prepend=0)
    return levels, counts.astype(np.float64)


def _log_chance_positive(terms: np.ndarray, shapes: np.ndarray, path: np.ndarray) -> float:
    """ln P(Σ term·Gamma(shape) > 0), as the integral of M(s)/s through its saddle point.

    M is the moment generating function. `path` is a first guess, and is updated in place.
    """
    if terms.min() >= 0:
        return 0.0
    terms = terms / terms.max()

    def slope(s: float) -> float:
        return float(s * (shapes @ (terms / (1 - s * terms))) - 1)

    saddle = brentq(slope, 0.0, 1 - 1e-15, xtol=1e-300, rtol=1e-11)
    # About the saddle, the integrand is a product of (1 − z·rate)^−shape, and 1/s is one factor.
    rates = np.append(terms / (1 - saddle * terms), -1 / saddle)
    powers = np.append(shapes, 1.0)
    width = np.sqrt(powers @ np.square(rates))
    velocity = _descend(rates / width, powers, path)
    integral = _STEP / np.pi * np.exp(-np.square(_NODES) / 2) @ velocity.imag
    return float(np.log(integral / (saddle * width)) - shapes @ np.log1p(-saddle * terms))


def _descend(rates: np.ndarray, powers: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Move each point of `path` to where the log of the integrand is −node²/2; return dz/dnode.

    The integrand does not oscillate there, however far the largest possible value is from the rest.
    """
    pulls = powers * rates
    for _ in range(_MOST_STEPS):
        # In real arithmetic, since numpy's complex logarithm is many times slower.
        across, up = np.outer(path.real, rates), np.outer(path.imag, rates)
        growth, rest = across * (across - 2) + up * up, 1 - across
        value = -np.log1p(growth) @ powers / 2 + 1j * (np.arctan2(up, rest) @ powers)
        growth += 1
        slope = (rest / growth) @ pulls + 1j * ((up / growth) @ pulls)
        miss = value + np.square(_NODES) / 2
        if np.abs(miss).max() < 1e-6:
            return -_NODES / slope
        step = -miss / slope
        # Newton's steps, kept away from the poles, which all lie on the real axis.
        room = np.where(step.imag < 0, -0.6 * path.imag / np.minimum(step.imag, -1e-300), 1.0)
        path += step * np.minimum(np.minimum(room, 1.0), np.abs(path) / (np.abs(step) + 1e-300))
    raise FloatingPointError("Gaffke's bound did not converge.")
