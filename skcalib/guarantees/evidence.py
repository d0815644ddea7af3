"""What held-out rows show about a rule, as arrays. Every bound is a function of these."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skcalib.costs.spec import CostSpec
from skcalib.costs.table import chosen
from skcalib.decisions.limit import Limit
from skcalib.decisions.subgroups import Partition
from skcalib.guarantees.assumptions import CostRange, cost_range, sample_of
from skcalib.guarantees.confidence.sample import Extent, Sample
from skcalib.guarantees.options import Options
from skcalib.inputs.labels import plain
from skcalib.theory.bound import CalibrationBound


class Scores(NamedTuple):
    """A model's sum-zero scores on `rows` (all, or a random part), with their costs and sample."""

    rows: np.ndarray | slice
    values: np.ndarray
    shifted: np.ndarray
    sample: Sample
    #: The model's calibration bound under the costs that it is judged by.
    calibration: CalibrationBound


class Rival(NamedTuple):
    """Another rule on the same rows: its actions, and the shifted costs that it predicts."""

    columns: np.ndarray
    costs: np.ndarray
    #: Its own sum-zero scores, when a stated regret speaks of those.
    scores: np.ndarray | None = None


class LearningCurves(NamedTuple):
    """Models with copies on 1/`shrink` of their rows, `ratio` times as far from optimal.

    Each curve is the full model and then its copies. The assumption need hold for only one.
    """

    curves: list[list[Rival]]
    shrink: float
    ratio: float


@dataclass(frozen=True)
class Baseline:
    """The rule to beat: its actions or, without those, the best of some constant actions."""

    name: str = "the best constant action"
    columns: np.ndarray | None = None
    #: The columns of the constant actions in question. None is all, or a rule that is no constant.
    constants: np.ndarray | None = None


@dataclass(frozen=True)
class Evidence:
    """A rule's record on held-out rows. `columns` are its actions, as columns of `table`."""

    spec: CostSpec
    table: np.ndarray
    #: Each row's index into `spec.outcomes`; None when y is the table.
    labels: np.ndarray | None
    columns: np.ndarray
    cost_range: CostRange
    sample: Sample
    assumptions: tuple[str, ...]
    rule: str
    baseline: Baseline = Baseline()
    #: A hash of each row's cell.
    cells: np.ndarray | None = None
    scores: Scores | None = None
    #: Why a model that has sum-zero scores is judged without them.
    unscored: str = ""
    conditional_costs: np.ndarray | None = None
    reference: Rival | None = None
    learning: LearningCurves | None = None
    #: The subgroups to describe, and the limits to check, each with its subgroups.
    subgroups: Partition | None = None
    limits: tuple[tuple[Limit, Partition | None], ...] = ()
    scenarios: dict[str, Evidence] = field(default_factory=dict)

    @classmethod
    def of(
        cls, spec: CostSpec, table: np.ndarray, y: Any, decisions: Any, options: Options, rule: str
    ) -> Evidence:
        """The evidence that the decisions alone give."""
        spec = spec.with_prior(options.class_prior)
        labels, extent = spec.labels(y), cost_range(spec, table, options)
        sample, words = sample_of(spec, table, labels, options)
        words.append(extent.assumption)
        if spec.formula is not None:
            words.append("no earlier step has changed the columns that the costs are computed from")
        if np.isinf(table).any():
            words.append("the actions allowed on a row are known when deciding")
        columns = spec.allowed_columns(decisions, table)
        return cls(spec, table, labels, columns, extent, sample, tuple(filter(None, words)), rule)

    def against(self, baseline: Any, name: str = "the baseline's decisions") -> Evidence:
        """With a baseline: its decision on each row, one action for all, or None for the best."""
        if baseline is None or isinstance(baseline, Baseline):
            return replace(self, baseline=baseline or self.baseline)
        if is_constant := np.ndim(baseline) == 0:
            name = f"always choosing {plain([baseline])[0]!r}"
            baseline = np.full(len(self.table), baseline)
        try:
            columns = self.spec.allowed_columns(baseline, self.table, "baseline")
        except ValueError as error:
            raise ValueError(
                f"The baseline cannot be judged. {error} If it predicts classes, map those to "
                "actions and pass the decisions as baseline."
            ) from error
        return replace(self, baseline=Baseline(name, columns, columns[:1] if is_constant else None))

    @cached_property
    def is_complete(self) -> bool:
        """Whether every cost was measured and every action allowed."""
        return bool(np.isfinite(self.table).all())

    def paid(self, columns: np.ndarray) -> np.ndarray:
        """The cost of these actions; NaN where it was not measured."""
        return chosen(self.table, columns)

    def estimates(self, columns: np.ndarray, *, at_best: bool = False) -> np.ndarray:
        """Values whose mean, over any rows, estimates what these actions cost there.

        A log counts an action that had no chance at the largest cost or, `at_best`, the least.
        """
        return self.paid(columns)

    def mean_cost(self, columns: np.ndarray, *, at_best: bool = False) -> float:
        """The mean of the `estimates`; NaN if nothing shows it."""
        return self.sample.mean(self.estimates(columns, at_best=at_best))

    def by_part(self, columns: np.ndarray, codes: np.ndarray) -> list[float]:
        """The same for the rows of each code."""
        values, ends = (
            self.estimates(columns),
            (np.min(self.cost_range.low), np.max(self.cost_range.high)),
        )
        parts = (codes == code for code in range(codes.max() + 1))
        return [float(np.clip(self.sample.given(p).mean(values[p]), *ends)) for p in parts]

    def cost_interval(self, error: float) -> tuple[float, float]:
        """A lower and an upper bound on the rule's cost."""
        paid, (low, high, _) = self.paid(self.columns), self.cost_range
        return (
            self.sample.lower(self.at_least(paid), low, high, error),
            self.sample.upper(self.at_most(paid), low, high, error, mixture=False),
        )

    def mean_surplus(self, first: np.ndarray, second: np.ndarray) -> float:
        """An estimate of what the `first` rule costs above the `second`; NaN if holes hide it all.

        Only rows on which the two differ tell anything, so the measured ones stand for all those.
        """
        differ, mean = first != second, self.sample.mean
        share = mean(differ.astype(np.float64))
        return share and share * mean(
            np.where(differ, self.paid(first) - self.paid(second), np.nan)
        )

    def n_uncompared(self, first: np.ndarray, second: np.ndarray) -> int:
        """On how many rows two rules differ, and a bound must assume the worst."""
        return int((np.isnan(self.paid(first) - self.paid(second)) & (first != second)).sum())

    def at_most(self, costs: np.ndarray) -> np.ndarray:
        """Costs with the largest possible value in each hole. Nothing is ever imputed."""
        return self._filled(costs, self.cost_range.high)

    def at_least(self, costs: np.ndarray) -> np.ndarray:
        """Costs with the least possible value in each hole."""
        return self._filled(costs, self.cost_range.low)

    def surplus(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The most that the `first` actions can have cost above the `second`."""
        difference = self.at_most(self.paid(first)) - self.at_least(self.paid(second))
        return np.where(first == second, 0.0, difference)

    def reach(self, first: np.ndarray, second: np.ndarray) -> Extent:
        """The most that their `surplus` can be on any row."""
        return self.cost_range.spread

    def upper(self, values: np.ndarray, reach: Extent, error: float) -> float:
        """An upper bound on the mean of a `surplus`, or of a sum of them."""
        return self.sample.upper(values, -reach, reach, error)

    @cached_property
    def surpluses(self) -> np.ndarray:
        """The rule's (K, n) `surplus` over each action; minus infinity where it is forbidden."""
        found = np.subtract(
            self.at_most(self.paid(self.columns)), self.at_least(self.table).T, order="C"
        )
        found[self.columns, np.arange(len(self.columns))] = 0.0
        return found

    @cached_property
    def incurred(self) -> np.ndarray:
        """The most that each decision can have cost above its row's minimum."""
        return self.surpluses.max(axis=0)

    def _filled(self, costs: np.ndarray, value: Any) -> np.ndarray:
        return np.where(gaps, value, costs) if (gaps := np.isnan(costs)).any() else costs
