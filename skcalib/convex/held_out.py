"""Judging candidate fits by what they cost on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solvers.problem import Problem, Solution, Solver, Start, Stopping
from skcalib.data.splitting import tuning_folds
from skcalib.data.training_set import TrainingSet
from skcalib.decisions.smoothed_cost import smoothed_costs
from skcalib.theory.loss import Loss

_N_FOLDS = 4
# Below this many rows, one held-out fold is too few to tell candidates apart. The limit is
# lower for kernel="auto", whose search has already spent the time that a second fold would take.
_TWO_FOLDS_BELOW, _TWO_FOLDS_BELOW_IF_AUTO = 2_500, 1_500
# Below this `effective_share`, a few rows hold most of the cost, so every fold is used.
_ALL_FOLDS_BELOW = 0.01
# The softmax temperature, relative to the size of the scores.
_SOFTNESS = 0.3
# The surrogate is steadier than the cost, but is not the goal: it only settles close calls.
_SURROGATE_SHARE = 0.3
# Held-out cost settles long before the duality gap does.
_ROUGH_TOL, _ROUGH_ITERATIONS = 1e-3, 40


def row_losses(scores: np.ndarray, costs: np.ndarray, loss: Loss, softness: float) -> np.ndarray:
    """Each row's smoothed cost and surrogate, as (2, n)."""
    surrogate = np.minimum((costs * loss.value(scores)).sum(axis=0), 1e100)
    return np.array([smoothed_costs(scores, costs, softness), surrogate])


def lead(
    losses: np.ndarray, rival: np.ndarray, margin: float = 1.0, close: float = np.inf
) -> float:
    """By how many paired standard errors `losses` are below `margin` times the rival's.

    The surrogate's lead counts for at most `close` standard errors.
    """
    differences = margin * rival - losses
    # The floor keeps rounding noise between two equal fits from looking like evidence.
    errors = np.linalg.norm(differences, axis=1) + 1e-8 * losses.sum(axis=1) + 1e-300
    cost, surrogate = differences.sum(axis=1) / errors
    return float(cost + np.clip(_SURROGATE_SHARE * surrogate, -close, close))


class Trial(NamedTuple):
    """`row_losses` of each distinct row when held out, and each fold's fit."""

    losses: np.ndarray
    fits: list[Solution]


@dataclass(frozen=True)
class Folds:
    """Held-out rows for fits that share their features, and so their factorisations."""

    #: Each of the problem's rows' group of duplicates, which stay on one side.
    group: np.ndarray
    held_out: list[np.ndarray]

    @classmethod
    def of(cls, data: TrainingSet, settings: ConvexSettings, is_merged: bool) -> Folds:
        """For a problem on the data's rows or, if `is_merged`, on its distinct rows."""
        distinct = data.distinct
        group = np.arange(len(distinct)) if is_merged else distinct.group
        folds = tuning_folds(distinct.hashes, _N_FOLDS, settings.seed)[group]
        few = _TWO_FOLDS_BELOW_IF_AUTO if settings.is_auto else _TWO_FOLDS_BELOW
        n_folds = 1 + (len(distinct) < few)
        if data.effective_share < _ALL_FOLDS_BELOW:
            n_folds = _N_FOLDS
        return cls(group, [rows for fold in range(n_folds) if (rows := folds == fold).any()])

    def leave_something_to_fit(self, problem: Problem) -> bool:
        """Whether every fold has training rows with something at stake."""
        at_stake = problem.costs.any(axis=0)
        return all((at_stake & ~rows).any() for rows in self.held_out)

    def trial(
        self, problem: Problem, solver: Solver, stopping: Stopping, starts: Sequence[Start]
    ) -> Trial:
        """Solve roughly, with the held-out costs set to 0 (which keeps alpha·n the same)."""
        rough = Stopping(_ROUGH_TOL, _ROUGH_ITERATIONS, stopping.report, rough=True)
        losses, fits = np.zeros((2, self.group.max() + 1)), []
        for fold, rows in enumerate(self.held_out):
            training = replace(problem, costs=problem.costs * ~rows)
            fits.append(solver(training, rough, starts[fold] if starts else None))
            by_row = row_losses(
                fits[-1].scores[:, rows], problem.costs[:, rows], problem.loss, _SOFTNESS
            )
            losses += [np.bincount(self.group[rows], values, losses.shape[1]) for values in by_row]
        return Trial(losses, fits)
