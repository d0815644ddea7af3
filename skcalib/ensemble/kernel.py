"""Kernel ridge regression of the targets, under a metric learnt from its own gradients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances

from skcalib.convex.features.kernels import Kernel, scaled_gamma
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
_METRIC_ROWS, _WIDEST_METRIC, _METRIC_PENALTY = 1_500, 500, 0.1
# The Matérn kernel is flatter at 0 than the exponential one, so it is this much narrower.
_NARROWER = 3.0
# From nearly interpolating to heavy smoothing.
_PENALTIES = np.array([0.003, 0.03, 0.3, 2.0, 12.0])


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
        estimates = np.empty((Z.shape[0], self.regions[0][1].shape[1]))
        for region in np.unique(nearest):
            (own, coef), rows = self.regions[region], np.flatnonzero(nearest == region)
            points = self.points if len(self.regions) == 1 else self.points[own]
            estimates[rows] = _kernel(Z[rows], points, coef.astype(np.float64))
        return estimates + self.mean


def fit_kernel(task: Task) -> Fitted:
    """Each fold learns a metric of its own. The model on all rows takes their mean."""
    X, everyone = task.inputs.scaled, np.arange(task.n_rows)
    width = task.targets.shape[1]

    def try_fold(rows: np.ndarray) -> tuple[Any, np.ndarray]:
        metric = _learn_metric(task, task.rest(rows))
        model = _fit(task, task.rest(rows), metric, _PENALTIES)
        return metric, model.predict(Inputs(None, scaled=X[rows])).reshape(len(rows), -1, width)

    if task.held_out:
        metrics, estimates = zip(*in_threads(try_fold, task.held_out), strict=True)
        errors = np.square(np.vstack(estimates) - task.targets[task.scored, None]).sum(axis=2)
        best = int((task.weights[task.scored] @ errors).argmin())
    else:
        metrics, estimates, best = (_learn_metric(task, everyone),), (), 1
    task.report("kernel on all rows")
    model = _fit(task, everyone, np.mean(metrics, axis=0), _PENALTIES[[best]])
    importances = None
    if np.ndim(model.metric):
        importances = by_column(task, np.square(model.metric).sum(axis=1) * X.var(axis=0))
    return Fitted(model, by_fold(task, (each[:, best] for each in estimates)), importances)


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


def _fit(task: Task, rows: np.ndarray, metric: Any, penalties: np.ndarray) -> KernelRidge:
    """A model with one set of targets for each penalty, side by side."""
    X = task.inputs.scaled
    most = np.clip(_MOST_ENTRIES // Rows(X).stored_width, _EXACT_ROWS // 2, _MOST_ROWS)
    rows = sample(task, rows, int(most))
    metric = np.asarray(metric * _NARROWER * _gamma(_embedded(X[rows], metric)), dtype=np.float32)
    Z, centres = _embedded(X[rows], metric), np.zeros((1, 0))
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
    return KernelRidge(
        metric, np.tile(task.mean, len(penalties)), centres, Z.astype(np.float32), regions
    )


def _solve(task: Task, rows: np.ndarray, gram: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    residuals = (task.targets[rows] - task.mean).astype(np.float32)
    coefs = []
    for penalty in penalties:
        system = gram.copy()
        # A heavy row is fitted no closer than float32 can factorise.
        system.flat[:: len(gram) + 1] += np.clip(penalty / task.weights[rows], _PENALTIES[0], 1e6)
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        coefs.append(cho_solve(factor, residuals, check_finite=False))
    return np.hstack(coefs)


def _kernel(Z: Any, points: Any, coef: np.ndarray | None = None) -> np.ndarray:
    """The Matérn kernel from each row of Z to each point, or its product with `coef`."""
    against = Kernel("exponential").against(points, np.float32)

    def block(rows: Any) -> np.ndarray:
        values = against(rows)
        values *= 1 - np.log(values)
        return (values if coef is None else values @ coef).T

    return Rows(Z).join(block, width=points.shape[0]).T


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
