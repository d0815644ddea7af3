"""Synthetic problems of the kinds that defaults get wrong, each as a `Split`."""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from benchmarks.data import Split


def _split(X, y, matrix, n_train: int) -> Split:
    matrix = np.asarray(matrix, dtype=float)
    train, test = slice(n_train), slice(n_train, None)
    return Split(X[train], y[train], matrix[y[train]], matrix, X[test], matrix[y[test]])


def _ordinal(n_classes: int) -> np.ndarray:
    too_low = np.subtract.outer(np.arange(n_classes), np.arange(n_classes))
    return np.maximum(3 * too_low, -too_low)


def ordinal_grid(seed: int) -> Split:
    """A noise-free, one-hot grid of six ordinal features."""
    levels = [4, 4, 4, 3, 3, 3]
    grid = np.random.default_rng(seed).permutation(list(product(*map(range, levels)))).T
    a, b, c, d, e, f = grid
    merit = (a + b) * (1 + f) + 2 * np.minimum(c, e)
    y = np.where((d == 0) | (f == 0), 0, np.digitize(merit, [7, 12, 16]))
    X = np.hstack([np.eye(n)[column] for n, column in zip(levels, grid, strict=True)])
    return _split(X, y, _ordinal(4), 2 * len(y) // 3)


def many_blobs(n_classes: int, seed: int = 0) -> Split:
    """Separate blobs of five training rows each."""
    X, y = make_blobs(7 * n_classes, 10, centers=n_classes, shuffle=False, random_state=seed)
    order = np.argsort(np.arange(len(y)) % 7, kind="stable")
    return _split(X[order], y[order], 1 - np.eye(n_classes), 5 * n_classes)


def rare_islands(seed: int) -> Split:
    """Small islands of dear classes among 20,000 rows."""
    X = np.random.default_rng(seed).uniform(size=(40_000, 3))
    distances = np.linalg.norm(X[:, None] - np.random.default_rng(0).uniform(size=(12, 3)), axis=2)
    y = np.where(distances.min(axis=1) < 0.08, 1 + distances.argmin(axis=1) % 2, 0)
    return _split(X, y, [[0, 1, 1], [8, 0, 8], [8, 8, 0]], 20_000)


def returning_rows(seed: int) -> Split:
    """Customers who return, with habits that no column explains."""
    rng = np.random.default_rng(seed)
    X, rows = rng.normal(size=(1_000, 5)), rng.integers(1_000, size=4_000)
    y = X[:, 0] + 2 * rng.normal(size=1_000) > 0
    return _split(X[rows], 1 * y[rows], 1 - np.eye(2), 1_500)


def rare_categories(seed: int) -> Split:
    """200 shops of 8 rows each, which decide the label."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(200, size=3_200)
    X = pd.DataFrame({"shop": [f"s{code}" for code in shop], "noise": rng.normal(size=len(shop))})
    return _split(X, rng.integers(3, size=200)[shop], 1 - np.eye(3), 1_600)


def dear_positives(seed: int, n_rows: int, n_positives: int, miss: float, shift) -> Split:
    """A few positives whose mean is `shift`. The test costs weigh 1,000 of them as that share."""
    rng, matrix = np.random.default_rng(seed), np.array([[0, 1], [miss, 0]])
    y = 1 * np.r_[rng.permutation(n_rows) < n_positives, np.arange(5_000) < 1_000]
    X = rng.normal(size=(len(y), len(shift))) + np.outer(y, shift)
    split, share = _split(X, y, matrix, n_rows), n_positives / n_rows
    weights = np.where(y[n_rows:], share * 5, (1 - share) * 5 / 4)
    return split._replace(test_costs=split.test_costs * weights[:, None])


def ten_in_100_000(seed: int) -> Split:
    """Ten dear positives in 100,000 rows."""
    return dear_positives(seed, 100_000, 10, 1e4, [3, 0])


def six_in_2_000(seed: int) -> Split:
    """Six dear positives in 2,000 rows."""
    return dear_positives(seed, 2_000, 6, 500, [2.5, 0, 0, 0, 0])


def prohibitive_price(seed: int) -> Split:
    """A price of a million, on one row in 200 of an otherwise cheap region."""
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(7_000, 1))
    y = (X[:, 0] > 1) | ((X[:, 0] == 1) & (rng.random(len(X)) < 0.005))
    return _split(X, 1 * y, [[0, 1], [1e6, 0]], 2_000)


def interactions(n_rows: int, seed: int = 0) -> Split:
    """Three noisy ordinal classes, from 8 of 20 columns."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 50_000, 20))
    a, b, c, d, e, f, g, h = X.T[:8]
    merit = a * b + np.sin(2 * c) + np.abs(d) * (e > 0) + (f + g + h) / 2
    return _split(
        X, np.digitize(merit + rng.logistic(0, 0.4, len(X)), [0, 1.8]), _ordinal(3), n_rows
    )
