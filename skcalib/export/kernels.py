"""Kernel expansions in a graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from skcalib.convex.features.kernels import RADIAL, SHORT, Kernel
from skcalib.costs.formula import describe
from skcalib.data.rows import dense
from skcalib.decisions.pricing import normalised
from skcalib.export.functions import by_blocks, times
from skcalib.export.graph import refusal

#: For kernels that add up over the columns: what a pair of entries adds to the distance.
_TERMS: dict[str, Callable[[Any, Any], Any]] = {
    "laplacian": lambda x, y: abs(x - y),
    "chi2": lambda x, y: np.square(x - y) / np.maximum(x + y, np.finfo(float).tiny),
}


def expansion(kernel: Kernel, landmarks: Any, weights: np.ndarray, X: Any) -> Any:
    """The kernel of each row against the landmarks, times the (landmarks, outputs) weights."""
    name, gamma, params = kernel.name, kernel.gamma, kernel.params
    if callable(name):
        raise refusal(f"The kernel {describe(name)}, a Python function,", "Use a named kernel.")
    if name == "precomputed":
        return X[:, landmarks] @ weights
    landmarks, width = landmarks.astype(np.float64), len(weights)
    if name in RADIAL:
        is_sparse = sparse.issparse(landmarks)
        centre = 0.0 if is_sparse else landmarks.mean(axis=0)
        plain = Kernel(name, warp=kernel.warp)
        X, landmarks = plain.embed(X, centre), kernel.embed(landmarks, centre)
        X = X if kernel.metric is None else times(X, kernel.metric)
    elif name == "cosine":
        X, landmarks = unit_rows(X), normalize(landmarks)
    elif (terms := _TERMS.get(name.removeprefix("additive_"))) is not None:
        landmarks, width = dense(landmarks), int(np.prod(landmarks.shape))

    def against(block: Any) -> Any:
        match name:
            case "exponential":
                return np.exp(-gamma * np.sqrt(squared_distances(block, landmarks)))
            case "rbf":
                return np.exp(-gamma * squared_distances(block, landmarks))
            case "cosine":
                return times(block, landmarks.T)
            case "poly" | "polynomial":
                return (gamma * times(block, landmarks.T) + params["coef0"]) ** params["degree"]
            case "sigmoid":
                return np.tanh(gamma * times(block, landmarks.T) + params["coef0"])
        assert terms is not None
        distances = terms(block[:, None], landmarks).sum(axis=2)
        return -distances if name == "additive_chi2" else np.exp(-gamma * distances)

    return by_blocks(lambda block: against(block) @ weights, X, width)


def squared_distances(X: Any, points: Any) -> Any:
    """Of each row to each point. As in `Kernel`, a row is at exactly 0 from itself."""
    own, theirs = (X * X).sum(axis=1, keepdims=True), row_norms(points, squared=True)
    if sparse.issparse(points):
        return np.maximum(times(X, -2 * points.T) + SHORT * own + SHORT * theirs, 0.0)
    right = np.vstack([-2 * points.T, np.full(len(points), SHORT), SHORT * theirs])
    squared = np.hstack([X, own, np.zeros_like(own) + 1]) @ right
    return squared.apply("Relu", squared)


def unit_rows(X: Any) -> Any:
    """Each row over its length."""
    return np.sign(X) * np.sqrt(normalised(X * X))
