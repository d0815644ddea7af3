"""What boosted trees minimise, as a function of t = start + the sum of the trees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import log_softmax, softmax

from skcalib.data.task import COST_FLOOR, Task
from skcalib.decisions.smoothed_cost import smoothed_costs
from skcalib.theory.loss import Loss

type Derivatives = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# The temperature of the held-out choice, as a share of the scores' size.
_SOFTNESS = 0.1
# A floor on the Hessian where φ is flat, which keeps Newton's steps from overshooting.
_LEAST_CURVATURE = 0.1
# The logits' size goes on changing long after their order has settled, and they are rescaled
# afterwards. So the held-out log loss is taken at the best of these factors.
_LOGIT_SCALES = np.geomspace(0.5, 2.0, 7)


def check_boostable(loss: Loss) -> None:
    """Refuse a φ whose Newton steps are undefined."""
    if not loss.smooth:
        raise ValueError(
            f"Boosting cannot use phi={loss.name}: it has a kink, and no curvature to size "
            'leaves by. Use "logistic", "exponential", "squared_hinge" or "squared", or fit this '
            "phi with CostSensitiveLLWClassifier."
        )


def centred(values: np.ndarray) -> np.ndarray:
    """Each row less its mean."""
    return values - values.mean(axis=1, keepdims=True)


class Objective(Protocol):
    """A loss of the (n, width) values t."""

    def derivatives_on(self, rows: np.ndarray) -> Derivatives:
        """The map from t on these rows to the gradient and the diagonal of the Hessian."""

    def held_out_loss(self, values: np.ndarray, rows: np.ndarray) -> float:
        """What early stopping minimises: a sum over the rows, in which a mistake counts about 1."""


@dataclass(frozen=True)
class _Regression:
    """(n, width) targets, with (n, 1) or (n, width) weights."""

    targets: np.ndarray
    weights: np.ndarray

    def derivatives_on(self, rows: np.ndarray) -> Derivatives:
        # Column by column, as LightGBM keeps t.
        targets, weights = np.asfortranarray(self.targets[rows]), self.weights[rows]

        def derivatives(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            gradient, hessian = self._derivatives(values, targets)
            return weights * gradient, weights * hessian

        return derivatives

    def _derivatives(self, values: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        raise NotImplementedError


class LogLoss(_Regression):
    """For class probabilities softmax(t)."""

    def _derivatives(self, values: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        chances, k = softmax(values, axis=1), targets.shape[1]
        return chances - targets, k / (k - 1) * chances * (1 - chances)

    def held_out_loss(self, values: np.ndarray, rows: np.ndarray) -> float:
        truth = self.targets[rows] * self.weights[rows]
        return min(-np.vdot(log_softmax(s * values, axis=1), truth) for s in _LOGIT_SCALES)


class Poisson(_Regression):
    """For expected costs exp(t). It needs no counts: its minimiser is any target's mean."""

    def _derivatives(self, values: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        means, targets = np.exp(values), targets + COST_FLOOR
        # The true Hessian, the mean alone, lets a cost far above its estimate overshoot.
        return means - targets, (means + targets) / 2

    def held_out_loss(self, values: np.ndarray, rows: np.ndarray) -> float:
        return _smoothed_cost(-values, self.targets[rows] * self.weights[rows])


class PartlyMeasured(Poisson):
    """The same for a log, which does not show what other decisions would have cost."""

    def held_out_loss(self, values: np.ndarray, rows: np.ndarray) -> float:
        return float((self.weights[rows] * np.square(np.exp(values) - self.targets[rows])).sum())


def objective_of(task: Task) -> Objective:
    """The loss for a task's targets."""
    for_costs = Poisson if task.importances is None else PartlyMeasured
    return (for_costs if task.labels is None else LogLoss)(task.targets, task.entry_weights)


class SquaredError(_Regression):
    """For standardised targets of either sign."""

    def _derivatives(self, values: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        return values - targets, np.ones_like(values)

    def held_out_loss(self, values: np.ndarray, rows: np.ndarray) -> float:
        return float((self.weights[rows] * np.square(values - self.targets[rows])).sum())


@dataclass(frozen=True)
class Surrogate:
    """Σ costs·φ(t − mean(t)), for weighted (n, K) costs."""

    costs: np.ndarray
    loss: Loss

    def derivatives_on(self, rows: np.ndarray) -> Derivatives:
        costs, loss, k = np.asfortranarray(self.costs[rows]), self.loss, self.costs.shape[1]

        def derivatives(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scores = centred(values)
            curvature = costs * loss.curvature(scores)
            if np.isfinite(loss.minimiser):
                curvature += _LEAST_CURVATURE * costs
            hessian = curvature * (1 - 2 / k) + curvature.sum(axis=1, keepdims=True) / k**2
            return centred(costs * loss.derivative(scores)), hessian

        return derivatives

    def held_out_loss(self, values: np.ndarray, rows: np.ndarray) -> float:
        # The surrogate itself would stop far too soon: a few confident mistakes raise it long
        # before the decisions stop improving.
        return _smoothed_cost(values, self.costs[rows])


def _smoothed_cost(scores: np.ndarray, costs: np.ndarray) -> float:
    return float(smoothed_costs(centred(scores).T, costs.T, _SOFTNESS).sum())
