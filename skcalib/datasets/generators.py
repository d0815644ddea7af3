"""Lee, Lin and Wahba's problem, and Gaussian mixtures."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.utils import Bunch, check_random_state, check_scalar

from skcalib.costs.spec import CostSpec
from skcalib.costs.table import shift


def make_lee_lin_wahba(
    n_samples: int = 2000, *, cost_matrix: Any = None, random_state: Any = None
) -> Bunch:
    """Three classes on x uniform in [0, 1], where no class has a majority in the middle.

    p₀ = 0.97·exp(−3x), p₂ = exp(−2.5(x − 1.2)²) and p₁ is the rest. The Bayes error is 0.394.

    Parameters
    ----------
    n_samples : int, default=2000
        Number of rows.
    cost_matrix : array-like of shape (3, 3), optional
        The costs; 0-1 cost by default.
    random_state : int, RandomState or None
        Seeds the rows.

    Returns
    -------
    Bunch
        `X`; labels `y`; `cost_matrix`; `costs`, the (n, K) table; `max_cost`; `probabilities` of
        the classes; `conditional_costs`, the expected cost above each realised row's minimum; and
        `conditional_costs_of`, the same as a function of any X.
    """
    rng = check_random_state(random_state)
    X = rng.uniform(size=(check_scalar(n_samples, "n_samples", Integral, min_val=1), 1))
    return _sample(X, _llw_probabilities, _matrix(cost_matrix, 3), False, rng)


def make_gaussian_mixture(
    n_samples: int = 2000,
    *,
    n_classes: int = 3,
    n_features: int = 2,
    separation: float = 1.5,
    priors: Any = None,
    cost_matrix: Any = None,
    per_example: bool = False,
    problem_seed: int = 0,
    random_state: Any = None,
) -> Bunch:
    """One unit Gaussian for each class, with a cost matrix or per-example costs.

    Parameters
    ----------
    n_samples : int, default=2000
        Number of rows.
    n_classes, n_features : int, default=3 and 2
        Numbers of classes and columns.
    separation : float, default=1.5
        Typical distance of a class's mean from the origin.
    priors : array-like of shape (n_classes,), optional
        Class frequencies; equal by default.
    cost_matrix : array-like of shape (n_classes, n_classes), optional
        The costs. By default, mistakes cost between 1 and 10, at random.
    per_example : bool, default=False
        Multiply each row's costs by a stake in (0, 1) that rises with the first feature, and each
        cost by noise of mean 1 between 0.5 and 1.5. `cost_matrix` is then None in the result.
    problem_seed : int, default=0
        Seeds the means and the default costs, so that samples can share one distribution.
    random_state : int, RandomState or None
        Seeds the rows.

    Returns
    -------
    Bunch
        As for `make_lee_lin_wahba`.
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(n_classes, "n_classes", Integral, min_val=2)
    check_scalar(n_features, "n_features", Integral, min_val=1)
    problem, rng = np.random.RandomState(problem_seed), check_random_state(random_state)
    means = problem.randn(n_classes, n_features)
    means -= means.mean(axis=0)
    means *= separation / np.sqrt(np.square(means).sum(axis=1).mean())
    if cost_matrix is None:
        cost_matrix = (10 ** problem.rand(n_classes, n_classes)).round(1) * (1 - np.eye(n_classes))
    priors = np.ones(n_classes) if priors is None else np.asarray(priors, dtype=float)
    if priors.shape != (n_classes,) or not (priors > 0).all():
        raise ValueError(f"priors must be {n_classes} positive numbers, got {priors}.")
    components = rng.choice(n_classes, n_samples, p=priors / priors.sum())
    X = means[components] + rng.randn(n_samples, n_features)
    probabilities = partial(_mixture_probabilities, means=means, priors=priors)
    return _sample(X, probabilities, _matrix(cost_matrix, n_classes), per_example, rng)


def _matrix(cost_matrix: Any, n_classes: int) -> np.ndarray:
    matrix = CostSpec.resolve(cost_matrix, np.arange(n_classes)).matrix
    assert matrix is not None
    return matrix


def _llw_probabilities(X: np.ndarray) -> np.ndarray:
    first, last = 0.97 * np.exp(-3 * X[:, 0]), np.exp(-2.5 * (X[:, 0] - 1.2) ** 2)
    return np.column_stack([first, 1 - first - last, last])


def _mixture_probabilities(X: np.ndarray, means: np.ndarray, priors: np.ndarray) -> np.ndarray:
    return softmax(X @ means.T - np.square(means).sum(axis=1) / 2 + np.log(priors), axis=1)


def _conditional_costs(
    X: Any, probabilities: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray, per_example: bool
) -> np.ndarray:
    X = np.asarray(X, dtype=float)
    return probabilities(X) @ shift(matrix) * (expit(X[:, :1]) if per_example else 1.0)


def _sample(
    X: np.ndarray,
    probabilities: Callable[[np.ndarray], np.ndarray],
    matrix: np.ndarray,
    per_example: bool,
    rng: np.random.RandomState,
) -> Bunch:
    chances = probabilities(X)
    y = (rng.rand(len(X), 1) > chances[:, :-1].cumsum(axis=1)).sum(axis=1)
    truth = partial(
        _conditional_costs, probabilities=probabilities, matrix=matrix, per_example=per_example
    )
    costs, max_cost = matrix[y], float(matrix.max())
    if per_example:
        # Shifted first, so that noise never changes which entry is the row's minimum.
        costs = shift(costs) * expit(X[:, :1]) * rng.uniform(0.5, 1.5, costs.shape)
        max_cost = 1.5 * float(shift(matrix).max())
    return Bunch(
        X=X,
        y=y,
        cost_matrix=None if per_example else matrix,
        costs=costs,
        max_cost=max_cost,
        probabilities=chances,
        conditional_costs=truth(X),
        conditional_costs_of=truth,
    )
