"""Choosing a rule that meets every limit, by fixed-sequence testing (docs/theory-limits.md)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr

from skcalib.decisions.limit import MaxRate
from skcalib.decisions.margins import Forecasts, Gauge
from skcalib.decisions.multipliers import Multiplier, decisions, find_multipliers
from skcalib.decisions.path import candidate_penalties
from skcalib.guarantees.confidence.sample import Sample
from skcalib.guarantees.limits.rates import RateEvidence

#: The part of the error probability that is spread evenly, in case the margins mislead.
_EVEN_SHARE = 0.1


class Proposal(NamedTuple):
    """Candidate rules, from the safest to the cheapest, and the gauges that ordered them."""

    penalties: list[np.ndarray]
    #: Each one's part of the error probability of the bounds on cost. They sum to 1.
    shares: np.ndarray
    gauges: list[Gauge]


def propose(
    max_rates: Sequence[MaxRate], rows: Forecasts, sample: Sample, n_test_units: int, error: float
) -> Proposal:
    """Candidates from the tuning rows. Of the held-out rows it must know only their number."""
    scale = n_test_units / sample.n_units
    gauges = [Gauge.of(rate, _as_tested(rate, rows, sample), scale, error) for rate in max_rates]
    if not sample.is_plain:
        found = find_multipliers(rows, gauges, 0.0) or [Multiplier()] * len(gauges)
        columns = decisions(rows, gauges, found)
        gauges = [g.grown(_efficiency(g.max_rate, rows, columns, sample, error)) for g in gauges]
    penalties, margins = zip(*candidate_penalties(rows, gauges), strict=True)
    # Each gets the chance that the testing ends with it, were the margins normal.
    passing = ndtr(np.minimum.accumulate(margins)).prod(axis=1)
    # Smoothed, since neighbours that tie on these rows will differ on the held-out ones.
    ending = gaussian_filter1d(-np.diff(passing, append=0.0), sigma=2) + np.finfo(float).tiny
    return Proposal(
        list(penalties),
        (1 - _EVEN_SHARE) * ending / ending.sum() + _EVEN_SHARE / len(ending),
        gauges,
    )


def count_shown(
    penalties: Sequence[np.ndarray],
    max_rates: Sequence[MaxRate],
    rows: Forecasts,
    sample: Sample,
    error: float,
) -> int:
    """How many candidates pass before the first that fails a test.

    The last of them breaks a limit with chance at most `error`. That needs no union bound: to err,
    the test of one fixed limit on the first candidate that breaks any must pass.
    """
    for count, penalty in enumerate(penalties):
        columns = rows.decide(penalty)
        if not all(
            RateEvidence(rate, rows.labels, columns, sample, rows.mask_of(rate)).shows(error)
            for rate in max_rates
        ):
            return count
    return len(penalties)


def _as_tested(max_rate: MaxRate, rows: Forecasts, sample: Sample) -> Forecasts:
    """The rows with the shares that they have in a rate within some true classes."""
    if max_rate.given_action:
        return rows
    shares, condition = rows.shares.copy(), max_rate.outcomes[rows.labels]
    if (members := rows.mask_of(max_rate)) is not None:
        condition &= members
    shares[condition] = sample.given(condition).shares
    return replace(rows, shares=shares)


def _efficiency(
    max_rate: MaxRate, rows: Forecasts, columns: np.ndarray, sample: Sample, error: float
) -> float:
    """What a grouped or weighted row is worth in plain rows, judged by the width of its bound."""

    def information(design: Sample) -> float:
        evidence = RateEvidence(max_rate, rows.labels, columns, design, rows.mask_of(max_rate))
        bound, rate = evidence.upper(error), evidence.rate()
        return bound * (1 - bound) / (bound - rate) ** 2 if rate < bound < 1 else np.nan

    ratio = information(sample) / information(Sample(len(columns)))
    return sample.n_units / len(columns) if np.isnan(ratio) else ratio
