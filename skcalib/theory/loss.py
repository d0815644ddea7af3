"""A φ that is known to be certifiable, with all that the solvers and bounds ask of it."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from sklearn.utils import gen_batches

from skcalib.theory.phi import Phi

#: Blocks of this many scores stay in the processor's cache through a chain of numpy calls.
CACHED_ENTRIES = 2**14


def score_grid(size: int, limit: float = 1e6) -> np.ndarray:
    """Scores from -limit to limit, through 0, densest where fitted scores lie."""
    half = np.sinh(np.linspace(0.0, np.arcsinh(limit), size // 2 + 1))
    return np.concatenate([-half[:0:-1], half])


class Loss(Phi):
    """A convex φ with infimum 0 that is differentiable and rising from 0 upwards.

    Conditional costs and scores are (n, K) arrays.
    """

    name: str
    #: Whether φ′ is continuous.
    smooth = True
    #: (low, high) when φ(s) = max(low·(1 + s), high·(1 + s)).
    slopes: tuple[float, float] | None = None
    #: The largest score at which φ is least.
    minimiser = -np.inf
    #: δ is known to hold for scores up to here.
    checked_up_to = np.inf

    @property
    def proviso(self) -> str:
        """What a bound through δ has to assume about the scores, if anything."""
        limit = self.checked_up_to
        return f"no score exceeds {limit:.3g}, where the checks of φ end" if limit < np.inf else ""

    @abstractmethod
    def delta(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """A jointly convex, homogeneous calibration function of conditional costs a ≤ b."""

    def inverse_derivative(self, slope: np.ndarray) -> np.ndarray:
        """The score at which φ′ reaches `slope` ≥ 0."""
        scores, _, slopes = self._rising_branch
        return np.interp(slope, slopes, scores)

    def conjugate(self, slope: np.ndarray) -> np.ndarray:
        """φ*(slope) or more: φ* is convex, so its chords lie above it."""
        scores, values, slopes = self._rising_branch
        return np.interp(slope, np.r_[0.0, slopes], np.r_[0.0, scores * slopes - values])

    def inverse(self, value: np.ndarray) -> np.ndarray:
        """Roughly the score at which a rising φ reaches `value`."""
        scores, values, _ = self._rising_branch
        return np.interp(value, values, scores)

    def optimal_scores(self, rho: np.ndarray) -> np.ndarray:
        """The sum-zero t that minimises Σ ρₖ φ(tₖ), for ρ > 0."""
        scores = self._stationary_scores(rho)[0]
        # The residual of the sum is shared among the best actions, so that they stay tied.
        is_best = rho == rho.min(axis=1, keepdims=True)
        return scores - is_best * (scores.sum(axis=1) / is_best.sum(axis=1))[:, None]

    def least_risk(self, rho: np.ndarray) -> np.ndarray:
        """inf over sum-zero t of Σ ρₖ φ(tₖ), or less: any multiplier gives a lower bound."""
        rho = np.maximum(rho, 1e-300)
        slopes = self._stationary_scores(rho)[1]
        return np.maximum(-(rho * self.conjugate(slopes)).sum(axis=1), 0.0)

    def _stationary_scores(self, rho: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores and slopes with equal ρₖ φ′(tₖ), on blocks that stay in the processor's cache."""
        scores, slopes = np.empty((2, *rho.shape))
        for rows in gen_batches(len(rho), max(CACHED_ENTRIES // rho.shape[1], 1)):
            scores[rows].T[:], slopes[rows].T[:] = self._balance(np.ascontiguousarray(rho[rows].T))
        return scores, slopes

    def _balance(self, rho: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bisect for the best action's score at which the (K, n) scores sum to zero."""
        ratio = rho.min(axis=0) / rho
        # The best actions take the trial score itself, which an inverse could miss on a flat φ′.
        lift = np.where(ratio == 1, np.inf, 0.0)

        def stationary(top: np.ndarray) -> np.ndarray:
            best = np.sinh(top)
            slopes = self.derivative(best) * ratio
            return np.array([np.minimum(self.inverse_derivative(slopes) + lift, best), slopes])

        top = np.zeros(rho.shape[1])
        step = np.arcsinh(min(self._rising_branch[0][-1], 1e3 * len(rho)))
        for _ in range(30):
            step /= 2
            top += step * (stationary(top + step)[0].sum(axis=0) <= 0)
        # Where φ′ is flat the scores jump across the last step, and the optimum is on the way.
        below, above = stationary(top), stationary(top + step)
        short, jump = -below[0].sum(axis=0), (above[0] - below[0]).sum(axis=0)
        scores, slopes = below + np.clip(short / np.maximum(jump, 1e-300), 0, 1) * (above - below)
        return scores, slopes

    @cached_property
    def _rising_branch(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scores = score_grid(20_000)
        scores = scores[(scores > self.minimiser) & (scores <= self.checked_up_to)]
        if np.isfinite(self.minimiser):
            scores = np.r_[self.minimiser, scores]
        slopes = np.maximum.accumulate(np.maximum(self.derivative(scores), 0.0))
        return scores, self.value(scores), slopes

    def __repr__(self) -> str:
        return self.name
