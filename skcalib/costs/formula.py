"""Costs that depend on the row: a nested dict whose entries may name a column or compute from X.

A formula is held as an object array, truths by actions, of floats, column names and functions.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from skcalib.inputs.containers import is_frame, n_rows
from skcalib.inputs.entries import as_floats
from skcalib.inputs.tables import Table, read_matrix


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

    # The entries that differ between two readings are the terms, wherever the reader put them.
    constants, numbered = read_with([0] * len(terms)), read_with(range(1, len(terms) + 1))
    entries = constants.values.astype(object)
    for entry in zip(*np.nonzero(numbered.values != constants.values), strict=True):
        entries[entry] = terms[int(numbered.values[entry]) - 1][2]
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


def refuse_altered(formula: np.ndarray, given: Any, received: Any) -> None:
    """Raise if the steps that turned X from `given` into `received` changed a cost."""
    columns = nw.from_native(given).columns if is_frame(given) else ()
    for term in filter(_is_term, formula.ravel()) if received is not given else ():
        if not callable(term) and term not in columns:
            continue  # A step made the column, so it has no earlier value.
        after = _evaluate(term, received, n_rows(received))
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            if np.allclose(_evaluate(term, given, len(after)), after, rtol=1e-6, atol=0):
                continue
        raise ValueError(
            f"An earlier step of the Pipeline changes what the cost {describe(term)!r} reads, so "
            "it may no longer be in your units. Put those steps inside PlugInCostClassifier, or "
            "pass a cost_matrix for X as it is given."
        )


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
    values = as_floats(term(X) if callable(term) else frame[term].to_numpy())
    if (values == -np.inf).any():
        raise ValueError(f"{name} must give numbers, and row {values.argmin()} is none.")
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
