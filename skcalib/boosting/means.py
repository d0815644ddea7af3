"""Boosted estimates of class probabilities, of expected costs, and of each row's least cost."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from skcalib.boosting.objectives import Objective, SquaredError, objective_of
from skcalib.boosting.settings import TreeSettings
from skcalib.boosting.stopping import grow
from skcalib.boosting.trees import Trees
from skcalib.data.task import COST_FLOOR, Inputs, Task
from skcalib.decisions.pricing import softmax
from skcalib.utils.parts import part

type Link = Literal["softmax", "exp", "linear"]


@part("boosted_means")
@dataclass
class BoostedMeans:
    """link(start + trees)."""

    start: np.ndarray
    trees: Trees
    link: Link
    #: The slope of the linear link.
    unit: float = 1.0

    def predict(self, inputs: Inputs) -> np.ndarray:
        """The (n, width) estimates."""
        return self.linked(self.start + self.trees.sums(inputs.table))

    def linked(self, values: np.ndarray) -> np.ndarray:
        """The estimates for these values of start + trees."""
        if self.link == "softmax":
            return softmax(values)
        return np.exp(values) if self.link == "exp" else self.unit * values


def boost_means(task: Task, settings: TreeSettings) -> tuple[BoostedMeans, list[np.ndarray]]:
    """The model of the task's targets, and the estimates on all rows of each of its boosters."""
    if task.labels is None:
        return _boost(task, settings, objective_of(task), np.log(task.mean + COST_FLOOR), "exp")
    return _boost(task, settings, objective_of(task), np.log(task.mean), "softmax")


def certain_class() -> BoostedMeans:
    """The model of rows that are all of one class."""
    return BoostedMeans(np.zeros(1), Trees([], 0), "softmax")


def boost_least(task: Task, least: np.ndarray) -> BoostedMeans:
    """A model of the `least` cost of each of the task's rows, in the units that those have."""
    if not np.ptp(least):
        return BoostedMeans(least[:1], Trees([], 0), "linear")
    unit = float(least.std())
    objective = SquaredError(least[:, None] / unit, task.weights[:, None])
    start = np.array([np.average(least, weights=task.weights) / unit])
    return replace(_boost(task, TreeSettings(), objective, start, "linear")[0], unit=unit)


def _boost(
    task: Task, settings: TreeSettings, objective: Objective, start: np.ndarray, link: Link
) -> tuple[BoostedMeans, list[np.ndarray]]:
    starts = [np.broadcast_to(start, (task.n_rows, len(start)))] * len(task.left_out)
    grown = grow(task, settings, objective, starts)
    model = BoostedMeans(start, grown.trees, link)
    return model, [model.linked(values) for values in grown.values]
