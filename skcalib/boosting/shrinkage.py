"""Trusting a model of a log only as far as held-out rows bear it out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from skcalib.data.task import Task
from skcalib.utils.parts import part


@part("shrinkage")
@dataclass
class Shrinkage:
    """Each action's mean, plus a share of each part of an estimate's distance from it.

    The parts are what the tried actions share, how they differ, and the costs that are known. With
    no trust in the differences, every row gets the same one of the tried actions.
    """

    means: np.ndarray
    #: (3, K) masks of the actions that each part speaks of. One of constant cost is in none.
    members: np.ndarray
    trust: np.ndarray

    @classmethod
    def fit(cls, task: Task, estimates: np.ndarray, is_known: np.ndarray) -> Self:
        """For (rows, K) estimates of `task.scored`."""
        assert task.importances is not None
        counts = task.importances * task.weights[:, None]
        totals, n_measured = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
        means = (counts * task.costs).sum(axis=0) / np.where(totals > 0, totals, 1.0)
        varies = (np.abs(task.costs - means) * (counts > 0) > 1e-6).any(axis=0)
        if (tried := ~is_known & (totals > 0)).any():
            # One pseudo-row at the mean of all, so that no action is the best by one lucky draw.
            overall = np.average(means, weights=tried * n_measured)
            means += tried * (overall - means) / (n_measured + 1)
        found = cls(means, np.array([tried, tried, is_known & varies]), np.zeros(3))
        if not task.held_out:
            return found
        # Within each fold, since a fold's level falls as the costs that it holds out rise.
        folds = np.split(estimates, np.cumsum([len(rows) for rows in task.held_out])[:-1])
        parts = found._parts(np.vstack([fold - fold.mean(axis=0) for fold in folds]))
        residuals, weights = task.costs[task.scored] - means, counts[task.scored]
        for at, pattern in enumerate(parts):
            agreement = (weights * pattern * residuals).sum(axis=1)
            size, noise = np.vdot(weights * pattern, pattern), len(agreement) * agreement.var()
            # The posterior chance that its slope is 1 and not 0, from even odds and a normal
            # estimate with a sandwich error. The estimate itself is too noisy to multiply by.
            found.trust[at] = expit((agreement.sum() - size / 2) * size / (noise or 1e-30))
            residuals = residuals - found.trust[at] * pattern
        return found

    def __call__(self, estimates: np.ndarray) -> np.ndarray:
        """The (n, K) costs."""
        return self.means + sum(
            map(np.multiply, self.trust, self._parts(estimates - self.means), strict=True)
        )

    def _parts(self, distances: np.ndarray) -> list[np.ndarray]:
        tried = self.members[0]
        shared = (distances * tried).sum(axis=1, keepdims=True) / max(tried.sum(), 1)
        parts = shared, distances - shared, distances
        return list(map(np.multiply, parts, self.members, strict=True))
