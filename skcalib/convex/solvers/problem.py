"""The convex problem, and what a solver is told and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from skcalib.convex.features.base import Features, Preconditioner
from skcalib.convex.features.linalg import dot
from skcalib.theory.loss import Loss

# The objective starts near K, so a gap this small is lost in rounding.
_NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class Problem:
    """Minimise Σ costs·φ(t) + (alpha/2)·‖t‖² over t = basis·v.

    `costs` is (K, n) and includes the row weights. The orthonormal columns of `basis` span the
    sum-zero vectors, so v is unconstrained and ‖t‖ = ‖v‖.
    """

    features: Features
    costs: np.ndarray
    loss: Loss
    alpha: float
    basis: np.ndarray

    def scores(self, coef: np.ndarray) -> np.ndarray:
        """The (K, n) scores t."""
        return self.basis @ self.features.scores(coef)

    def objective(self, coef: np.ndarray, scores: np.ndarray) -> float:
        """The objective at `coef`, whose scores are given."""
        image = coef if self.features.is_explicit else self.basis.T @ scores
        return dot(self.costs, self.loss.value(scores)) + self.alpha / 2 * dot(coef, image)

    def gradient(self, coef: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The gradient, if φ′ were `slopes`."""
        return self.features.pullback(self.basis.T @ (self.costs * slopes)) + self.alpha * coef

    def gap(self, scores: np.ndarray, slopes: np.ndarray, gradient: np.ndarray) -> float:
        """The duality gap at the dual point costs·slopes (docs/theory.md, "The duality gap").

        For a smooth φ, `slopes` must be φ′(scores). For a piecewise-linear one, any slopes
        within its range will do.
        """
        gap = abs(dot(gradient, self.features.image(gradient))) / (2 * self.alpha)
        if self.loss.slopes is not None:
            gap += dot(self.costs, self.loss.value(scores) - slopes * (1.0 + scores))
        # Rounding errors are this large, so no smaller gap can be claimed.
        return max(gap, 0.0) + _NEGLIGIBLE / 10

    def starting_point(self, start: Start | None) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients and scores to begin from: `start`, if it fits and beats zero."""
        zero = np.zeros((self.basis.shape[1], self.features.width)), np.zeros_like(self.costs)
        if start is None or start.coef.shape != zero[0].shape:
            return zero
        warm = start.coef, self.scores(start.coef)
        return warm if self.objective(*warm) < self.objective(*zero) else zero

    def starting_slopes(self, start: Start | None) -> np.ndarray | None:
        """The dual part of `start`, if it fits."""
        slopes = None if start is None else start.slopes
        if slopes is None or self.loss.slopes is None or slopes.shape != self.costs.shape:
            return None
        return np.clip(slopes, *self.loss.slopes)


@dataclass(frozen=True)
class Start:
    """Where an earlier solve ended."""

    coef: np.ndarray
    #: The dual point, which a piecewise-linear φ cannot recover from the coefficients.
    slopes: np.ndarray | None
    #: The inverse Hessian there, if one is at hand.
    precondition: Preconditioner | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Solution(Start):
    """A solver's last iterate. `converged` says whether gap ≤ tol·objective."""

    scores: np.ndarray
    objective: float
    gap: float
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Stopping:
    """When to stop. `report` hears of each iteration, and may return True to stop there."""

    tol: float
    max_iter: int
    report: Callable[[str], bool] = lambda _: False
    #: Stop on an estimate of the suboptimality, where the gap is much larger than the truth.
    rough: bool = False

    def reached(self, objective: float, gap: float) -> bool:
        """Whether the relative gap is within the tolerance."""
        return gap <= max(self.tol * objective, _NEGLIGIBLE)

    def ends(self, iteration: int, objective: float, gap: float) -> bool:
        """Report an iteration, and say whether it is the last."""
        interrupted = self.report(f"objective {objective:.6g}, gap {gap:.2g}")
        return interrupted or self.reached(objective, gap) or iteration >= self.max_iter


type Solver = Callable[[Problem, Stopping, Start | None], Solution]
