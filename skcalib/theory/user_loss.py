"""Checking a user's φ, and its calibration function (docs/theory.md, "Your own φ")."""

from functools import cached_property
from typing import Any

import numpy as np

from skcalib.theory.loss import Loss, score_grid
from skcalib.theory.phi import Phi

_ROUNDING = 1e-9
_STEEPEST = 1e6


class UserLoss(Loss):
    """A user's `Phi` that passed the numerical checks, shifted so that its infimum is 0."""

    def __init__(self, phi: Phi) -> None:
        self.phi = phi
        self.name = repr(phi)
        with np.errstate(all="ignore"):
            scores, values, slopes = self._sample()
            self._check_convex(scores, values, slopes)
            self.minimiser, self._floor = self._infimum(scores, values, slopes)
            kinks = self._kinks(scores)
        if (kinks > -_ROUNDING).any():
            where = round(float(kinks[kinks > -_ROUNDING][0]), 6) + 0.0
            raise self._refusal(f"cannot be certified: it has a kink at {where:g}, not below 0")
        slope_at_zero = slopes[scores == 0][0]
        if slope_at_zero <= 0:
            raise self._refusal("cannot be certified: it must rise at 0 (φ′(0) > 0)")
        self.smooth = kinks.size == 0
        self.checked_up_to = float(scores[slopes <= _STEEPEST * slope_at_zero][-1])
        self._last_finite = float(scores[-1]) if scores[-1] < 9e5 else 1e9

    def value(self, s: np.ndarray) -> np.ndarray:
        return self.phi.value(np.minimum(s, self._last_finite)) - self._floor

    def derivative(self, s: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.phi.derivative(np.minimum(s, self._last_finite))

    def curvature(self, s: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.phi.curvature(np.minimum(s, self._last_finite))

    def expression(self, s: Any) -> Any:
        return self.phi.expression(s) - self._floor

    def delta(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        ratios, gains = self._envelope
        return b * np.interp(a / np.where(b > 0, b, 1.0), ratios, gains)

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"phi={self.name} {reason}.")

    def _sample(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scores = score_grid(8_000)
        values = np.asarray(self.phi.value(scores), dtype=float)
        slopes = np.asarray(self.phi.derivative(scores), dtype=float)
        if values.shape != scores.shape or slopes.shape != scores.shape:
            raise self._refusal("must return one value and one derivative for each score")
        usable = np.abs(values) + np.abs(slopes) < 1e130
        if not usable[np.abs(scores) <= 3].all():
            raise self._refusal("must be finite on the whole line")
        reach = np.r_[-np.inf, scores[~usable], np.inf]
        inside = (scores > reach[reach < 0].max()) & (scores < reach[reach > 0].min())
        return scores[inside], values[inside], slopes[inside]

    def _check_convex(self, scores: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> None:
        steps = np.diff(scores)
        chords = np.diff(values) / steps
        slack = (
            _ROUNDING * np.abs(chords) + 1e-14 * (np.abs(values) + np.abs(scores) + 1)[1:] / steps
        )
        falling = np.diff(chords) < -(slack[1:] + slack[:-1])
        if falling.any():
            near = min(scores[1:-1][falling], key=abs)
            raise self._refusal(f"is not convex: its slope falls near s = {near:.3g}")
        slack += 1e-6 * np.abs(chords)
        wrong = (slopes[:-1] > chords + slack) | (slopes[1:] < chords - slack)
        if wrong.any():
            near = min(scores[1:][wrong], key=abs)
            raise self._refusal(f"has a derivative that does not match its value near {near:.3g}")

    def _infimum(
        self, scores: np.ndarray, values: np.ndarray, slopes: np.ndarray
    ) -> tuple[float, float]:
        """Where φ is least, and a value that it never goes below."""
        if slopes[-1] < 0:
            raise self._refusal("cannot be certified: it must rise at 0 (φ′(0) > 0)")
        if slopes[0] <= 0:
            left = np.flatnonzero(slopes <= 0)[-1]
            low, high = scores[left], scores[min(left + 1, len(scores) - 1)]
            for _ in range(60):
                middle = (low + high) / 2
                rising = self.phi.derivative(np.array([middle]))[0] > 0
                low, high = (low, middle) if rising else (middle, high)
            return float(low), float(self.phi.value(np.array([low]))[0])
        # Still falling at the far left: bounded only if the drops shrink from decade to decade.
        last_drop, drop_before = np.diff(self.phi.value(scores[0] * np.array([1.0, 0.1, 0.01])))
        if last_drop > drop_before / 2 + _ROUNDING:
            raise self._refusal("is not bounded below")
        return -np.inf, float(values[0] - max(last_drop, 0.0))

    def _kinks(self, scores: np.ndarray) -> np.ndarray:
        """Scores where the jump of φ′ across a grid cell survives halving the cell."""
        low, high = scores[:-1], scores[1:]
        slope = self.phi.derivative
        for _ in range(32):
            middle = (low + high) / 2
            left = 2 * slope(middle) > slope(low) + slope(high)
            low, high = np.where(left, low, middle), np.where(left, middle, high)
        size = np.abs(slope(high)) + np.abs(slope(np.ones(1)))
        return high[slope(high) - slope(low) > 1e-5 * size]

    @cached_property
    def _envelope(self) -> tuple[np.ndarray, np.ndarray]:
        """Vertices of a convex minorant of q ↦ inf over θ ≥ 0 of G(θ, θ; q)."""
        fine = score_grid(400_000, self.checked_up_to)[200_000:]
        # Cells that are short both in score and in growth of φ′ lose little to the cell bound.
        progress = np.log(self.derivative(fine)) / 0.002 + np.arcsinh(fine) / 0.02
        edges = np.r_[fine[np.unique(progress.astype(int), return_index=True)[1]], fine[-1]]
        low, high = edges[:-1, None], edges[1:, None]
        moves = np.geomspace(1e-4, 1e3, 72) * (1.0 + low) ** 0.5
        moves = np.hstack([moves, low - max(self.minimiser, -1e3)])
        drop = self.value(low) - self.value(low - moves)
        rise = np.where(
            high + moves <= self._last_finite, self.value(high + moves) - self.value(high), 1e300
        )
        ratios = np.r_[0.0, np.geomspace(1e-6, 0.02, 30), 1 - np.geomspace(0.97, 1e-3, 200), 1.0]
        gains = np.array([max((drop - q * rise).max(axis=1).min(), 0.0) for q in ratios])
        # The gain falls with q, so the value at a cell's right end holds across the cell.
        return _lower_hull(ratios, np.r_[gains[1:], 0.0])


def _lower_hull(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hull = [0]
    while hull[-1] < len(x) - 1:
        start = hull[-1]
        hull.append(
            start + 1 + int(np.argmin((y[start + 1 :] - y[start]) / (x[start + 1 :] - x[start])))
        )
    return x[hull], y[hull]
