"""A ceiling on the costs of prohibitive actions.

A price of 1e6 acts as a hard constraint, on which first-order solvers crawl. A far lower price
usually keeps the model from ever paying it, and then decides as well.
"""

from dataclasses import replace

import numpy as np

from skcalib.convex.alpha import usual_alpha
from skcalib.convex.held_out import Folds
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solve import is_exact, pose
from skcalib.convex.solvers import native
from skcalib.convex.subsample import subsample
from skcalib.data.training_set import TrainingSet
from skcalib.theory.table1 import SquaredHinge

#: The first level tried, in ordinary mistakes. Higher ones distort the scores of the other actions.
FIRST_LEVEL = 4.0
_STEP = 8.0
# A margin: the squared hinge scores a rejected action −1, and above half that it is not safe.
_SAFE_SCORE = -0.5
# The trials' size, which keeps them a small part of a large fit.
_ROWS, _LANDMARKS = 30_000, 600


def choose_ceiling(data: TrainingSet, settings: ConvexSettings) -> float:
    """The lowest cap at which a trial fit rejects every action whose cost was cut.

    The last level is past the number of rows: there, one such mistake costs more than the best
    constant action does on all of them, and a higher price could teach nothing more.
    """
    few = subsample(data, _ROWS, settings.seed + 5)
    distinct, groups = data.distinct, data.distinct.group[few.origin]
    inflation = few.weights / distinct.merge(data.weights)[groups]
    stopping = replace(settings.stopping, tol=1.0)
    plain = replace(
        settings, loss=SquaredHinge(), stopping=stopping, n_components=_LANDMARKS, program=None
    )

    def on_sample(costs: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(distinct.merge(costs)[:, groups] * inflation)

    level, is_merged = FIRST_LEVEL, is_exact(few, plain)
    problem, _ = pose(replace(few, costs=on_sample(data.capped_costs(level))), plain)
    problem = replace(problem, alpha=usual_alpha(few, problem.features.scale))
    folds = Folds.of(few, settings, is_merged)
    order = few.distinct.first if is_merged else np.arange(len(groups))
    while level < max(data.sample_size, data.weights.sum()):
        capped = data.capped_costs(level)
        costs, cut = (on_sample(part).take(order, axis=1) for part in (capped, data.costs - capped))
        trial = folds.trial(replace(problem, costs=costs), native.solve, stopping, ())
        if not any(cut[_nearly_taken(fit.scores, settings)].any() for fit in trial.fits):
            break
        level *= _STEP
    return level


def _nearly_taken(scores: np.ndarray, settings: ConvexSettings) -> np.ndarray:
    """The actions taken or nearly so. A linear model cannot hold its scores near −1."""
    taken = scores == scores.max(axis=0)
    return taken if settings.kernel is None else taken | (scores > _SAFE_SCORE)
