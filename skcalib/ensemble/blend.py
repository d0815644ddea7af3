"""Blending members' estimates of per-example costs."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from skcalib.data.task import Task
from skcalib.utils.parts import part

# The strength of the prior of equal weights: this many times the mean squared error.
_PRIOR = 30.0


@part("linear_pool")
@dataclass
class LinearPool:
    """A weighted sum of the members' costs."""

    weights: np.ndarray

    @classmethod
    def fit(cls, task: Task, estimates: np.ndarray) -> "LinearPool":
        """Non-negative ridge regression, for (members, rows, K) estimates of `task.scored`."""
        equal = np.full(len(estimates), 1 / len(estimates))
        if not task.held_out:
            return cls(equal)
        roots = np.sqrt(task.weights[task.scored])[:, None]
        design = (np.maximum(estimates, 0.0) * roots).reshape(len(estimates), -1).T
        costs = (task.costs[task.scored] * roots).ravel()
        ridge = np.sqrt(_PRIOR * np.mean(np.square(costs - design @ equal))) * np.eye(len(equal))
        return cls(nnls(np.vstack([design, ridge]), np.r_[costs, ridge @ equal])[0])

    def __call__(self, estimates: np.ndarray) -> np.ndarray:
        """The (n, K) costs."""
        return np.einsum("m,mnk->nk", self.weights, np.maximum(estimates, 0.0))
