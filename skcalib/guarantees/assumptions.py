"""What bounds take for granted: the range of the costs and weights, and how rows were drawn."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skcalib.costs.spec import CostSpec
from skcalib.costs.table import check_max_cost, finite_range
from skcalib.guarantees.confidence.sample import Extent, PriorSample, Sample
from skcalib.guarantees.options import Options
from skcalib.inputs.vectors import read_weights


class CostRange(NamedTuple):
    """The least and the largest possible cost; with a matrix, one pair for each true class."""

    low: Extent
    high: Extent
    assumption: str = ""

    @property
    def spread(self) -> Extent:
        """The most by which two actions differ on one row."""
        return self.high - self.low

    @property
    def widest(self) -> float:
        """The largest `spread` of any class."""
        return float(np.max(self.spread))


def cost_range(spec: CostSpec, table: np.ndarray, options: Options) -> CostRange:
    """The range that the matrix or the options give, unless these rows refute it."""
    if spec.matrix is not None:
        check_max_cost(spec.matrix, options.max_cost)
        if spec.zero_one:  # A class that nobody has seen yet is a mistake too.
            return CostRange(0.0, 1.0)
        return CostRange(spec.matrix.min(axis=1), spec.matrix.max(axis=1))
    low = options.min_cost or 0.0
    high = spec.max_cost if options.max_cost is None else options.max_cost
    if high is None:
        raise ValueError(
            "Per-example costs need max_cost, a limit that no cost will ever exceed: one unseen "
            "huge cost could break any bound."
        )
    check_max_cost(table, high)
    # The model may have been fitted on other costs, so those refute only a limit that is a default.
    seen = _seen(spec, table)
    check_min_cost(seen if options.min_cost is None else np.array(finite_range(table)), low)
    ends = [
        f"{value:g}, the {word} seen (state {name} to replace this)"
        if name in options.observed
        else f"{value:g}"
        for value, word, name in [(low, "least", "min_cost"), (high, "largest", "max_cost")]
    ]
    words = f"every cost lies between {ends[0]} and {ends[1]}"
    if seen.min() < low or seen.max() > high:
        words += f", although the model has seen costs from {seen.min():g} to {seen.max():g}"
    return CostRange(float(low), float(high), words)


def check_min_cost(costs: np.ndarray, min_cost: float) -> None:
    """Refuse costs under the limit that a bound relies on."""
    if costs.min() < min_cost:
        raise ValueError(
            f"A cost of {costs.min():g} is below min_cost={min_cost:g}. Pass min_cost, a limit "
            "that no cost ever goes under."
        )


def with_observed_ranges(spec: CostSpec, table: np.ndarray, options: Options) -> Options:
    """The options, with the most extreme values seen for the ends of ranges that they lack."""
    found: dict[str, Any] = {}
    if spec.matrix is None:
        seen = _seen(spec, table)
        if options.max_cost is None and spec.max_cost is None:
            found["max_cost"] = float(seen.max())
        if options.min_cost is None and seen.min() < 0:
            found["min_cost"] = float(seen.min())
    if options.sample_weight is not None and options.max_weight is None:
        found["max_weight"] = float(read_weights(options.sample_weight, table).max())
    return replace(options, **found, observed=tuple(found))


def sample_of(
    spec: CostSpec, table: np.ndarray, labels: np.ndarray | None, options: Options
) -> tuple[Sample, list[str]]:
    """How the rows were drawn, and that in words."""
    if (prior := spec.with_prior(options.class_prior).prior) is not None:
        _check_reweighting(labels, options)
        assert labels is not None
        return PriorSample(labels, prior, options.method), [
            "within each class, the held-out rows are independent draws from the population that "
            "the rule will meet, and did not shape the rule",
            "the classes will be as frequent as class_prior says",
        ]
    units = "rows" if options.groups is None else "groups"
    words = [
        f"the held-out {units} are independent draws from the population that the rule will "
        "meet, and did not shape the rule"
    ]
    weights, limit = None, options.max_weight
    if options.sample_weight is not None:
        weights = read_weights(options.sample_weight, table)
        if limit is None:
            raise ValueError(
                "sample_weight needs max_weight, a limit that no weight will ever exceed: one "
                "unseen heavy row could break any bound."
            )
        if weights.max() > limit:
            raise ValueError(
                f"A weight of {weights.max():g} exceeds the stated max_weight={limit:g}."
            )
        weights = weights / limit
        seen = ", the largest seen" if "max_weight" in options.observed else ""
        words.append(f"each weight depends on its own row alone, and none exceeds {limit:g}{seen}")
    return Sample(len(table), options.groups, weights, options.method), words


def check_every_row(spec: CostSpec, table: np.ndarray, y: Any, options: Options) -> None:
    """Raise if any row, held out or not, refutes a stated range or has an unknown baseline."""
    if "baseline" in options.per_row():
        spec.columns_of(options.baseline, "baseline")
    cost_range(spec, table, options)
    sample_of(spec, table, spec.labels(y), options)


def _seen(spec: CostSpec, table: np.ndarray) -> np.ndarray:
    """The extreme costs of these rows, and of the model's training rows."""
    return np.r_[finite_range(table), spec.seen_range or []]


def _check_reweighting(labels: np.ndarray | None, options: Options) -> None:
    if options.groups is not None or options.sample_weight is not None:
        raise ValueError(
            "A class_prior, given here or on the model, cannot be certified beside groups or "
            "sample_weight. Use a model without one, and put the class frequencies in the weights."
        )
    if options.method not in ("gaffke", "betting"):
        raise ValueError(f"method={options.method!r} does not cover a class_prior: leave it out.")
    if labels is None or (labels < 0).any():
        raise ValueError("With a class_prior, y must hold labels that the prior names.")
