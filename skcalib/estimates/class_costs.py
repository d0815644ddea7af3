"""Per-example costs that depend on the class alone, which a classifier can then follow."""

import numpy as np

from skcalib.costs.table import shift
from skcalib.data.examples import Examples
from skcalib.decisions.pricing import with_minimum_apart

#: Costs of one class that differ by less than this share of their size differ by rounding.
_SAME_COST = 1e-6


def costs_vary_within_classes(examples: Examples) -> bool:
    """Whether two rows of one class differ in what decides: their costs above the minimum."""
    if not examples.spec.is_per_example or examples.labels is None:
        return examples.labels is None
    table, measured = examples.table, np.isfinite(examples.table)
    # With holes the row's minimum is unknown, so the costs themselves must agree.
    table = shift(table) if measured.all() else np.where(measured, table, np.nan)
    gaps = np.abs(table - _class_means(table, examples.labels)[examples.labels])
    return bool((gaps > _SAME_COST * np.nanmax(np.abs(table))).any())


def class_costs(examples: Examples) -> np.ndarray:
    """The mean cost of each action for each class, with the minimum apart."""
    table, labels = examples.table, examples.labels
    means = _class_means(np.where(np.isfinite(table), table, np.nan), labels)
    if np.isnan(means).any():
        means = np.where(np.isnan(means), _class_means(examples.completed()[0], labels), means)
    return with_minimum_apart(means)


def _class_means(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    counted = ~np.isnan(table)
    sums, counts = (
        np.column_stack([np.bincount(labels, column) for column in values.T])
        for values in (np.where(counted, table, 0.0), counted)
    )
    return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
