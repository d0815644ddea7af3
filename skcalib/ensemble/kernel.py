"""Kernel ridge regression of the targets, under a metric learnt from its own gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from skcalib.convex.features.kernels import Kernel, Radial, scaled_gamma
from skcalib.convex.features.linalg import ridge_solve
from skcalib.convex.features.mapped import map_rows
from skcalib.convex.metric import learn_metric
from skcalib.data.rows import Rows
from skcalib.data.task import Inputs, Task
from skcalib.ensemble.member import Fitted, by_column, by_fold, by_measured_rows, in_threads, sample
from skcalib.utils.parts import part

# An exact solve takes time n³ and stores its rows, so both their number and entries are limited.
_EXACT_ROWS, _MOST_ENTRIES = 4_000, 2_000_000
# From this penalty on, the fit is so smooth that this many landmarks can express it.
_SMOOTH, _LANDMARKS = 0.3, 500
# A fit on landmarks sees this many rows. The jitter outweighs the rounding of their kernel.
_MOST_ROWS, _JITTER = 24_000, 1e-3
# A metric takes time d³ and more rows than columns.
_PILOT_ROWS, _WIDEST_METRIC, _METRIC_PENALTY = 1_000, 500, 0.1
# The Matérn kernel is flatter at 0 than the exponential one, so it is this much narrower.
_NARROWER = 3.0
# From nearly interpolating to heavy smoothing.
_PENALTIES = (0.003, 0.03, 0.3, 2.0, 12.0)


@part("kernel_ridge")
@dataclass
class KernelRidge:
    """mean + Σ coef·(1 + d)·exp(−d), over the distances d to the points.

    Those are in the space that `metric`, a matrix or a number, maps rows to.
    """

    metric: Any
    mean: np.ndarray
    points: Any
    coef: np.ndarray

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Estimates of the targets, which may be a little below 0."""
        tiles = self._tiles

        def of_block(block: Any) -> np.ndarray:
            Z = embedded(block, self.metric)
            return np.transpose(sum(against(Z) @ coef for against, coef in tiles))

        return Rows(inputs.scaled).join(of_block, width=4 * _LANDMARKS).T + self.mean

    def kernel_with(self, points: Any) -> Callable[[Any], np.ndarray]:
        """Coefficients cancel, so in float32 a cost would vary by processor in its fifth digit."""
        return _matern(points, np.float64)

    @cached_property
    def _tiles(self) -> list[tuple[Callable[[Any], np.ndarray], np.ndarray]]:
        """The points in parts whose kernel with a block of rows stays in the processor's cache."""
        tiles = gen_batches(len(self.coef), 2 * _LANDMARKS)
        return [
            (self.kernel_with(self.points[at]), self.coef[at].astype(np.float64)) for at in tiles
        ]


def fit_kernel(task: Task) -> Fitted:
    """Each half of the folds is fitted under a metric that the other rows taught.

    The model on all rows takes the mean of the two metrics.
    """
    X, everyone = task.inputs.scaled, np.arange(task.n_rows)
    halves = [np.concatenate([everyone[:0], *task.held_out[at::2]]) for at in range(2)]
    metrics, errors = zip(*in_threads(partial(_pilot, task), halves), strict=True)
    penalty = _PENALTIES[np.add(*errors).argmin() if task.held_out else 1]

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


def embedded(X: Any, metric: Any) -> Any:
    """The rows under a metric, in float64 so that a row's result does not depend on its batch."""
    return X @ metric.astype(np.float64) if np.ndim(metric) else X * float(metric)


def _pilot(task: Task, held_out: np.ndarray) -> tuple[Any, np.ndarray]:
    """A metric from some of the other rows, and each penalty's error on the held-out ones."""
    rows = sample(task, task.rest(held_out), _PILOT_ROWS, salt=len(held_out))
    metric, held_out = _learn_metric(task, rows), sample(task, held_out, _PILOT_ROWS)
    both = task.inputs.scaled[np.r_[rows, held_out]]
    Z = embedded(both, _with_width(both, metric))
    gram, across = np.split(_kernel(Z, Z[: len(rows)]), [len(rows)])
    residuals, weights = task.targets[held_out] - task.mean, task.entry_weights[held_out]
    errors = (across @ _solve(task, rows, gram, penalty) - residuals for penalty in _PENALTIES)
    return metric, np.array([(weights * np.square(each)).sum() for each in errors])


def _learn_metric(task: Task, rows: np.ndarray) -> Any:
    """A matrix that stretches the directions in which the fit changes, or 1."""
    X = task.inputs.scaled
    if sparse.issparse(X) or X.shape[1] > _WIDEST_METRIC:
        return 1.0
    points, weights = X[rows] - X[rows].mean(axis=0, dtype=np.float64), task.weights[rows]

    def fit(kernel: Kernel) -> tuple[np.ndarray, np.ndarray]:
        gram = kernel.against(points, np.float32)(points)
        return points, _solve(task, rows, gram, _METRIC_PENALTY).T

    return learn_metric(Kernel("exponential", _gamma(points)), fit, points, weights, "shrunk")[0]


def _fit(task: Task, rows: np.ndarray, metric: Any, penalty: float) -> KernelRidge:
    X = task.inputs.scaled
    # Words are too many for a few landmarks to span.
    is_exact = penalty < _SMOOTH or len(rows) <= 2 * _LANDMARKS or sparse.issparse(X)
    storable = np.clip(_MOST_ENTRIES // Rows(X).stored_width, _EXACT_ROWS // 2, _EXACT_ROWS)
    rows = sample(task, rows, int(storable) if is_exact else _MOST_ROWS)
    metric = _with_width(X[rows], metric)
    points = Z = embedded(X[rows], metric)
    if is_exact:
        coef = _solve(task, rows, _kernel(Z, Z), penalty)
    else:
        points = Z[np.isin(rows, sample(task, rows, _LANDMARKS, salt=1))]
        roots = np.sqrt(task.weights[rows, None])
        features, residuals = _kernel(Z, points) * roots, (task.targets[rows] - task.mean) * roots
        norms = _kernel(points, points) + _JITTER * np.eye(_LANDMARKS)

        def solve(among: Any, columns: Any) -> np.ndarray:
            own = features[among]
            return np.linalg.solve(own.T @ own + penalty * norms, own.T @ residuals[among, columns])

        coef = by_measured_rows(task, rows, solve)
    return KernelRidge(metric, task.mean, points.astype(np.float32), coef)


def _solve(task: Task, rows: np.ndarray, gram: np.ndarray, penalty: float) -> np.ndarray:
    # A heavy row is fitted no closer than float32 can factorise.
    ridges = np.clip(penalty / task.weights[rows], _PENALTIES[0], 1e6)
    residuals = task.targets[rows] - task.mean

    def solve(among: Any, columns: Any) -> np.ndarray:
        coef = np.zeros_like(residuals[:, columns], gram.dtype)
        if len(own := residuals[among, columns]):
            coef[among] = ridge_solve(gram[among][:, among], ridges[among], own)
        return coef

    return by_measured_rows(task, rows, solve)


def _matern(points: Any, dtype: type) -> Callable[[Any], np.ndarray]:
    """The function from a block of rows to its kernel with the points."""
    radial = Radial(Kernel("exponential"), points, dtype)

    def of_block(block: Any) -> np.ndarray:
        exponents = radial.exponents(block)
        values = np.exp(exponents)
        return np.multiply(values, np.subtract(1, exponents, out=exponents), out=values)

    return of_block


def _kernel(Z: Any, points: Any) -> np.ndarray:
    return map_rows(Z, _matern(points, np.float32), points.shape[0], np.float32)


def _with_width(X: Any, metric: Any) -> np.ndarray:
    return np.asarray(metric * _NARROWER * _gamma(embedded(X, metric)), dtype=np.float32)


def _gamma(Z: Any) -> float:
    return scaled_gamma("exponential", *Rows(Z).moments(np.ones(Z.shape[0])))
