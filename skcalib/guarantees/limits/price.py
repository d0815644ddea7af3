"""What limits add to a rule's cost, and how much of that more rows would remove: estimates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from skcalib.decisions.margins import Forecasts, Gauge
from skcalib.decisions.multipliers import decisions, find_multipliers
from skcalib.guarantees.limits.diagnosis import pooled, two_digits

_FACTORS = 2.0 ** np.arange(1, 11)


class Price(NamedTuple):
    """Each held-out row's column without limits, and with the limits just met but not proven."""

    unlimited: np.ndarray
    just_met: np.ndarray | None
    #: The held-out units that would halve the rule's distance from the second.
    rows_to_halve: int | None


def price_of(
    penalty: np.ndarray,
    gauges: Sequence[Gauge],
    tuning: Forecasts,
    held_out: Forecasts,
    table: np.ndarray,
    n_units: int,
) -> Price:
    """For the rule of this penalty. `table` holds the costs of the tuning and the held-out rows."""
    rows, exact, tested = pooled(gauges, tuning, held_out)
    costs, last = rows.costs if np.isnan(table).any() else table, slice(len(tuning.labels), None)

    def cost(columns: np.ndarray) -> float:
        return float(rows.shares @ costs[np.arange(len(columns)), columns])

    unlimited = held_out.costs.argmin(axis=1)
    if (found := find_multipliers(rows, exact, 0.0)) is None:
        return Price(unlimited, None, None)
    just_met = decisions(rows, exact, found)
    least, own = cost(just_met), cost(rows.decide(penalty))
    # Testing ends where the unluckiest of the limits that bind fails: the median of that margin.
    margin = ndtri(0.5 ** (1 / max(sum(each.size > 0 for each in found), 1)))
    for factor in _FACTORS if own > least else ():
        grown = [gauge.grown(factor) for gauge in tested]
        safer = find_multipliers(rows, grown, margin, found)
        if safer is not None and cost(decisions(rows, grown, safer)) <= (least + own) / 2:
            return Price(unlimited, just_met[last], two_digits(factor * n_units))
    return Price(unlimited, just_met[last], None)
