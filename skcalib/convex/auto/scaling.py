"""Scalings of the columns, and random draws, that the columns' units do not change."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from skcalib.convex.features.kernels import Kernel
from skcalib.data.hashing import mix, uniform
from skcalib.data.rows import Rows
from skcalib.data.scaling import BEND, tail_warp, warped
from skcalib.data.training_set import TrainingSet

#: Up to this many columns, blocks of sparse rows are made dense and a metric is learnt.
WIDEST_METRIC = 1_000
# Data with no value this many bends out (6σ) have no tails to compress, and are spared the work.
_TAIL = 3.0
#: The exponential kernel's gamma="scale", for rows whose total variance is 1.
UNIT_GAMMA = 0.5


def with_unit_free_draws(data: TrainingSet) -> TrainingSet:
    """The data with hashes, and so folds and landmarks, that no change of units alters.

    Each distinct row's hash is that of its rank along a random direction of the standardised rows.
    """
    rows, distinct = data.rows, data.distinct
    mean, variance = rows.moments(data.weights)
    direction = uniform(np.arange(rows.n_columns, dtype=np.uint64), 0) - 0.5
    direction /= np.sqrt(np.where(variance > 0, variance, np.inf))
    project = partial(_project, mean=mean, direction=direction)
    positions = rows.join(project, width=rows.stored_width)[distinct.first]
    ranks = np.empty(len(distinct), dtype=np.uint64)
    ranks[np.argsort(positions, kind="stable")] = np.arange(len(distinct))
    return replace(data, hashes=mix(ranks)[distinct.group])


def standardised(rows: Rows, weights: np.ndarray) -> Kernel:
    """The exponential kernel on standardised columns."""
    return _scaled_kernel(rows, np.sqrt(rows.moments(weights)[1]), weights)


def scaled(data: TrainingSet, points: Any) -> Kernel:
    """The exponential kernel on scaled columns, given a sample."""
    if not sparse.issparse(points):
        return _dense_scaled(points, np.sqrt(data.rows.moments(data.weights)[1]))
    # Over its mean nonzero entry, a rare word counts no more than a common one where it occurs.
    sizes = abs(data.rows.X)
    occurrences = sizes.sign().T @ data.weights
    entry = sizes.T @ data.weights / np.where(occurrences > 0, occurrences, 1.0)
    return _scaled_kernel(data.rows, entry, data.weights)


def _dense_scaled(points: np.ndarray, whole_deviation: np.ndarray) -> Kernel:
    """Long tails compressed, and each column over the geometric mean of its deviation and range.

    Dividing by the deviation alone magnifies rare indicators, and dividing by the range alone lets
    one outlier flatten a column.
    """
    varies, warp = np.ptp(points, axis=0) > 0, None
    # A column that is constant in the sample is a rare indicator, whose step is about this large.
    unseen = whole_deviation * np.sqrt(len(points))
    median, bend = tail_warp(points)
    bend = np.where(varies, bend, BEND * unseen)
    if (np.abs(points - median) > _TAIL * bend).any():
        warp = np.array([median, np.where(bend > 0, bend, 1.0)])
        points, unseen = warped(points, warp), (unseen > 0) / BEND
    sizes = np.where(varies, np.sqrt(points.std(axis=0) * np.ptp(points, axis=0)), unseen)
    return replace(_scaled_kernel(Rows(points), sizes, np.ones(len(points))), warp=warp)


def _scaled_kernel(rows: Rows, sizes: np.ndarray, weights: np.ndarray) -> Kernel:
    """The exponential kernel on columns over their `sizes`; a column of size 0 is ignored."""
    scales = 1 / np.where(sizes > 0, sizes, np.inf)
    scales /= np.sqrt(rows.moments(weights)[1] @ scales**2) or 1.0
    metric = np.diag(scales) if rows.n_columns <= WIDEST_METRIC else sparse.diags_array(scales)
    return Kernel("exponential", UNIT_GAMMA, metric=metric)


def _project(block: Any, mean: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return (block if sparse.issparse(block) else block - mean) @ direction
