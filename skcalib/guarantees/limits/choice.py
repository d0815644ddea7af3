"""From forecasts on the tuning and the held-out rows to a rule within limits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skcalib.costs.spec import CostSpec
from skcalib.decisions.limit import Limit, MaxRate
from skcalib.decisions.margins import Forecasts
from skcalib.decisions.subgroups import Subgroups
from skcalib.guarantees.assumptions import sample_of
from skcalib.guarantees.confidence.sample import Sample
from skcalib.guarantees.evidence import Baseline
from skcalib.guarantees.limits.diagnosis import diagnose
from skcalib.guarantees.limits.price import Price, price_of
from skcalib.guarantees.limits.rates import RateEvidence
from skcalib.guarantees.limits.testing import count_shown, propose
from skcalib.guarantees.options import Options

#: The numbers of some rows, their expected costs and their class probabilities.
type Part = tuple[np.ndarray, np.ndarray, np.ndarray]
#: The part of the error probability for ruling out constant actions as baselines.
_BASELINE_SHARE = 0.001


class Choice(NamedTuple):
    """The cheapest rule shown to meet the limits."""

    #: A matrix for everyone, and one for each subgroup.
    penalties: np.ndarray
    price: Price
    n_candidates: int
    #: Its part of the error probability of each bound on cost, fixed before it was chosen.
    share: float
    #: The constant actions that keep the limits or, if none is sure to, all of them.
    baseline: Baseline


def check_testable(limits: tuple[Limit, ...]) -> tuple[Limit, ...]:
    """The limits, unless there are none or no sample could show one of them."""
    if not limits:
        raise ValueError("limits is empty. To certify a rule without any, use CertifiedClassifier.")
    for limit in limits:
        if limit.level == (0 if limit.is_at_most else 1):
            raise ValueError(
                f"No number of rows can show that {limit}. Allow a small rate, or rule the action "
                "out with available=."
            )
    return limits


def choose_rule(
    spec: CostSpec,
    table: np.ndarray,
    y: Any,
    options: Options,
    subgroups: Subgroups,
    members: np.ndarray,
    tuning: Part,
    held_out: Part,
) -> Choice:
    """Prepare rules on the tuning rows, and test them on the held-out ones."""
    error, limits, labels = options.error, options.limits, spec.labels(y)
    labels = np.zeros(len(table), int) if labels is None else labels
    max_rates, sentences = [], []
    places = ["", *(f"{name} is {label!r}" for name, label in subgroups.names)]
    for limit in limits:
        max_rate = MaxRate.of(limit, spec.outcomes, spec.actions)
        max_rates += (parts := subgroups.split(limit, max_rate))
        sentences += [(str(limit), places[each.subgroup]) for each in parts]
        named = (
            max_rate.outcomes
            if limit.is_at_most or not max_rate.given_action
            else ~max_rate.outcomes
        )
        if not named[labels].any():
            raise ValueError(f"No row is truly {limit.truth!r}, so nothing can show that {limit}.")

    def forecasts(
        rows: np.ndarray, costs: np.ndarray, chances: np.ndarray
    ) -> tuple[Forecasts, Sample]:
        sample, _ = sample_of(spec, table[rows], labels[rows], options.take(rows))
        costs = np.where(table[rows] == np.inf, np.inf, costs)
        return Forecasts(costs, chances, labels[rows], sample.shares, members[rows]), sample

    (tuned, tuned_sample), (tested, sample) = forecasts(*tuning), forecasts(*held_out)
    penalties, shares, gauges = propose(max_rates, tuned, tuned_sample, sample.n_units, error)
    if not (count := count_shown(penalties, max_rates, tested, sample, error)):
        unit = "rows" if options.groups is None else "groups"
        raise ValueError(diagnose(sentences, gauges, tuned, tested, sample.n_units, unit, error))
    penalty, both = penalties[count - 1], table[np.r_[tuning[0], held_out[0]]]
    return Choice(
        penalty,
        price_of(penalty, gauges, tuned, tested, both, sample.n_units),
        len(penalties),
        shares[count - 1] * (1 - _BASELINE_SHARE),
        _constants_within(max_rates, tested, sample, _BASELINE_SHARE * error / len(max_rates)),
    )


def _constants_within(
    max_rates: Sequence[MaxRate], rows: Forecasts, sample: Sample, error: float
) -> Baseline:
    def breaks(max_rate: MaxRate, column: Any) -> bool:
        if not (max_rate.actions[column] and max_rate.given_action):
            return bool(max_rate.actions[column]) and max_rate.level < 1
        # Its precision is a share of the classes, which only the rows can show to be too low.
        opposite = max_rate._replace(outcomes=~max_rate.outcomes, level=1 - max_rate.level)
        always, members = np.full(len(rows.labels), column), rows.mask_of(max_rate)
        return RateEvidence(opposite, rows.labels, always, sample, members).shows(error)

    allowed = np.flatnonzero(np.isfinite(rows.costs).all(axis=0))
    kept = [column for column in allowed if not any(breaks(rate, column) for rate in max_rates)]
    # A precision that the rows do not refute may still be broken.
    doubted = np.any([rate.actions & rate.given_action for rate in max_rates], axis=0)
    if doubted[kept].all():
        return Baseline()
    return Baseline("the best constant action that keeps the limits", constants=np.array(kept))
