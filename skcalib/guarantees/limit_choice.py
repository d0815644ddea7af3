"""From forecasts on the tuning and the held-out rows to a certified rule within limits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from skcalib.costs.spec import CostSpec
from skcalib.decisions.choice import refuse_rows_without_action
from skcalib.decisions.limit import Ceiling, Limit
from skcalib.decisions.margins import Forecasts
from skcalib.guarantees.assumptions import cost_range, sample_of
from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.evidence import Evidence, labels_of
from skcalib.guarantees.issue import issue
from skcalib.guarantees.limit_bounds import check_limits
from skcalib.guarantees.limit_diagnosis import diagnose
from skcalib.guarantees.limit_testing import last_shown, propose
from skcalib.guarantees.options import Options
from skcalib.guarantees.sample import Sample

#: The numbers of some rows, their expected costs and their class probabilities.
Part = tuple[np.ndarray, np.ndarray, np.ndarray]


def check_testable(limits: tuple[Limit, ...]) -> tuple[Limit, ...]:
    """The limits, unless there are none or no sample could show one of them."""
    if not limits:
        raise ValueError("limits is empty. To certify a rule without any, use CertifiedClassifier.")
    for limit in limits:
        if limit.level == (0 if limit.is_ceiling else 1):
            raise ValueError(
                f"No number of rows can show that {limit}. Allow a small rate, or rule the action "
                "out with available=."
            )
    return limits


class Study:
    """All the rows given to a fit: their costs, labels, allowed actions and how they were drawn."""

    def __init__(
        self, spec: CostSpec, table: np.ndarray, y: Any, available: Any, options: Options
    ) -> None:
        self.spec, self.table, self.y, self.options = spec, table, y, options
        self.labels, self.allowed = labels_of(spec, y), table != np.inf
        if available is not None:
            self.allowed &= available
            refuse_rows_without_action(self.allowed)
        # Any row can refute a stated limit on costs or weights, which should come to light early.
        cost_range(spec, table, options)
        sample_of(spec, table, self.labels, options)

    def choose(
        self, ceilings: Sequence[Ceiling], tuning: Part, held_out: Part, baseline: Any
    ) -> tuple[np.ndarray, RiskCertificate]:
        """The penalty of the cheapest rule shown to meet the limits, and its certificate.

        `baseline` is one action, the decisions on the held-out rows, or None.
        """
        error, limits = self.options.error, self.options.limits
        tuned, tuned_sample = self._forecasts(*tuning)
        tested, sample = self._forecasts(*held_out)
        penalties, gauges = propose(ceilings, tuned, tuned_sample, sample.n_units, error)
        if (penalty := last_shown(penalties, ceilings, tested, sample, error)) is None:
            unit = "rows" if self.options.groups is None else "groups"
            raise ValueError(diagnose(limits, gauges, tuned, tested, sample.n_units, unit, error))
        constant = self._constant_within(ceilings, tuned) if baseline is None else None
        rival, columns = baseline if constant is None else constant, tested.decide(penalty)
        certificate = self._certificate(held_out[0], columns, len(penalties), rival)
        if constant is not None and certificate.baseline:
            name = f"{certificate.baseline}, the best constant action that keeps the limits"
            certificate = replace(certificate, baseline=name)
        return penalty, certificate

    def _forecasts(
        self, rows: np.ndarray, costs: np.ndarray, probabilities: np.ndarray
    ) -> tuple[Forecasts, Sample]:
        labels = np.zeros(len(rows), int) if self.labels is None else self.labels[rows]
        sample, _ = sample_of(self.spec, self.table[rows], labels, self.options.take(rows))
        costs = np.where(self.allowed[rows], costs, np.inf)
        return Forecasts(costs, probabilities, labels, sample.shares), sample

    def _constant_within(self, ceilings: Sequence[Ceiling], rows: Forecasts) -> Any:
        """The cheapest action that keeps the limits if always taken, as referring all does not."""
        for column in np.argsort(rows.shares @ np.where(self.allowed.all(axis=0), rows.costs, 0)):
            always = np.full(len(rows.labels), column)
            counts = [np.array(c.rows(rows.labels, always)) @ rows.shares for c in ceilings]
            pairs = zip(ceilings, counts, strict=True)
            if self.allowed[:, column].all() and all(e <= c.level * n for c, (n, e) in pairs):
                return self.spec.actions[column]
        return None

    def _certificate(
        self, rows: np.ndarray, columns: np.ndarray, count: int, baseline: Any
    ) -> RiskCertificate:
        # The rows chose the rule, so the bounds on its cost must hold for every candidate at once.
        options = replace(self.options.take(rows), n_candidates=count, limits=())
        spec, y = self.spec, _safe_indexing(self.y, rows)
        rule = "the rule that ConstrainedClassifier chose"
        evidence = Evidence.of(spec, self.table[rows], y, spec.actions[columns], options, rule)
        if baseline is not None:
            evidence = evidence.against(baseline, "the baseline")
        certificate = issue(evidence, options)
        checks = check_limits(
            self.options.limits,
            evidence.labels,
            spec.outcomes,
            columns,
            spec.actions,
            evidence.sample,
            self.options.error,
        )
        notes = [
            "The held-out rows only chose among rules prepared on other rows, and the limits hold "
            "together at the stated confidence."
        ]
        if not self.allowed.all():
            notes.append("They hold when predict is told the available actions, as fit was.")
        return replace(
            certificate,
            # The testing shows that the limits hold, but nothing tighter.
            limits=tuple(replace(check, bound=check.limit.level) for check in checks),
            assumption="\n".join([certificate.assumption, *notes]),
        )
