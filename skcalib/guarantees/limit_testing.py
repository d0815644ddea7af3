"""Choosing a rule that meets every limit, by fixed-sequence testing (docs/theory-limits.md)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skcalib.decisions.limit import Ceiling
from skcalib.decisions.margins import Forecasts, Gauge
from skcalib.decisions.multipliers import Multiplier, decisions, find_multipliers
from skcalib.decisions.path import candidate_penalties
from skcalib.guarantees.limit_bounds import RateEvidence
from skcalib.guarantees.sample import Sample


class Proposal(NamedTuple):
    """Candidate rules, from the safest to the cheapest, and the gauges that ordered them."""

    penalties: list[np.ndarray]
    gauges: list[Gauge]


def propose(
    ceilings: Sequence[Ceiling], rows: Forecasts, sample: Sample, n_test_units: int, error: float
) -> Proposal:
    """Candidates from the tuning rows. Of the held-out rows it must know only their number."""
    gauges = [Gauge.of(c, rows, n_test_units / sample.n_units, error) for c in ceilings]
    if not sample.is_plain:
        found = find_multipliers(rows, gauges, 0.0) or [Multiplier()] * len(gauges)
        columns = decisions(rows, gauges, found)
        gauges = [g.grown(_efficiency(g.ceiling, rows, columns, sample, error)) for g in gauges]
    return Proposal(candidate_penalties(rows, gauges), gauges)


def last_shown(
    penalties: Sequence[np.ndarray],
    ceilings: Sequence[Ceiling],
    rows: Forecasts,
    sample: Sample,
    error: float,
) -> np.ndarray | None:
    """The last candidate before the first that fails a test; None if that is the very first.

    It breaks a limit with chance at most `error`. No share is needed for each limit or candidate:
    to err, the test of one fixed limit on the first candidate that breaks any must pass.
    """
    shown = None
    for penalty in penalties:
        columns = rows.decide(penalty)
        if not all(
            RateEvidence(c, rows.labels, columns, sample).shows(c.level, error) for c in ceilings
        ):
            break
        shown = penalty
    return shown


def _efficiency(
    ceiling: Ceiling, rows: Forecasts, columns: np.ndarray, sample: Sample, error: float
) -> float:
    """What a grouped or weighted row is worth in plain rows, judged by the width of its bound."""

    def information(design: Sample) -> float:
        evidence = RateEvidence(ceiling, rows.labels, columns, design)
        bound, rate = evidence.upper(error), evidence.rate()
        return bound * (1 - bound) / (bound - rate) ** 2 if rate < bound < 1 else np.nan

    ratio = information(sample) / information(Sample(len(columns)))
    return sample.n_units / len(columns) if np.isnan(ratio) else ratio
