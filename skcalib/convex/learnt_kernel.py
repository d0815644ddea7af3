"""The kernel that `learn_metric=` asks for."""

from dataclasses import replace

import numpy as np

from skcalib.convex.alpha import usual_alpha
from skcalib.convex.features.kernels import Kernel
from skcalib.convex.metric import Shape, learn_metric
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solve import EXACT_ROWS, solve
from skcalib.data.rows import dense
from skcalib.data.training_set import TrainingSet
from skcalib.theory.table1 import SquaredHinge

# Gradients need only a rough fit, and are steadier with twice the usual penalty.
_TOL, _ITERATIONS, _PENALTY = 1e-2, 30, 2.0


def learnt_kernel(
    data: TrainingSet, settings: ConvexSettings, kernel: Kernel
) -> tuple[Kernel, np.ndarray]:
    """The kernel with a metric learnt on top of its scaling, and the columns' relevances."""
    distinct = data.distinct
    n_landmarks = EXACT_ROWS if len(distinct) <= EXACT_ROWS else EXACT_ROWS // 2
    sample = distinct.sample(EXACT_ROWS, settings.seed + 3)
    scales = np.ones(data.rows.n_columns) if kernel.metric is None else kernel.metric.diagonal()
    quick = replace(
        settings,
        loss=SquaredHinge(),
        stopping=replace(settings.stopping, tol=_TOL, max_iter=_ITERATIONS),
        alpha=_PENALTY * usual_alpha(data),
        n_components=min(settings.n_components or n_landmarks, n_landmarks),
        program=None,
    )

    def unscaled(metric: np.ndarray | None) -> Kernel:
        return kernel if metric is None else replace(kernel, metric=scales[:, None] * metric)

    def fit(scaled: Kernel) -> tuple[np.ndarray, np.ndarray]:
        problem, solution = solve(data, replace(quick, kernel=unscaled(scaled.metric)), None)
        weights, _ = problem.features.weights_and_intercept(solution.coef)
        return dense(problem.features.landmarks) * scales, weights

    points = dense(data.rows.take(sample)) * scales
    shares = distinct.merge(data.weights)[distinct.group[sample]]
    shape: Shape = "diagonal" if settings.learn_metric == "diagonal" else "full"
    metric, relevances = learn_metric(replace(kernel, metric=None), fit, points, shares, shape)
    return unscaled(metric), relevances
