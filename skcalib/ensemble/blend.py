"""Blending members' estimates of per-example costs."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import softmax

from skcalib.data.task import Task
from skcalib.decisions.rearrangement import in_order_of
from skcalib.decisions.smoothed_cost import typical_size
from skcalib.utils.parts import part
from skcalib.utils.threads import serial_blas

# Added to costs before their logarithm is taken, so that noise near 0 does not dominate it.
_RESOLUTION = 0.03
# Far above rounding noise, so that tied costs keep their order through any later arithmetic.
_GAP = 1e-8
# The temperature of the smoothed choice, for scores of unit size.
_SOFTNESS = 0.15
# The strength of the prior of equal weights, in rows that have a cost.
_PRIOR_ROWS = 10.0
# A pseudo-count, so that one error cannot swing the weights.
_PSEUDO_MISTAKES = 0.5


@part("cost_pool")
@dataclass
class CostPool:
    """Costs from a linear blend, in the order that a blend of their logarithms gives the actions.

    Much of the error in an estimated cost is common to a row's actions and changes no decision, so
    the order is fitted for cheap decisions and the sizes for accuracy.
    """

    #: On each member's scores.
    ranking: np.ndarray
    #: On each member's costs.
    sizing: np.ndarray
    #: Each member's part in the two blends; they sum to 1.
    weights: np.ndarray

    @classmethod
    def fit(cls, task: Task, estimates: np.ndarray) -> "CostPool":
        """For (members, rows, K) estimates of `task.scored`."""
        equal = np.full(len(estimates), 1 / len(estimates))
        if not task.held_out:
            return cls(equal, equal, equal)
        costs, weights = task.costs[task.scored], task.weights[task.scored]
        scores, weighted = _scores(estimates).transpose(0, 2, 1), costs.T * weights
        sizes = np.array([typical_size(each, weighted) or 1.0 for each in scores])
        ranking = blend_weights(scores / sizes[:, None, None], weighted)
        roots = np.sqrt(weights)[:, None]
        design = (np.maximum(estimates, 0.0) * roots).reshape(len(estimates), -1).T
        sizing = nnls(design, (costs * roots).ravel())[0]
        shares = ranking + (sizing / sizing.sum() if sizing.any() else ranking)
        return cls(ranking / sizes, sizing, shares / 2)

    def __call__(self, estimates: np.ndarray) -> np.ndarray:
        """The (n, K) costs."""
        costs = np.tensordot(self.sizing, np.maximum(estimates, 0.0), 1)
        scores = np.tensordot(self.ranking, _scores(estimates), 1)
        return self.ordered(scores, np.maximum(costs, _GAP))

    def ordered(self, scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """The costs, made to rise as the scores fall."""
        return in_order_of(scores, costs, gap=_GAP)


def blend_weights(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Convex weights of least smoothed cost, for (M, K, n) scores of unit size and (K, n) costs.

    They are pulled towards equal weights, the more so the fewer rows carry the cost.
    """
    equal = np.full(len(scores), 1 / len(scores))

    def choice(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = softmax(np.tensordot(weights / _SOFTNESS, scores, 1), axis=0)
        return chances, (chances * costs).sum(axis=0)

    unseen = _PSEUDO_MISTAKES * np.square(costs).sum() / (costs.sum() or 1.0) + 1e-12
    paid = choice(equal)[1]
    pull = _PRIOR_ROWS * np.square(paid).sum() / (paid.sum() + 1e-12) ** 2

    def objective(logits: np.ndarray) -> tuple[float, np.ndarray]:
        weights = softmax(logits)
        chances, paid = choice(weights)
        total = paid.sum() + unseen
        gradient = np.tensordot(scores, chances * (costs - paid), 2) / (_SOFTNESS * total)
        gradient += 2 * pull * (weights - equal)
        value = np.log(total) + pull * np.square(weights - equal).sum()
        return value, weights * (gradient - weights @ gradient)

    with serial_blas():
        found = minimize(objective, 0 * equal, jac=True, method="L-BFGS-B", options={"maxiter": 25})
    return softmax(found.x)


def _scores(estimates: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(estimates, 0.0) + _RESOLUTION)
    return logs.mean(axis=2, keepdims=True) - logs
