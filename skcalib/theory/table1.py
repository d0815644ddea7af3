"""The six losses of Table 1 in Ávila Pires, Ghavamzadeh and Szepesvári (2013).

cvxpy is imported where it is used, to keep `import skcalib` light.
"""

from typing import Any

import numpy as np
from scipy.special import xlog1py, xlogy

from skcalib.theory.loss import Loss


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, 1.0)


class Hinge(Loss):
    """max(0, 1 + s)."""

    name = "hinge"
    smooth = False
    slopes: tuple[float, float] = (0.0, 1.0)
    minimiser = -1.0

    def value(self, s: np.ndarray) -> np.ndarray:
        margins = 1.0 + s
        return np.maximum(margins, self.slopes[0] * margins)

    def derivative(self, s: np.ndarray) -> np.ndarray:
        return np.where(s > -1.0, self.slopes[1], self.slopes[0])

    def curvature(self, s: np.ndarray) -> np.ndarray:
        return np.zeros_like(s)

    def expression(self, s: Any) -> Any:
        import cvxpy

        return cvxpy.pos(1 + s)

    def delta(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return b - a

    def optimal_scores(self, rho: np.ndarray) -> np.ndarray:
        n_actions = rho.shape[1]
        return n_actions * (np.arange(n_actions) == rho.argmin(axis=1)[:, None]) - 1.0

    def least_risk(self, rho: np.ndarray) -> np.ndarray:
        return rho.shape[1] * rho.min(axis=1)


class Absolute(Hinge):
    """|1 + s|."""

    name = "absolute"
    slopes = (-1.0, 1.0)

    def expression(self, s: Any) -> Any:
        import cvxpy

        return cvxpy.abs(1 + s)


class Squared(Loss):
    """(1 + s)²."""

    name = "squared"
    minimiser = -1.0

    def value(self, s: np.ndarray) -> np.ndarray:
        return np.square(1.0 + s)

    def derivative(self, s: np.ndarray) -> np.ndarray:
        return 2.0 * (1.0 + s)

    def curvature(self, s: np.ndarray) -> np.ndarray:
        return np.full_like(s, 2.0)

    def expression(self, s: Any) -> Any:
        import cvxpy

        return cvxpy.square(1 + s)

    def delta(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (b - a) * _ratio(b - a, a + b)

    def optimal_scores(self, rho: np.ndarray) -> np.ndarray:
        ratio = rho.min(axis=1, keepdims=True) / rho
        return rho.shape[1] * ratio / ratio.sum(axis=1, keepdims=True) - 1.0

    def least_risk(self, rho: np.ndarray) -> np.ndarray:
        least = rho.min(axis=1)
        return _ratio(rho.shape[1] ** 2 * least, _ratio(least[:, None], rho).sum(axis=1))


class SquaredHinge(Squared):
    """max(0, 1 + s)²."""

    name = "squared_hinge"

    def value(self, s: np.ndarray) -> np.ndarray:
        return np.square(np.maximum(1.0 + s, 0.0))

    def derivative(self, s: np.ndarray) -> np.ndarray:
        slopes = np.maximum(s, -1.0)  # In place from here: line searches spend their time on it.
        slopes += 1.0
        slopes *= 2.0
        return slopes

    def curvature(self, s: np.ndarray) -> np.ndarray:
        return 2.0 * (s > -1.0)

    def expression(self, s: Any) -> Any:
        import cvxpy

        return cvxpy.square(cvxpy.pos(1 + s))


class Exponential(Loss):
    """exp(s)."""

    name = "exponential"

    def value(self, s: np.ndarray) -> np.ndarray:
        # A free action can score very high, and its 0 · exp(s) must stay 0.
        return np.exp(np.minimum(s, 300.0))

    derivative = curvature = value

    def expression(self, s: Any) -> Any:
        import cvxpy

        return cvxpy.exp(s)

    def delta(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.square(_ratio(b - a, np.sqrt(b) + np.sqrt(a)))

    def optimal_scores(self, rho: np.ndarray) -> np.ndarray:
        logs = np.log(rho)
        return logs.mean(axis=1, keepdims=True) - logs

    def least_risk(self, rho: np.ndarray) -> np.ndarray:
        return rho.shape[1] * np.exp(xlogy(1.0, rho).mean(axis=1))


class Logistic(Loss):
    """ln(1 + exp(s))."""

    name = "logistic"

    # np.logaddexp and scipy's expit and xlogy are not vectorised, and take several times as long.
    def value(self, s: np.ndarray) -> np.ndarray:
        return np.maximum(s, 0.0) + np.log1p(np.exp(-np.abs(s)))

    def derivative(self, s: np.ndarray) -> np.ndarray:
        return 1.0 / (1.0 + np.exp(np.minimum(-s, 700.0)))

    def curvature(self, s: np.ndarray) -> np.ndarray:
        tail = np.exp(-np.abs(s))
        return tail / np.square(1.0 + tail)

    def expression(self, s: Any) -> Any:
        import cvxpy

        return cvxpy.logistic(s)

    def delta(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        lead = _ratio(b - a, a + b)
        # The closed form cancels for close costs; the first term of its series is a lower bound.
        series = (b - a) * lead / 2
        return np.where(lead < 1e-5, series, xlog1py(b, lead) + xlogy(a, _ratio(2 * a, a + b)))

    def _balance(self, rho: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores' sum is concave and rising in the best one, so Newton never overshoots."""
        ratio = np.maximum(rho.min(axis=0) / rho, 1e-300)
        logs, shortfall, is_best = np.log(ratio), 1.0 - ratio, ratio == 1
        top = np.zeros(rho.shape[1])
        for _ in range(50):
            odds = np.exp(-np.minimum(top, 600.0))
            shifted = shortfall + odds
            scores = np.where(is_best, top, logs - np.log(shifted))
            step = scores.sum(axis=0) / (odds / shifted).sum(axis=0)
            if (np.abs(step) <= 1e-10 * (1 + top)).all():
                break
            top -= step
        return scores, ratio / (1.0 + odds)

    def conjugate(self, slope: np.ndarray) -> np.ndarray:
        inside = np.clip(slope, 1e-300, 1 - 2.0**-53)
        return slope * np.log(inside) + (1.0 - slope) * np.log1p(-inside)


TABLE_1: dict[str, Loss] = {
    loss.name: loss
    for loss in (Hinge(), Absolute(), Squared(), SquaredHinge(), Exponential(), Logistic())
}
