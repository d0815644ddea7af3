"""Searching a multiclass surrogate for a distribution on which it decides wrongly."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.utils import check_random_state, check_scalar

from skcalib.costs.table import shift
from skcalib.inputs.tables import read_matrix
from skcalib.theory.phi import Phi
from skcalib.theory.table1 import TABLE_1

type Surrogate = Callable[[int, np.ndarray], float]
_TIE = 1e-8
_MAX_ACTIONS = 8


@dataclass(frozen=True)
class CalibrationCheck:
    """The result of `check_calibration`.

    Attributes
    ----------
    calibrated : bool
        True when the search found no counterexample. That is evidence, not proof.
    distribution : ndarray or None
        Class probabilities on which the surrogate fails.
    scores : ndarray or None
        Scores that minimise the surrogate there.
    wrong_action, best_action : int or None
        An action with the top score (perhaps in a tie), and the cheaper one.
    n_searched : int
        How many distributions were tried.
    """

    calibrated: bool
    n_searched: int
    distribution: np.ndarray | None = None
    scores: np.ndarray | None = None
    wrong_action: int | None = None
    best_action: int | None = None

    def __bool__(self) -> bool:
        return self.calibrated

    def __str__(self) -> str:
        if self.distribution is None or self.scores is None:
            return f"No counterexample among {self.n_searched} distributions (not a proof)."
        return (
            f"Not calibrated: at class probabilities {self.distribution.round(3)}, the scores "
            f"{self.scores.round(3) + 0.0} are optimal and put action {self.wrong_action} on top, "
            f"but action {self.best_action} costs less."
        )


def check_calibration(
    loss: str | Phi | Surrogate,
    n_classes: int = 3,
    *,
    cost_matrix: Any = None,
    sum_to_zero: bool = True,
    n_distributions: int = 60,
    random_state: Any = 0,
) -> CalibrationCheck:
    """Search for class probabilities on which a surrogate's minimiser decides wrongly.

    A tie between the best action and a worse one counts as wrong.

    Parameters
    ----------
    loss : str, Phi or callable
        A φ, for the Lee-Lin-Wahba surrogate, or any ``loss(true_class, scores) -> float``.
    n_classes : int, default=3
        Number of classes under 0-1 cost, at most 8.
    cost_matrix : array-like, optional
        Costs in place of 0-1 cost; it sets the number of classes.
    sum_to_zero : bool, default=True
        Whether scores are constrained to sum to zero. Pass False for a loss such as
        one-versus-rest, which is neither constrained nor invariant to a common shift.
    n_distributions : int, default=60
        How many random distributions to try.
    random_state : int, RandomState or None, default=0
        Seeds the search.

    Returns
    -------
    CalibrationCheck
        Truthy when nothing was found; otherwise it holds the counterexample.
    """
    check_scalar(n_classes, "n_classes", Integral, min_val=2, max_val=_MAX_ACTIONS)
    matrix = shift(
        read_matrix(1 - np.eye(n_classes) if cost_matrix is None else cost_matrix).values
    )
    n_outcomes, n_actions = matrix.shape
    check_scalar(n_actions, "the number of actions", Integral, min_val=2, max_val=_MAX_ACTIONS)
    rng = check_random_state(random_state)
    losses = _losses_by_outcome(loss, matrix, sum_to_zero)
    cloud = _starting_points(n_actions, rng)
    cloud_losses = np.array([losses(scores) for scores in cloud])
    for tried in range(1, n_distributions + 1):
        chances = rng.dirichlet(np.full(n_outcomes, rng.choice([1.0, 4.0, 16.0])))
        costs = chances @ matrix
        # A near tie in cost is a near tie in the surrogate, which rounding could not tell apart.
        worse = np.flatnonzero(costs - costs.min() > 0.02 * costs.max())
        if worse.size == 0:
            continue
        wrong = int(worse[costs[worse].argmin()])
        scores = _optimal_with_on_top(wrong, losses, chances, cloud, cloud_losses @ chances)
        if scores is not None:
            scores = scores - sum_to_zero * scores.mean()
            return CalibrationCheck(False, tried, chances, scores, wrong, int(costs.argmin()))
    return CalibrationCheck(True, n_distributions)


def _losses_by_outcome(
    loss: Any, matrix: np.ndarray, sum_to_zero: bool
) -> Callable[[np.ndarray], np.ndarray]:
    if isinstance(loss, str):
        if loss not in TABLE_1:
            raise ValueError(f"loss must be one of {list(TABLE_1)}, a Phi or a callable.")
        loss = TABLE_1[loss]

    def losses(scores: np.ndarray) -> np.ndarray:
        scores = scores - sum_to_zero * scores.mean()
        if isinstance(loss, Phi):
            return matrix @ loss.value(scores)
        return np.array([loss(outcome, scores) for outcome in range(len(matrix))], dtype=float)

    return losses


def _starting_points(n_actions: int, rng: np.random.RandomState) -> np.ndarray:
    """Piecewise-linear losses are least on small lattices, and smooth ones anywhere."""
    corners = np.array(list(product([0.0, 1.0], repeat=n_actions)))
    lattice = rng.randint(-2, 3, size=(1500, n_actions))
    return np.vstack([corners, n_actions * corners, lattice, 2 * rng.randn(500, n_actions)])


def _optimal_with_on_top(
    action: int,
    losses: Callable[[np.ndarray], np.ndarray],
    chances: np.ndarray,
    cloud: np.ndarray,
    cloud_risks: np.ndarray,
) -> np.ndarray | None:
    """Optimal scores in which `action` is on top, if there are any."""

    def capped(scores: np.ndarray) -> np.ndarray:
        return np.minimum(scores, scores[action])

    def descend(start: np.ndarray, allowed: Callable[[np.ndarray], np.ndarray]) -> Any:
        # Nelder-Mead stalls on kinks; restarts from smaller simplices move it on.
        for size in (1.0, -0.1, 0.01):
            simplex = start + size * np.eye(len(start) + 1, len(start), k=-1)
            options = {"initial_simplex": simplex, "xatol": 1e-6, "fatol": 1e-11}
            found = minimize(
                lambda scores: chances @ losses(allowed(scores)),
                start,
                method="Nelder-Mead",
                options=options,
            )
            start = allowed(found.x)
        return start, found.fun

    on_top = cloud[:, action] == cloud.max(axis=1)
    scores, risk = descend(cloud[on_top][cloud_risks[on_top].argmin()], capped)
    beaten_below = risk - _TIE * abs(risk) - 1e-14
    if cloud_risks.min() < beaten_below:
        return None
    starts = (scores, cloud[cloud_risks.argmin()])
    return None if any(descend(s, np.asarray)[1] < beaten_below for s in starts) else scores
