"""Choosing the number of boosting rounds on held-out rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skcalib.boosting.growth import boost
from skcalib.boosting.objectives import Objective
from skcalib.boosting.settings import TreeSettings
from skcalib.boosting.trees import Trees
from skcalib.data.task import Task

# More rounds must lower the held-out loss by this share of itself, and by this part of a mistake.
# On easy data the loss goes on shrinking by a steady share long after the last mistake is gone.
_RELATIVE_GAIN, _ABSOLUTE_GAIN = 0.005, 1.0
# A category of fewer rows is rare. When such categories hold this share of a column, a few rounds
# on one fold decide whether to trust them.
_RARE_BELOW, _RARE_SHARE, _TRIAL_ROUNDS = 25, 0.1, 10


class Grown(NamedTuple):
    """Trees cut to their best round, with each model's (n, width) values on all rows."""

    trees: Trees
    values: list[np.ndarray]
    held_out_loss: float


def out_of_fold(task: Task, values: list[np.ndarray]) -> np.ndarray:
    """The values of `task.scored`, each from the model that left it out."""
    return np.vstack([each[rows] for each, rows in zip(values, task.left_out, strict=True)])


def grow(
    task: Task,
    settings: TreeSettings,
    objective: Objective,
    starts: list[np.ndarray],
    fewest: int = 1,
) -> Grown:
    """Keep at least `fewest` rounds, and stop some rounds after the last gain."""
    if task.held_out and _has_rare_categories(task):
        trial = replace(task, held_out=task.held_out[:1], report=lambda _: False)

        def trial_loss(candidate: TreeSettings) -> float:
            briefly = replace(candidate, n_estimators=_TRIAL_ROUNDS)
            return _grow(trial, briefly, objective, [starts[0]] * 2, _TRIAL_ROUNDS).held_out_loss

        settings = min(settings, replace(settings, trusts_rare_categories=True), key=trial_loss)
    return _grow(task, settings, objective, starts, fewest)


def _has_rare_categories(task: Task) -> bool:
    for column in task.categorical:
        counts = np.unique(task.inputs.table[:, column], return_counts=True)[1]
        if counts[counts < _RARE_BELOW].sum() > _RARE_SHARE * task.n_rows:
            return True
    return False


def _grow(
    task: Task, settings: TreeSettings, objective: Objective, starts: list[np.ndarray], fewest: int
) -> Grown:
    scored, lowest, best_rounds, best_values = task.scored, np.inf, 0, starts
    best_sizes: list[int] = []

    def should_stop(rounds: int, values: list[np.ndarray], sizes: list[int]) -> bool:
        nonlocal lowest, best_rounds, best_values, best_sizes
        if not len(scored) or rounds < fewest:
            best_rounds, best_values, best_sizes = rounds, values, sizes
            return rounds >= fewest and task.report(f"round {rounds}")
        loss = objective.held_out_loss(out_of_fold(task, values), scored)
        if loss + max(_RELATIVE_GAIN * loss, _ABSOLUTE_GAIN) < lowest:
            lowest, best_rounds, best_values, best_sizes = loss, rounds, values, sizes
        is_asked = task.report(f"round {rounds}: held-out loss {loss / len(scored):.4g}")
        return is_asked or rounds >= best_rounds + settings.n_iter_no_change

    boosters = boost(task, settings, objective, starts, should_stop)
    return Grown(Trees.cut(boosters, best_sizes, best_rounds), best_values, lowest)
