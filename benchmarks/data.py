"""Reading the benchmark folder (docs/benchmarks.md gives its format)."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


class Split(NamedTuple):
    """Training and test rows. Costs are above each row's minimum; labels number the actions."""

    X: Any
    y: np.ndarray | None
    costs: np.ndarray
    matrix: np.ndarray | None
    X_test: Any
    test_costs: np.ndarray

    def scaled(self) -> "Split":
        """Imputed and standardised; sparse counts are already tf-idf."""
        if sparse.issparse(self.X):
            return self
        prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(self.X)
        return self._replace(X=prepare.transform(self.X), X_test=prepare.transform(self.X_test))

    @property
    def stated_costs(self) -> Any:
        """The `cost_matrix` of our estimators."""
        if self.matrix is None:
            return "precomputed"
        return {truth: dict(enumerate(row)) for truth, row in enumerate(self.matrix)}

    @property
    def target(self) -> np.ndarray:
        return self.costs if self.matrix is None else self.y

    def paid(self, actions: np.ndarray) -> np.ndarray:
        """The cost of each test decision."""
        return self.test_costs[np.arange(len(self.test_costs)), actions]


@dataclass(frozen=True)
class DataSet:
    name: str
    arrays: Any

    @property
    def is_dense(self) -> bool:
        return "X" in self.arrays

    def splits(self) -> Iterator[Split]:
        """The official folds if there are any, else the one given split."""
        arrays = self.arrays
        if self.is_dense:
            X = arrays["X"].astype(np.float64)
        else:
            parts = arrays["data"], arrays["indices"], arrays["indptr"]
            X = sparse.csr_matrix(parts, shape=tuple(arrays["shape"]), dtype=np.float64)
        y = np.searchsorted(arrays["classes"], arrays["y"]) if "y" in arrays else None
        matrix = _shifted(arrays["cost_matrix"]) if "cost_matrix" in arrays else None
        costs = _shifted(arrays["costs"]) if matrix is None else matrix[y]
        folds = arrays.get("fold")
        for test in [arrays["test"]] if folds is None else [folds == f for f in np.unique(folds)]:
            train_X, test_X = X[~test], X[test]
            if not self.is_dense:
                tf_idf = TfidfTransformer(sublinear_tf=True).fit(train_X)
                train_X, test_X = tf_idf.transform(train_X), tf_idf.transform(test_X)
            labels = None if y is None else y[~test]
            yield Split(train_X, labels, costs[~test], matrix, test_X, costs[test])

    def split(self) -> Split:
        return next(self.splits())


def load(folder: Path, names: list[str] | None = None) -> list[DataSet]:
    paths = [folder / f"{name}.npz" for name in names] if names else sorted(folder.glob("*.npz"))
    if not paths:
        raise SystemExit(f"No .npz files in {folder}.")
    return [DataSet(path.stem, np.load(path)) for path in paths]


def _shifted(costs: np.ndarray) -> np.ndarray:
    return costs.astype(np.float64) - costs.min(axis=1, keepdims=True)
