"""Choosing the metric and the kernel, each by the held-out cost of pilot fits."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from skcalib.convex.alpha import usual_alpha
from skcalib.convex.auto.pilots import Candidate, Pilots
from skcalib.convex.auto.scaling import WIDEST_METRIC, scaled, standardised
from skcalib.convex.features.kernels import Kernel
from skcalib.convex.held_out import lead
from skcalib.convex.learnt_kernel import learnt_kernel
from skcalib.convex.metric import Shape, metric_from
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.subsample import subsample
from skcalib.data.rows import dense
from skcalib.data.training_set import TrainingSet

# Below this many rows, rows for each action, or effective sample size, held-out cost picks mostly
# by chance.
_FEWEST_ROWS, _ROWS_PER_ACTION, _FEWEST_EFFECTIVE = 200, 10, 50
# A pilot fits on this many rows, and twice as many are held out.
_PILOT_ROWS = 800
# A pilot with many more rows than the model has landmarks would only slow a small fit.
_ROWS_PER_LANDMARK = 5
# A metric must clear its margin by this many standard errors, to be worth its risk.
_CLEAR_LEAD = 0.5
# Kernels differ in how large their scores are, which sways the squared error but no decision. So
# its lead counts for no more standard errors than this.
_ERROR_LEAD = 0.5
# The most rounds of the diagonal metric and then of the full one, and each round's margin. A full
# metric that barely helps a pilot tends to harm a fit on all rows.
_ROUNDS: dict[Shape, tuple[int, float]] = {"diagonal": (2, 0.99), "full": (5, 0.9)}
# A ridge on the gradients' product, so that no direction vanishes on the evidence of a sample.
_FLOOR = 0.01
# The RBF's first width for rows of total variance 1, the factor between widths, and the most
# steps. It is smoother than the exponential kernel, and does best with less of a penalty.
_RBF_GAMMA, _RBF_STEP, _RBF_STEPS, _RBF_PENALTY = 1.5, 2.5, 2, 0.5
# An RBF that costs this much more than the best so far is not worth other widths.
_HOPELESS = 1.15


def choose_kernel(data: TrainingSet, settings: ConvexSettings) -> tuple[Kernel, np.ndarray | None]:
    """The kernel for kernel="auto", and the columns' relevances if `learn_metric` asks for them.

    It is the same for every φ and alpha, so that a search over those compares like with like.
    """
    points, pilots = _sample(data, settings)
    relevances = None
    if settings.learn_metric:
        kernel, relevances = learnt_kernel(data, settings, standardised(data.rows, data.weights))
    else:
        kernel = scaled(data, points)
    if pilots is None:
        return replace(kernel, is_coarse=True), relevances

    points = kernel.embed(points)
    best = pilots.fit(points, [replace(kernel, metric=None, warp=None)] * len(pilots.turns))
    finalists = [best, _best_rbf(pilots, points, best)]
    if not settings.learn_metric and 1 < data.rows.n_columns <= WIDEST_METRIC:
        finalists = _with_metrics(pilots, points, *finalists)
    best = reduce(_better, finalists)
    shape, metric = best.kernels[0], kernel.metric
    metric = metric if best.metric is None else metric @ best.metric
    return Kernel(shape.name, shape.gamma, {}, metric, kernel.warp, is_coarse=True), relevances


def _sample(data: TrainingSet, settings: ConvexSettings) -> tuple[Any, Pilots | None]:
    """Distinct rows in random order, and the pilots on them if there are enough."""
    size = _PILOT_ROWS
    if settings.n_components:
        size = min(size, max(_ROWS_PER_LANDMARK * settings.n_components, _FEWEST_ROWS))
    few = subsample(data, 3 * size, settings.seed + 6)
    order = few.distinct.sample(len(few.distinct), settings.seed + 7)
    points = few.rows.take(order)
    if data.rows.n_columns <= WIDEST_METRIC:
        points = dense(points).astype(np.float64)
    is_few = len(order) < max(_FEWEST_ROWS, _ROWS_PER_ACTION * len(data.costs))
    if is_few or len(data.distinct) * data.effective_share < _FEWEST_EFFECTIVE:
        return points, None
    return points, Pilots(few.costs[:, order], size, usual_alpha(few))


def _lead(candidate: Candidate, rival: Candidate, margin: float) -> float:
    return lead(candidate.losses, rival.losses, margin, close=_ERROR_LEAD)


def _penalty(kernel: Kernel) -> float:
    """The pilots' multiple of the usual alpha. A wider RBF needs larger norms for the same fit."""
    return _RBF_PENALTY * min(kernel.gamma / _RBF_GAMMA, 1.0) ** 2 if kernel.name == "rbf" else 1.0


def _better(first: Candidate, second: Candidate) -> Candidate:
    return second if _lead(second, first, 1.0) > 0 else first


def _with_metrics(
    pilots: Pilots, points: np.ndarray, exponential: Candidate, rbf: Candidate
) -> list[Candidate]:
    """Each kernel with a learnt metric.

    The exponential kernel's gradients find sharp structure, and the RBF's smooth structure. So the
    RBF tries the other's metric, and learns its own where it was ahead without one.
    """
    learnt = _with_metric(pilots, points, exponential)
    own = _with_metric(pilots, points, rbf) if _better(exponential, rbf) is rbf else rbf
    borrowed = [] if learnt is exponential else [_best_rbf(pilots, points, learnt)]
    return [learnt, *borrowed, own]


def _with_metric(pilots: Pilots, points: np.ndarray, best: Candidate) -> Candidate:
    """Refit with the metric that the last fit's gradients suggest, for as long as that pays."""
    centred, floor = points - points.mean(axis=0), _FLOOR * np.eye(points.shape[1])
    products: list[np.ndarray] = []
    for shape, (rounds, margin) in _ROUNDS.items():
        for _ in range(rounds):
            products = products or [
                product / (product.diagonal().mean() or 1.0) + floor
                for product in pilots.gradient_products(points, best)
            ]
            metrics = [metric_from(product, centred, shape) for product in products]
            kernels = [replace(best.kernels[0], metric=metric) for metric in metrics]
            candidate = pilots.fit(points, kernels, _penalty(kernels[0]))
            if _lead(candidate, best, margin) <= _CLEAR_LEAD:
                break
            pooled = metric_from(np.mean(products, axis=0), centred, shape)
            best, products = candidate._replace(metric=pooled), []
    return best


def _best_rbf(pilots: Pilots, points: Any, rival: Candidate) -> Candidate:
    """The RBF kernel of the best width, on the rival's metric."""

    def rbf(power: int) -> Candidate:
        gamma = _RBF_GAMMA * _RBF_STEP**power
        kernels = [replace(kernel, name="rbf", gamma=gamma) for kernel in rival.kernels]
        return pilots.fit(points, kernels, _penalty(kernels[0]))._replace(metric=rival.metric)

    best = first = rbf(0)
    if first.losses[0].sum() > _HOPELESS * rival.losses[0].sum():
        return first
    for direction in (1, -1):
        for step in range(1, _RBF_STEPS + 1):
            if (candidate := _better(best, rbf(direction * step))) is best:
                break
            best = candidate
        if best is not first:
            break
    return best
