"""What held-out rows show about a model: its decisions, their costs and the range of those."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_consistent_length

from skcalib.costs.metrics import read_weights
from skcalib.costs.models import costs_for, own_costs, unwrap
from skcalib.costs.protocols import HasCosts
from skcalib.costs.spec import CostSpec, check_max_cost, chosen, shift
from skcalib.guarantees.options import Options
from skcalib.guarantees.sample import Sample
from skcalib.theory.bound import CalibrationBound


class CostRange(NamedTuple):
    """Limits on every cost, and on every cost above its row's minimum."""

    low: float
    high: float
    spread: float
    assumption: str


@dataclass(frozen=True)
class Evidence:
    """A model's record on held-out rows. `scores` is None unless they are our sum-zero scores."""

    estimator: Any
    spec: CostSpec
    table: np.ndarray
    columns: np.ndarray
    scores: np.ndarray | None
    limits: CostRange
    sample: Sample
    assumptions: tuple[str, ...]

    @cached_property
    def shifted(self) -> np.ndarray:
        return shift(self.table)

    @cached_property
    def incurred(self) -> np.ndarray:
        """The shifted cost of each decision."""
        return chosen(self.shifted, self.columns)

    @cached_property
    def calibration(self) -> CalibrationBound:
        """The model's calibration bound under the costs that it is judged by."""
        own, matrix = self.estimator.calibration_bound_, self.spec.matrix
        if matrix is None:
            return CalibrationBound(own.loss, max_cost=self.limits.spread, n_actions=own.n_actions)
        return own if matrix is self.estimator.cost_matrix_ else CalibrationBound(own.loss, matrix)


def gather(
    model: Any, X: Any, y: Any, options: Options, *, strict: bool, disjoint: bool
) -> Evidence:
    """Run the model on the rows.

    Unless `strict`, a missing limit on costs or weights is taken from those seen. `disjoint`
    says that the caller split the rows itself, so they cannot be the training set.
    """
    spec = costs_for(model, y, options.cost_matrix, options.costs)
    table = spec.table(y, options.costs, X)
    estimator, features = unwrap(model, X)
    if spec.zero_one and own_costs(estimator) is None:
        raise ValueError(
            f"{type(estimator).__name__} has no costs of its own: pass cost_matrix or costs. For "
            "the error rate, pass cost_matrix=1 - np.eye(n_classes)."
        )
    limits = _cost_range(estimator, spec, table, options, strict)
    weights, weight_assumption = _weights(options, table, strict)
    sample = Sample(len(table), options.groups, weights, options.method)
    if not disjoint:
        refuse_training_data(estimator, features, y, "model")
    scores = None
    if hasattr(estimator, "calibration_bound_"):
        if len(spec.actions) != len(estimator.classes_):
            raise ValueError(
                f"The costs have {len(spec.actions)} actions but the model has "
                f"{len(estimator.classes_)}; bounds on its excess cost need the same actions."
            )
        scores = sum_zero_scores(estimator, features)
        # Ties go where `predict` sends them, whatever order the costs list the actions in.
        order = spec.columns_of(estimator.classes_)
        columns = order[scores.argmax(axis=1)]
        scores = scores if (np.diff(order) > 0).all() else scores[:, np.argsort(order)]
    else:
        columns = spec.columns_of(estimator.predict(features))
    check_consistent_length(table, columns)
    units = "rows" if options.groups is None else "groups"
    independence = (
        f"the held-out {units} are independent draws from the population that the model will "
        "meet, and did not shape the model"
    )
    assumptions = tuple(filter(None, (independence, limits.assumption, weight_assumption)))
    return Evidence(estimator, spec, table, columns, scores, limits, sample, assumptions)


def check_limits(model: Any, y: Any, options: Options, strict: bool) -> None:
    """Raise if these rows break a stated limit on costs or weights, or need one."""
    spec = costs_for(model, y, options.cost_matrix, options.costs)
    table = spec.table(y, options.costs)
    _cost_range(unwrap(model)[0], spec, table, options, strict)
    _weights(options, table, strict)


def refuse_training_data(model: Any, X: Any, y: Any, role: str) -> None:
    """Raise if one of our estimators was fitted on these very rows."""
    estimator, features = unwrap(model, X)
    if isinstance(estimator, HasCosts) and estimator.has_seen(features, y):
        raise ValueError(
            f"These rows are the {role}'s training data, on which no bound is valid. Certify on "
            "held-out rows, or use CertifiedClassifier or cross_validate_bounds."
        )


def sum_zero_scores(estimator: Any, features: Any) -> np.ndarray:
    """The (n, K) scores, also for two actions."""
    scores = np.asarray(estimator.decision_function(features))
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


def _cost_range(
    estimator: Any, spec: CostSpec, table: np.ndarray, options: Options, strict: bool
) -> CostRange:
    if spec.matrix is not None:
        check_max_cost(spec.matrix, options.max_cost)
        matrix = spec.matrix
        return CostRange(float(matrix.min()), float(matrix.max()), float(shift(matrix).max()), "")
    # What the model knows about per-example costs counts only if it was fitted on such costs.
    fitted = estimator if getattr(estimator, "cost_matrix_", "foreign") is None else None
    high = getattr(fitted, "max_cost", None) if options.max_cost is None else options.max_cost
    low, least_seen = options.min_cost or 0.0, float(table.min())
    check_max_cost(table, high)
    if least_seen < low and (strict or options.min_cost is not None):
        raise ValueError(
            f"A cost of {least_seen:g} is below min_cost={low:g}. Pass min_cost, a limit that no "
            "cost ever goes under."
        )
    if high is not None and least_seen >= low:
        return CostRange(low, high, high - low, f"every cost lies between {low:g} and {high:g}")
    if strict:
        raise ValueError(
            "Per-example costs need max_cost, a limit that no cost will ever exceed: one unseen "
            "huge cost could break any bound."
        )
    seen = np.r_[least_seen, table.max(), getattr(fitted, "cost_range_", [])]
    bound = getattr(fitted, "calibration_bound_", None)
    spread = max(float(shift(table).max()), bound.max_cost if bound else 0.0)
    assumption = (
        f"no cost exceeds the largest seen, {seen.max():g}, and none is further than {spread:g} "
        "above its row's minimum (state max_cost to replace this)"
    )
    return CostRange(float(seen.min()), float(seen.max()), spread, assumption)


def _weights(options: Options, table: np.ndarray, strict: bool) -> tuple[np.ndarray | None, str]:
    if options.sample_weight is None:
        return None, ""
    weights, limit = read_weights(options.sample_weight, table), options.max_weight
    if limit is None and weights.min() == weights.max():
        return None, "all weights are equal"
    if limit is None and strict:
        raise ValueError(
            "sample_weight needs max_weight, a limit that no weight will ever exceed: one unseen "
            "heavy row could break any bound."
        )
    if limit is None:
        return weights / weights.max(), f"no weight exceeds the largest seen, {weights.max():g}"
    if weights.max() > limit:
        raise ValueError(f"A weight of {weights.max():g} exceeds the stated max_weight={limit:g}.")
    return weights / limit, f"each weight depends on its own row alone, and none exceeds {limit:g}"
