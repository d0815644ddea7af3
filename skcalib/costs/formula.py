"""Costs that depend on the row: a nested dict whose entries may name a column or compute from X.

A formula is held as an object array, truths by actions, of floats, column names and functions.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import narwhals as nw
import numpy as np

from skcalib.costs.tables import Table, n_rows, read_matrix


def is_formula(cost_matrix: Any) -> bool:
    """Whether a `cost_matrix` has an entry that is a column's name or a function."""
    return next(_terms(cost_matrix), None) is not None


def refuse_formula(cost_matrix: Any, estimator: str) -> None:
    """Raise for an estimator that fixes its rule before it sees a row's costs."""
    for truth, action, term in _terms(cost_matrix):
        raise ValueError(
            f"cost_matrix holds {describe(term)!r} in row {truth!r}, column {action!r}, but "
            f"{estimator} needs every cost to be a finite number. For costs that are a column or "
            f"a function of X, use PlugInCostClassifier({estimator}(), cost_matrix=...)."
        )


def read_formula(cost_matrix: Mapping[Any, Any]) -> Table:
    """The entries with their labels, which are checked as any matrix's are."""
    terms = list(_terms(cost_matrix))

    def read_with(numbers: Any) -> Table:
        matrix = {
            t: dict(row) if isinstance(row, Mapping) else row for t, row in cost_matrix.items()
        }
        for (truth, action, _), number in zip(terms, numbers, strict=True):
            matrix[truth][action] = number
        return read_matrix(matrix)

    # The cells that differ between two readings are the terms, wherever the reader put them.
    constants, numbered = read_with([0] * len(terms)), read_with(range(1, len(terms) + 1))
    entries = constants.values.astype(object)
    for cell in zip(*np.nonzero(numbered.values != constants.values), strict=True):
        entries[cell] = terms[int(numbered.values[cell]) - 1][2]
    return constants._replace(values=entries)


def costs_by_outcome(formula: np.ndarray, X: Any) -> Iterator[np.ndarray]:
    """For each true class in turn, the (n, K) costs that the rows of X would have under it."""
    if X is None:
        raise ValueError("cost_matrix holds a column's name or a function, so it needs X= too.")
    n, values = n_rows(X), {}
    for entries in formula:
        table = np.empty((n, len(entries)))
        for column, entry in enumerate(entries):
            if _is_term(entry) and id(entry) not in values:
                values[id(entry)] = _evaluate(entry, X, n)
            table[:, column] = values.get(id(entry), entry)
        yield table


def describe(entry: Any) -> Any:
    """An entry as JSON can hold it: a function by its name."""
    if callable(entry):
        return f"{getattr(entry, '__name__', type(entry).__name__)}(X)"
    return entry


def _terms(cost_matrix: Any) -> Iterator[tuple[Any, Any, Any]]:
    for truth, row in cost_matrix.items() if isinstance(cost_matrix, Mapping) else ():
        for action, entry in row.items() if isinstance(row, Mapping) else ():
            if _is_term(entry):
                yield truth, action, entry


def _is_term(entry: Any) -> bool:
    if not isinstance(entry, str):
        return callable(entry)
    try:
        float(entry)
    except ValueError:
        return True
    return False


def _evaluate(term: Any, X: Any, n: int) -> np.ndarray:
    name = f"The cost {describe(term)!r}"
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not callable(term) and not (isinstance(frame, nw.DataFrame) and term in frame.columns):
        raise ValueError(
            f"{name} is neither a finite number nor a column of X. A column's name needs X to be "
            "a data frame that still has it, so put any preprocessing inside PlugInCostClassifier. "
            "For an array, give a function such as lambda X: X[:, 0]."
        )
    raw = np.asarray(term(X) if callable(term) else frame[term].to_numpy())
    try:
        values = raw / np.timedelta64(1, "s") if raw.dtype.kind in "mM" else raw.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must give numbers, with none missing: {error}") from None
    if values.shape not in ((), (n,), (n, 1)):
        raise ValueError(f"{name} must give one number for each of {n} rows, got {values.shape}.")
    values = np.broadcast_to(values.ravel(), n)
    if not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values)))
        raise ValueError(
            f"{name} is {values[row]} in row {row}, and a formula must give finite costs. To "
            "forbid an action on a row, pass available= to predict."
        )
    return values
