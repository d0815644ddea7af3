"""From a training set to a fitted linear or kernel model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skcalib.convex.auto.scaling import with_unit_free_draws
from skcalib.convex.auto.search import choose_kernel
from skcalib.convex.ceiling import FIRST_LEVEL, choose_ceiling
from skcalib.convex.features.kernels import Kernel, scaled_gamma
from skcalib.convex.features.linear import LinearFeatures
from skcalib.convex.learnt_kernel import learnt_kernel
from skcalib.convex.model import ConvexModel
from skcalib.convex.runners_up import regressed_costs
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solve import solve
from skcalib.convex.solvers.problem import Solution, Start
from skcalib.data.training_set import TrainingSet


@dataclass(frozen=True)
class ConvexFit:
    """A model, and how it was found."""

    model: ConvexModel
    alpha: float
    solution: Solution
    #: With `learn_metric`, each column's share of the scores' variation.
    relevances: np.ndarray | None
    #: For each action, the most that a row's cost counted for in the user's units; else infinity.
    ceilings: np.ndarray
    #: The weights and intercept that rank the actions after the best, lowest first.
    runners_up: tuple[np.ndarray, np.ndarray] | None


def fit_convex(
    data: TrainingSet, settings: ConvexSettings, start: Start | None = None
) -> ConvexFit:
    """Choose what the settings leave open, then solve the problem."""
    is_auto = settings.kernel is not None and settings.kernel.name == "auto"
    if is_auto:
        data = with_unit_free_draws(data)
    capped = data.capped_costs(FIRST_LEVEL)
    has_prohibitive = capped is not data.costs
    kernel, relevances = _kernel(replace(data, costs=capped) if has_prohibitive else data, settings)
    settings = replace(settings, kernel=kernel, is_auto=is_auto)
    ceilings = np.full(len(capped), np.inf)
    if has_prohibitive:
        capped = data.capped_costs(choose_ceiling(data, settings))
        actions, rows = np.nonzero(capped < data.costs)
        shares = data.weights[rows] / data.weights.sum()
        ceilings[actions] = capped[actions, rows] / shares * data.cost_unit
        data = replace(data, costs=capped)
    problem, solution = solve(data, settings, start)
    features, coef, program = problem.features, problem.basis @ solution.coef, settings.program
    if isinstance(features, LinearFeatures) and program and program.penalty != "l2":
        coef = features.with_exact_zeros(coef)
    model = ConvexModel(*features.weights_and_intercept(coef), kernel, features.landmarks)
    runners_up = None
    # A sparse or constrained model must decide by its own coefficients alone.
    is_plain = program is None or (program.penalty == "l2" and program.constraints is None)
    if len(capped) > 2 and is_plain and problem.costs.any():
        runners_up = features.weights_and_intercept(regressed_costs(problem))
    return ConvexFit(model, problem.alpha, solution, relevances, ceilings, runners_up)


def _kernel(data: TrainingSet, settings: ConvexSettings) -> tuple[Kernel | None, Any]:
    """The kernel with its width and metric, and the columns' relevances if it learnt them."""
    kernel = settings.kernel
    if kernel is None:
        return None, None
    if kernel.name == "auto":
        return choose_kernel(data, settings)
    if settings.scale_gamma:
        kernel = replace(kernel, gamma=scaled_gamma(kernel.name, *data.rows.moments(data.weights)))
    return learnt_kernel(data, settings, kernel) if settings.learn_metric else (kernel, None)
