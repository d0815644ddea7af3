"""Why no rule was shown to meet the limits. These are estimates, for an error message."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from skcalib.decisions.limit import Limit
from skcalib.decisions.margins import Forecasts, Gauge
from skcalib.decisions.multipliers import find_multipliers

# The advice aims this many standard errors inside each limit, so that the next fit likely passes.
_ADVISED_MARGIN = 1.5
# Sample sizes are tried in these steps, up to about 4,000 times the least that could do.
_GROWTH, _MAX_STEPS = 2**0.5, 24
# A precision counts as attainable once about this many rows attain it.
_FEWEST_ROWS = 5


def diagnose(
    limits: Sequence[Limit],
    gauges: Sequence[Gauge],
    tuning: Forecasts,
    held_out: Forecasts,
    n_units: int,
    unit: str,
    error: float,
) -> str:
    """Whether the limits conflict, or how many held-out units would do in place of `n_units`."""
    rows = Forecasts(*map(np.concatenate, zip(astuple(tuning), astuple(held_out), strict=True)))
    exact = [_hopeful(Gauge.of(gauge.max_rate, rows)) for gauge in gauges]
    if find_multipliers(rows, exact, 0.0) is None:
        return _conflict(limits, exact, rows)
    share = len(tuning.labels) / len(rows.labels)
    pooled = [
        replace(plain, scale=gauge.scale * share, critical=gauge.critical, noise=gauge.noise)
        for plain, gauge in zip(exact, gauges, strict=True)
    ]
    factor, is_enough = _growth_needed(rows, pooled, error)
    needed = _two_digits(factor * n_units)
    return (
        f"{n_units:,} held-out {unit} are too few to show, with {100 * (1 - error):.10g}% "
        f"confidence, that {_listed(limits)}. That would take {'about' if is_enough else 'over'} "
        f"{needed:,} held-out {unit}: {needed - n_units:,} more {unit}. Give fit about "
        f"{_two_digits(10 * factor) / 10:,g} times the data, raise test_size, or relax a limit."
    )


def _hopeful(gauge: Gauge) -> Gauge:
    """The search doubts a precision on few rows, but that calls for more rows, not for despair."""
    if not gauge.max_rate.given_action:
        return gauge
    return replace(gauge, base=gauge.base * min(_FEWEST_ROWS * gauge.max_rate.level, 1))


def _conflict(limits: Sequence[Limit], gauges: Sequence[Gauge], rows: Forecasts) -> str:
    involved = list(range(len(limits)))
    for index in range(len(limits)):
        others = [other for other in involved if other != index]
        if find_multipliers(rows, [gauges[other] for other in others], 0.0) is None:
            involved = others
    problem = (
        "limits conflict" if len(involved) > 1 else "limit conflicts with what the model can do"
    )
    return (
        f"The {problem}: on the {len(rows.labels):,} rows searched, no rule on this model's "
        f"estimates was found under which {_listed([limits[index] for index in involved])}. Relax "
        "a limit, add an action such as a referral, or use a better model."
    )


def _growth_needed(rows: Forecasts, gauges: Sequence[Gauge], error: float) -> tuple[float, bool]:
    """A factor on the rows, and whether it was found to be enough."""
    # Even a rule that never errs needs log(error) / log(1 - level) trials.
    fewest = [
        np.log(error)
        / np.log1p(-g.max_rate.level)
        / (g.scale * (g.base + g.per_row.sum(axis=1))[1])
        for g in gauges
        if g.max_rate.level < 1
    ]
    for factor in max([1.0, *fewest]) * _GROWTH ** np.arange(1, _MAX_STEPS + 1):
        if find_multipliers(rows, [g.grown(factor) for g in gauges], _ADVISED_MARGIN) is not None:
            return factor, True
    return factor, False


def _listed(limits: Sequence[Limit]) -> str:
    return ", and ".join(map(str, limits))


def _two_digits(number: float) -> int:
    """Rounded up to two significant digits."""
    unit = 10 ** max(int(np.log10(number)) - 1, 0)
    return int(np.ceil(number / unit)) * unit
