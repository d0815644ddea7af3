"""Blend weights and the overall scale of the scores, from out-of-fold scores."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import softmax

from skcalib.theory.loss import Loss
from skcalib.utils.threads import serial_blas

_SOFTNESS = 0.15
_PRIOR_ROWS = 10.0
_UNSEEN_MISTAKES = 0.5


def blend_weights(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Convex weights of least smoothed cost, for (M, K, n) scores of unit size and (K, n) costs.

    They are pulled towards equal weights, the more so the fewer rows carry the cost.
    """
    equal = np.full(len(scores), 1 / len(scores))

    def choice(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = softmax(np.tensordot(weights / _SOFTNESS, scores, 1), axis=0)
        return chances, (chances * costs).sum(axis=0)

    # Mistakes that the rows happened not to show: a blend cannot win by dodging a single one.
    unseen = _UNSEEN_MISTAKES * np.square(costs).sum() / (costs.sum() or 1.0) + 1e-12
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


def best_scale(scores: np.ndarray, costs: np.ndarray, loss: Loss) -> float:
    """The factor on (K, n) scores that minimises the surrogate. It changes no decision."""

    def risk(log_scale: float) -> float:
        return float(np.log1p((costs * loss.value(np.exp(log_scale) * scores)).sum()))

    return float(np.exp(minimize_scalar(risk, bounds=(-5.0, 3.0), method="bounded").x))
