"""Reading the benchmark folder (docs/benchmarks.md gives its format)."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

#: The slow peers meet ours on at most this many training rows, and terms of a text.
CAPPED_ROWS, CAPPED_TERMS = 4_000, 1_000
#: One split of these sets shows too few mistakes to compare models by.
FEW_MISTAKES = {"cardiotocography", "german_credit", "nsl_kdd", "pendigits", "shuttle", "vehicle"}
REPEATS = 3
#: The second collection: mostly noisy tables, on which the strong models differ little.
SECOND_COLLECTION = {
    *("aslib_bnsl_2016", "aslib_graphs_2015", "aslib_maxsat_wpms_2016", "aslib_mip_2016"),
    *("bird_strikes", "churn_tv", "claim_fraud", "covid_tests", "credit_pakdd", "give_me_credit"),
    *("gss_happiness", "heart_attack", "hotel_rooms", "leaves", "mammography", "nhanes_health"),
    *("page_blocks", "portal_rodents", "steel_faults", "wall_robot"),
}
#: No default was chosen on these, and the ablation does not read them.
SET_ASIDE = {
    *("abalone", "ann_thyroid", "aslib_asp_potassco", "aslib_graphs_2015", "aslib_sat12_indu"),
    *("bird_strikes", "covertype_15k", "covid_tests", "force2020_lithology", "german_credit"),
    *("gss_happiness", "leaves", "optdigits", "page_blocks"),
}


class Split(NamedTuple):
    """Training and test rows. Costs are above each row's minimum; labels number the actions."""

    X: Any
    y: np.ndarray | None
    costs: np.ndarray
    matrix: np.ndarray | None
    X_test: Any
    test_costs: np.ndarray

    def encoded(self) -> Split:
        """A raw table as numbers, with indicators of each text column's 30 commonest values."""
        if not isinstance(self.X, pd.DataFrame):
            return self
        one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
        text = make_column_selector(dtype_exclude="number")
        encoder = make_column_transformer((one_hot, text), remainder="passthrough")
        split = self.with_times_as_numbers()
        return self._replace(
            X=encoder.fit_transform(split.X), X_test=encoder.transform(split.X_test)
        )

    def with_times_as_numbers(self) -> Split:
        """A raw table with its times in seconds, and "missing" for missing text."""

        def read(column: pd.Series) -> pd.Series:
            if pd.api.types.is_numeric_dtype(column):
                return column
            if column.name.startswith("time"):
                return pd.to_datetime(column).map(pd.Timestamp.timestamp)
            return column.fillna("missing").astype(object)

        return self._replace(X=self.X.apply(read), X_test=self.X_test.apply(read))

    def frequent_terms(self, count: int) -> Split:
        """Sparse rows with only their most frequent columns."""
        if not sparse.issparse(self.X):
            return self
        frequent = np.argsort(-self.X.getnnz(axis=0))[:count]
        return self._replace(X=self.X[:, frequent], X_test=self.X_test[:, frequent])

    def densified(self) -> Split:
        if not sparse.issparse(self.X):
            return self
        return self._replace(X=self.X.toarray(), X_test=self.X_test.toarray())

    def scaled(self) -> Split:
        """Imputed and standardised; sparse counts are already tf-idf."""
        if sparse.issparse(self.X):
            return self
        split = self.encoded()
        prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(split.X)
        return self._replace(X=prepare.transform(split.X), X_test=prepare.transform(split.X_test))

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
        folds = self.arrays.get("fold")
        tests = [self.arrays["test"]] if folds is None else [folds == f for f in np.unique(folds)]
        return (self.split_at(~test, test) for test in tests)

    def capped_splits(self) -> Iterator[Split]:
        """Splits of at most 4,000 training rows: three where mistakes are few, else the given one.

        A large set repeats with disjoint training rows, and a small one by cross-validation.
        """
        test, rng = self.arrays["test"], np.random.default_rng(0)
        train, repeats = rng.permutation(np.flatnonzero(~test)), 1
        if self.name in FEW_MISTAKES or "fold" in self.arrays:
            repeats = REPEATS
        if len(train) > CAPPED_ROWS or repeats == 1:
            samples = np.array_split(train, max(min(repeats, round(len(train) / CAPPED_ROWS)), 1))
            parts = [(np.sort(sample[:CAPPED_ROWS]), test) for sample in samples]
        else:
            folds = self.arrays.get("fold", rng.permutation(len(test))) % repeats
            parts = [(folds != fold, folds == fold) for fold in range(repeats)]
        return (self.split_at(*part).frequent_terms(CAPPED_TERMS) for part in parts)

    def tuning_splits(self) -> Iterator[Split]:
        """Splits of the training rows alone: one of a large set, or three folds of a small one."""
        rows = np.random.default_rng(1).permutation(np.flatnonzero(~self.arrays["test"]))
        size = min(CAPPED_ROWS, 2 * len(rows) // 3)
        for fold in range(REPEATS if len(rows) < CAPPED_ROWS / 2 else 1):
            turned = np.roll(rows, fold * len(rows) // REPEATS)
            yield self.split_at(np.sort(turned[:size]), np.sort(turned[size : 4 * size]))

    def split(self) -> Split:
        return next(self.splits())

    def split_at(self, train: np.ndarray, test: np.ndarray) -> Split:
        arrays = self.arrays
        if not self.is_dense:
            parts = arrays["data"], arrays["indices"], arrays["indptr"]
            X = sparse.csr_matrix(parts, shape=tuple(arrays["shape"]), dtype=np.float64)
            X = TfidfTransformer(sublinear_tf=True).fit(X[train]).transform(X)
        elif isinstance(X := arrays["X"], pd.DataFrame):
            X = X.iloc
        else:
            X = X.astype(np.float64)
        y = np.searchsorted(arrays["classes"], arrays["y"]) if "y" in arrays else None
        matrix = _shifted(arrays["cost_matrix"]) if "cost_matrix" in arrays else None
        costs = _shifted(arrays["costs"]) if matrix is None else matrix[y]
        labels = None if y is None else y[train]
        return Split(X[train], labels, costs[train], matrix, X[test], costs[test])


def load(folder: Path, names: list[str] | None = None) -> list[DataSet]:
    paths = [folder / f"{name}.npz" for name in names] if names else sorted(folder.glob("*.npz"))
    if not paths:
        raise SystemExit(f"No .npz files in {folder}.")
    return [DataSet(path.stem, np.load(path)) for path in paths]


def load_with_raw_tables(folder: Path, names: list[str] | None = None) -> list[DataSet]:
    """The .npz sets, then the tables in raw/, where a step too low costs 3 and too high 1."""
    sets = load(folder)
    for path in sorted(folder.glob("raw/*.csv.gz")):
        X = pd.read_csv(path)
        y, test = X.pop("grade").to_numpy(), X.pop("test").to_numpy()
        grades = np.unique(y)
        too_low = np.subtract.outer(grades, grades)
        matrix = np.maximum(3 * too_low, -too_low)
        arrays = {"X": X, "y": y, "classes": grades, "cost_matrix": matrix, "test": test}
        sets.append(DataSet(path.name.partition(".")[0], arrays))
    by_name = {data.name: data for data in sets}
    return [by_name[name] for name in names or by_name]


def _shifted(costs: np.ndarray) -> np.ndarray:
    return costs.astype(np.float64) - costs.min(axis=1, keepdims=True)
