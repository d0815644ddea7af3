"""One update of a monitor, read and checked: the values that it bets on."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import indexable

from skcalib.costs.importance import doubly_robust, may_be_logged, may_be_of_x, refuse_contradiction
from skcalib.costs.log import LoggedCosts
from skcalib.costs.spec import CostSpec
from skcalib.costs.table import check_max_cost, chosen
from skcalib.guarantees.assumptions import check_min_cost
from skcalib.inputs.containers import is_table
from skcalib.inputs.labels import (
    encode,
    is_gap,
    plain,
    positions,
    read_decisions,
    read_truths,
    refuse_near_misses,
    refuse_unrelated,
    sorted_labels,
)
from skcalib.utils.compat import take_rows
from skcalib.utils.parts import part


class Rows(NamedTuple):
    """What `update` was given. `rules` are the decisions and then the baseline's, if any."""

    y: Any
    costs: Any
    X: Any
    rules: list[Any]
    units: np.ndarray


class Batch(NamedTuple):
    """Each row's cost, or its cost above the baseline's; NaN where the outcome is missing."""

    values: np.ndarray
    #: The least that a value can be; None if no row has an outcome to show what the costs are.
    floor: float | None
    reader: Reader
    #: The least that each row's value can be, given its decisions and the costs that it shows.
    at_best: Any = np.nan
    is_whole: Any = True


@part("monitor_reader")
@dataclass(frozen=True)
class Reader:
    """What earlier updates showed about the labels and the rules."""

    known: list[Any] = field(default_factory=list)
    #: For the rule and the baseline, whether a decision has ever differed from a log's own.
    differs: tuple[bool, bool] = (False, False)

    def read(self, rows: Rows, cost_matrix: Any, classes: Any, ends: tuple[Any, Any]) -> Batch:
        """The batch, with the reader that follows it. `ends` are `min_cost` and `max_cost`."""
        present = np.flatnonzero(~_lacks_label(rows.y))
        if not len(present):
            return Batch(np.full(len(rows.units), np.nan), None, self)
        y, costs, X = rows[:3]
        if len(present) < len(rows.units):
            y, costs, X = (
                v if v is None else take_rows(v, present) for v in indexable(y, costs, X)
            )
        spec = self._spec(y, costs, rows.rules, cost_matrix, classes)
        table = np.full((len(rows.units), len(spec.actions)), np.nan)
        table[present] = spec.table(y, costs, X)
        names = ("decisions", "baseline")[: len(rows.rules)]
        own, *other = map(
            spec.allowed_columns, rows.rules, [table] * len(names), names, strict=True
        )
        low, high = _range(spec, table, *ends, needs_both=bool(other))
        reader = replace(self, known=[] if spec.outcomes is None else plain(spec.outcomes))
        log, floor = spec.log(y), float(np.min(low - high if other else low))
        if log is None:
            values = chosen(table, own) - (chosen(table, other[0]) if other else 0.0)
            at_best = _at_best(spec, table, own, other, low, high)
            return Batch(values, floor, reader, at_best, ~np.isnan(table).any(axis=1))
        values, differs = _logged(log, own, low, rows.units, self.differs[0])
        reader = replace(reader, differs=(differs, False))
        if other:
            theirs, they_differ = _logged(log, other[0], high, rows.units, self.differs[1])
            # Rows cancel only between two rules of X, which these draws must not be what shows.
            are_of_x = all(self.differs) and all(
                may_be_of_x(log, c, rows.units) for c in (own, *other)
            )
            values = np.where(are_of_x & (own == other[0]), 0.0, values - theirs)
            reader = replace(reader, differs=(differs, they_differ))
        return Batch(values, floor, reader)

    def _spec(
        self, y: Any, costs: Any, rules: list[Any], cost_matrix: Any, classes: Any
    ) -> CostSpec:
        pairs = zip(rules, ("decisions", "baseline"), strict=False)
        taken = sorted_labels(
            list({a for pair in pairs for a in plain(read_decisions(*pair).distinct)})
        )
        if isinstance(y, LoggedCosts):  # A small batch may not show the action decided.
            named = CostSpec.resolve(cost_matrix, y, costs).actions
            others = taken if classes is None else np.asarray(classes)
            refuse_near_misses(others, named)
            refuse_unrelated(others, named, "the decisions", len(y))
            return CostSpec(
                sorted_labels(plain(named) + plain(others[positions(others, named) < 0]))
            )
        stated = cost_matrix if costs is None else costs
        known = self.known if classes is None else plain(classes)
        if not known and isinstance(stated, list | tuple | np.ndarray) and np.ndim(stated) == 2:
            seen = {*plain(read_truths(y).distinct), *plain(taken)}
            if len(seen) < np.shape(stated)[1]:
                raise ValueError(
                    f"These rows show only the labels {sorted(seen, key=str)}, so it is unclear "
                    f"which {np.shape(stated)[1]} the costs stand for. Pass classes=model.classes_ "
                    "to CostMonitor."
                )
        spec = CostSpec.resolve(cost_matrix, y, costs, known or None, taken)
        strangers = plain(spec.actions[positions(spec.actions, known) < 0])
        if classes is not None and spec.zero_one and strangers:
            raise ValueError(
                f"The label {strangers[0]!r} is none of the classes {known}. Give an outcome that "
                "is not known yet as None or NaN, and set missing=."
            )
        return spec


def _lacks_label(y: Any) -> np.ndarray:
    if is_table(y) or isinstance(y, LoggedCosts):
        return np.zeros(len(y), bool)
    distinct, codes = encode(y)
    return np.array([is_gap(label) for label in distinct])[codes]


def _range(
    spec: CostSpec, table: np.ndarray, least: Any, most: Any, needs_both: bool
) -> tuple[Any, Any]:
    """The least and the largest cost: of each true class, for a matrix."""
    if spec.matrix is not None:
        return (0.0, 1.0) if spec.zero_one else (spec.matrix.min(axis=1), spec.matrix.max(axis=1))
    if needs_both and most is None:
        raise ValueError(
            "Against a baseline, per-example costs need max_cost, a limit that no cost will ever "
            "exceed: one unseen huge cost of the baseline could hide any rise."
        )
    check_min_cost(np.where(np.isnan(table), np.inf, table), least or 0.0)
    check_max_cost(table, most)
    return least or 0.0, np.inf if most is None else most


def _at_best(
    spec: CostSpec, table: np.ndarray, own: np.ndarray, other: list[Any], low: Any, high: Any
) -> np.ndarray:
    if spec.matrix is not None and not spec.zero_one:
        return (spec.matrix[:, own] - (spec.matrix[:, other[0]] if other else 0.0)).min(axis=0)
    least = np.fmax(chosen(table, own), low)
    if not other:
        return least
    return np.where(own == other[0], 0.0, least - np.fmin(chosen(table, other[0]), high))


def _logged(
    log: LoggedCosts, columns: np.ndarray, guess: float, units: np.ndarray, has_differed: bool
) -> tuple[np.ndarray, bool]:
    """Until a decision differs from the log's, this may be its own rule: no weights then."""
    if not may_be_logged(log, columns):
        shares, has_differed = 1 / np.bincount(units)[units], True
        refuse_contradiction(log, columns, shares, units, "a rule's action")
    is_weighted = has_differed and may_be_of_x(log, columns, units)
    return doubly_robust(log, columns, guess) if is_weighted else log.cost, has_differed
