"""Kernel ridge regression of the targets, under a metric learnt from its own gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances
from sklearn.utils import gen_batches

from skcalib.convex.features.kernels import Kernel, scaled_gamma
from skcalib.convex.features.mapped import map_rows
from skcalib.convex.metric import learn_metric
from skcalib.data.rows import Rows
from skcalib.data.task import Inputs, Task
from skcalib.ensemble.member import Fitted, by_column, by_fold, in_threads, sample
from skcalib.utils.muting import muted
from skcalib.utils.parts import part

# An exact solve takes time n³, so more rows than this are split into overlapping regions. A region
# has this many rows of its own on average.
_EXACT_ROWS, _OWN_ROWS = 4_000, 2_000
# The rows are stored, so their number and their entries are limited.
_MOST_ROWS, _MOST_ENTRIES = 24_000, 2_000_000
# A metric takes time d³ and more rows than columns.
_METRIC_ROWS, _WIDEST_METRIC, _METRIC_PENALTY = 1_000, 500, 0.1
# The Matérn kernel is flatter at 0 than the exponential one, so it is this much narrower.
_NARROWER = 3.0
# From nearly interpolating to heavy smoothing.
_PENALTIES = np.array([0.003, 0.03, 0.3, 2.0, 12.0])
# From this penalty on the fit is so smooth that this many landmarks can express it.
_SMOOTH, _LANDMARKS, _JITTER = 0.3, 500, 1e-3


@part("kernel_ridge")
@dataclass
class KernelRidge:
    """mean + Σ coef·(1 + d)·exp(−d), over the distances d to the rows of the nearest region.

    Rows are in the space that `metric`, a matrix or a number, maps to.
    """

    metric: Any
    mean: np.ndarray
    centres: np.ndarray
    points: Any
    #: For each region, its rows of `points` and their coefficients.
    regions: list[tuple[np.ndarray, np.ndarray]]

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Estimates of the targets, which may be a little below 0."""
        Z = _embedded(inputs.scaled, self.metric)
        nearest = _margins(Z, self.centres).argmin(axis=1)
        estimates = np.empty((Z.shape[0], len(self.mean)))
        for region in np.unique(nearest):
            rows = np.flatnonzero(nearest == region)
            estimates[rows] = self._expansions[region](Z[rows])
        return estimates + self.mean

    @cached_property
    def _expansions(self) -> list[Callable[[Any], np.ndarray]]:
        return [_expansion(self.points[own], coef.astype(np.float64)) for own, coef in self.regions]


def fit_kernel(task: Task) -> Fitted:
    """Two halves of the rows each learn a metric, under which the other half's folds are fitted.

    The model on all rows takes the mean of the two metrics.
    """
    X, everyone = task.inputs.scaled, np.arange(task.n_rows)
    halves = [np.concatenate([everyone[:0], *task.held_out[at::2]]) for at in range(2)]
    metrics, errors = zip(*in_threads(partial(_pilot, task), halves), strict=True)
    penalty = float(_PENALTIES[np.add(*errors).argmin()])

    def try_fold(fold: int) -> np.ndarray:
        rows = task.held_out[fold]
        model = _fit(task, task.rest(rows), metrics[fold % 2], penalty)
        return model.predict(Inputs(None, scaled=X[rows]))

    estimates = in_threads(try_fold, range(len(task.held_out)))
    task.report("kernel on all rows")
    model = _fit(task, everyone, np.mean(metrics, axis=0), penalty)
    importances = None
    if np.ndim(model.metric):
        importances = by_column(task, np.square(model.metric).sum(axis=1) * X.var(axis=0))
    return Fitted(model, by_fold(task, estimates), importances)


def _pilot(task: Task, held_out: np.ndarray) -> tuple[Any, np.ndarray]:
    """A metric from the other rows, and each penalty's error on the held-out ones."""
    metric = _learn_metric(task, task.rest(held_out))
    if not len(held_out):
        return metric, np.zeros(len(_PENALTIES))
    rows = sample(task, task.rest(held_out), _METRIC_ROWS)
    models = _fit(task, rows, metric, _PENALTIES)
    held_out = sample(task, held_out, _METRIC_ROWS)
    estimates = models.predict(Inputs(None, scaled=task.inputs.scaled[held_out]))
    errors = estimates.reshape(len(held_out), len(_PENALTIES), -1) - task.targets[held_out, None]
    return metric, task.weights[held_out] @ np.square(errors).sum(axis=2)


def _learn_metric(task: Task, rows: np.ndarray) -> Any:
    """A matrix that stretches the directions in which the fit changes, or 1."""
    X = task.inputs.scaled
    if sparse.issparse(X) or X.shape[1] > _WIDEST_METRIC:
        return 1.0
    rows = sample(task, rows, _METRIC_ROWS, salt=len(rows))
    points, weights = X[rows] - X[rows].mean(axis=0, dtype=np.float64), task.weights[rows]

    def fit(kernel: Kernel) -> tuple[np.ndarray, np.ndarray]:
        gram = kernel.against(points, np.float32)(points)
        return points, _solve(task, rows, gram, np.array([_METRIC_PENALTY])).T

    return learn_metric(Kernel("exponential", _gamma(points)), fit, points, weights, "shrunk")[0]


def _fit(task: Task, rows: np.ndarray, metric: Any, penalties: Any) -> KernelRidge:
    """A model with one set of targets for each penalty, side by side."""
    X, penalties = task.inputs.scaled, np.atleast_1d(penalties)
    most = np.clip(_MOST_ENTRIES // Rows(X).stored_width, _EXACT_ROWS // 2, _MOST_ROWS)
    rows = sample(task, rows, int(most))
    metric = np.asarray(metric * _NARROWER * _gamma(_embedded(X[rows], metric)), dtype=np.float32)
    Z, centres = _embedded(X[rows], metric), np.zeros((1, 0))
    mean = np.tile(task.mean, len(penalties))
    if penalties.min() >= _SMOOTH and len(rows) > 2 * _LANDMARKS and not sparse.issparse(Z):
        points = Z[np.isin(rows, sample(task, rows, _LANDMARKS))]
        regions = [(np.arange(_LANDMARKS), _solve_nystroem(task, rows, Z, points, penalties[0]))]
        return KernelRidge(metric, mean, centres, points.astype(np.float32), regions)
    if len(rows) > _EXACT_ROWS:
        from sklearn.cluster import KMeans  # Slow to import, and needed only here.

        clusters = KMeans(len(rows) // _OWN_ROWS, n_init=1, random_state=task.seed)
        with muted(ConvergenceWarning):  # Fewer distinct rows than regions do no harm.
            centres = clusters.fit(Z).cluster_centers_
    regions, tie_breaks = [], np.random.default_rng(task.seed).random(len(rows))
    for margins in _margins(Z, centres).T:
        own = np.sort(np.lexsort((tie_breaks, margins))[:_EXACT_ROWS])
        coef = _solve(task, rows[own], _kernel(Z[own], Z[own]), penalties)
        regions.append((own.astype(np.int32), coef))
    return KernelRidge(metric, mean, centres, Z.astype(np.float32), regions)


def _solve_nystroem(
    task: Task, rows: np.ndarray, Z: np.ndarray, points: np.ndarray, penalty: float
) -> np.ndarray:
    roots = np.sqrt(task.weights[rows, None])
    features = _kernel(Z, points) * roots
    norms = _kernel(points, points) + _JITTER * np.eye(len(points))
    residuals = (task.targets[rows] - task.mean) * roots
    return np.linalg.solve(features.T @ features + penalty * norms, features.T @ residuals)


def _solve(task: Task, rows: np.ndarray, gram: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    residuals = (task.targets[rows] - task.mean).astype(np.float32)
    coefs = []
    for penalty in penalties:
        system = gram.copy() if len(penalties) > 1 else gram
        # A heavy row is fitted no closer than float32 can factorise.
        system.flat[:: len(gram) + 1] += np.clip(penalty / task.weights[rows], _PENALTIES[0], 1e6)
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        coefs.append(cho_solve(factor, residuals, check_finite=False))
    return np.hstack(coefs)


def _matern(points: Any) -> Callable[[Any], np.ndarray]:
    """The function from a block of rows to its kernel with the points."""
    exponential = Kernel("exponential").against(points, np.float32)

    def of_block(block: Any) -> np.ndarray:
        values = exponential(block)
        factors = np.log(values)
        return np.multiply(values, np.subtract(1, factors, out=factors), out=values)

    return of_block


def _kernel(Z: Any, points: Any) -> np.ndarray:
    return map_rows(Z, _matern(points), points.shape[0], np.float32)


def _expansion(points: Any, coef: np.ndarray) -> Callable[[Any], np.ndarray]:
    """The function from rows to the product of their kernel with `coef`."""
    # Tile by tile, which stays in the processor's cache.
    tiles = [(_matern(points[tile]), coef[tile]) for tile in gen_batches(len(coef), 2 * _LANDMARKS)]

    def of_block(block: Any) -> np.ndarray:
        return np.transpose(sum(against(block) @ own for against, own in tiles))

    return lambda Z: Rows(Z).join(of_block, width=4 * _LANDMARKS).T


def _embedded(X: Any, metric: Any) -> Any:
    # In float64, so that a row's result does not depend on the size of its batch.
    return X @ metric.astype(np.float64) if np.ndim(metric) else X * float(metric)


def _gamma(Z: Any) -> float:
    return scaled_gamma("exponential", *Rows(Z).moments(np.ones(Z.shape[0])))


def _margins(Z: Any, centres: np.ndarray) -> np.ndarray:
    """How much further each row is from each centre than from its nearest."""
    if len(centres) == 1:
        return np.zeros((Z.shape[0], 1))
    distances = euclidean_distances(Z, centres)
    return distances - distances.min(axis=1, keepdims=True)
