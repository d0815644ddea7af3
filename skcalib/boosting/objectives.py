"""What boosted trees minimise: the surrogate or, for a start, the log loss of classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import softmax

from skcalib.theory.loss import Loss
from skcalib.theory.table1 import Exponential

Derivatives = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

#: Under predicted costs, whose mean is 1, so that the scores optimal for them are finite.
COST_FLOOR = 1e-3


def check_boostable(loss: Loss) -> None:
    """Refuse a φ whose Newton steps are undefined."""
    if not loss.smooth:
        raise ValueError(
            f"Boosting cannot use phi={loss.name}: it has a kink, and no curvature to size "
            'leaves by. Use "logistic", "exponential", "squared_hinge" or "squared", or fit this '
            "phi with CostSensitiveLLWClassifier."
        )


class Objective(Protocol):
    """A function of f, the (n, width) sums of trees."""

    @property
    def width(self) -> int: ...

    def derivatives_on(self, rows: np.ndarray) -> Derivatives:
        """The map from f on these rows to the gradient and the diagonal of the Hessian."""

    def scores(self, sums: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The (n, K) sum-zero scores of these rows."""


def centred(sums: np.ndarray) -> np.ndarray:
    """f − mean(f)."""
    return sums - sums.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class Surrogate:
    """Σ costs·φ(t) over t = start + f − mean(f). `costs` and `start` are (n, K)."""

    costs: np.ndarray
    loss: Loss
    start: np.ndarray

    @property
    def width(self) -> int:
        return self.costs.shape[1]

    def derivatives_on(self, rows: np.ndarray) -> Derivatives:
        # Column by column, as LightGBM keeps f.
        costs, start = np.asfortranarray(self.costs[rows]), np.asfortranarray(self.start[rows])
        loss, k = self.loss, self.width

        def derivatives(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scores = start + centred(sums)
            curvature = costs * loss.curvature(scores)
            if np.isfinite(loss.minimiser):
                # Where φ is flat, a leaf would see no cost in crossing back over the margin.
                curvature += 0.1 * costs
            hessian = curvature * (1 - 2 / k) + curvature.sum(axis=1, keepdims=True) / k**2
            return centred(costs * loss.derivative(scores)), hessian

        return derivatives

    def scores(self, sums: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.start[rows] + centred(sums)


def expected_costs(logits: np.ndarray, class_costs: np.ndarray) -> np.ndarray:
    """Positive (n, K) costs under the softmax of the logits."""
    return softmax(logits, axis=1) @ class_costs + COST_FLOOR


@dataclass(frozen=True)
class LogLoss:
    """The weighted log loss of softmax(log_prior + f); row j of `class_costs` is class j's."""

    labels: np.ndarray
    weights: np.ndarray
    class_costs: np.ndarray
    log_prior: np.ndarray

    @property
    def width(self) -> int:
        return len(self.class_costs)

    def derivatives_on(self, rows: np.ndarray) -> Derivatives:
        weights, k = self.weights[rows, None], self.width
        truth = np.asfortranarray(self.labels[rows, None] == np.arange(k))

        def derivatives(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            chances = softmax(sums + self.log_prior, axis=1)
            return weights * (chances - truth), k / (k - 1) * weights * chances * (1 - chances)

        return derivatives

    def scores(self, sums: np.ndarray, rows: np.ndarray) -> np.ndarray:
        costs = expected_costs(sums + self.log_prior, self.class_costs)
        return Exponential().optimal_scores(costs)
