"""Why no rule was shown to meet the limits. These are estimates, for an error message."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skcalib.decisions.margins import Forecasts, Gauge
from skcalib.decisions.multipliers import find_multipliers

# The advice aims this many standard errors inside each limit, so that the next fit likely passes.
_ADVISED_MARGIN = 1.5
# Sample sizes are tried in these steps, up to about 4,000 times the least that could do.
_GROWTH, _MAX_STEPS = 2**0.5, 24
# A precision counts as attainable once about this many rows attain it.
_FEWEST_ROWS = 5
_MOST_NAMED = 5


def diagnose(
    sentences: Sequence[tuple[str, str]],
    gauges: Sequence[Gauge],
    tuning: Forecasts,
    held_out: Forecasts,
    n_units: int,
    unit: str,
    error: float,
) -> str:
    """Whether the limits conflict, or how many held-out units would do in place of `n_units`.

    `sentences` hold each gauge's limit, and then its subgroup or nothing.
    """
    rows, exact, tested = pooled(gauges, tuning, held_out)
    scarcest = _scarcest(sentences, gauges, held_out, error)
    if find_multipliers(rows, exact, 0.0) is None:
        return _conflict(sentences, exact, rows) + scarcest
    factor, is_enough = _growth_needed(rows, tested, error)
    needed, limits = two_digits(factor * n_units), dict.fromkeys(each for each, _ in sentences)
    return (
        f"{n_units:,} held-out {unit} are too few to show, with {100 * (1 - error):.10g}% "
        f"confidence, that {', and '.join(limits)}. That would take "
        f"{'about' if is_enough else 'over'} {needed:,} held-out {unit}: {needed - n_units:,} more "
        f"{unit}. Give fit about {two_digits(10 * factor) / 10:,g} times the data, raise "
        f"test_size, or relax a limit.{scarcest}"
    )


def pooled(
    gauges: Sequence[Gauge], tuning: Forecasts, held_out: Forecasts
) -> tuple[Forecasts, list[Gauge], list[Gauge]]:
    """Both parts' rows, with the gauges on them: for just meeting the limits, and for the test."""
    parts = zip(vars(tuning).values(), vars(held_out).values(), strict=True)
    rows = Forecasts(*map(np.concatenate, parts))
    exact = [_hopeful(Gauge.of(gauge.max_rate, rows)) for gauge in gauges]
    share = len(tuning.labels) / len(rows.labels)
    tested = [
        replace(plain, scale=gauge.scale * share, critical=gauge.critical, noise=gauge.noise)
        for plain, gauge in zip(exact, gauges, strict=True)
    ]
    return rows, exact, tested


def _scarcest(
    sentences: Sequence[tuple[str, str]], gauges: Sequence[Gauge], rows: Forecasts, error: float
) -> str:
    """The subgroups with too few held-out rows for any rule, or else the one nearest to that."""
    found = []
    for (_, subgroup), gauge in zip(sentences, gauges, strict=True):
        rate = gauge.max_rate
        relevant = rate.outcomes[rows.labels[rows.rows_of(rate)]] | rate.given_action
        count, fewest = int(relevant.sum()), rate.fewest_rows(error)
        words = f"where {subgroup}, a limit rests on {count:,} of the held-out rows and needs"
        found += [(count / fewest, f"{words} at least {fewest:,.0f}")] * bool(subgroup)
    found.sort()
    named = [words for share, words in found[:_MOST_NAMED] if share < 1 or words == found[0][1]]
    advice = "A small subgroup can be merged with another."
    return f" Rows are scarcest by subgroup: {'; '.join(named)}. {advice}" * bool(named)


def _hopeful(gauge: Gauge) -> Gauge:
    """The search doubts a precision on few rows, but that calls for more rows, not for despair."""
    if not gauge.max_rate.given_action:
        return gauge
    return replace(gauge, base=gauge.base * min(_FEWEST_ROWS * gauge.max_rate.level, 1))


def _conflict(
    sentences: Sequence[tuple[str, str]], gauges: Sequence[Gauge], rows: Forecasts
) -> str:
    limits = [limit + f" (where {subgroup})" * bool(subgroup) for limit, subgroup in sentences]
    involved = list(range(len(limits)))
    for index in range(len(limits)):
        others = [other for other in involved if other != index]
        if find_multipliers(rows, [gauges[other] for other in others], 0.0) is None:
            involved = others
    listed = ", and ".join(limits[index] for index in involved)
    problem = (
        "limits conflict" if len(involved) > 1 else "limit conflicts with what the model can do"
    )
    return (
        f"The {problem}: on the {len(rows.labels):,} rows searched, no rule on this model's "
        f"estimates was found under which {listed}. Relax "
        "a limit, add an action such as a referral, or use a better model."
    )


def _growth_needed(rows: Forecasts, gauges: Sequence[Gauge], error: float) -> tuple[float, bool]:
    """A factor on the rows, and whether it was found to be enough."""
    fewest = [
        g.max_rate.fewest_rows(error) / (g.scale * (g.base + g.per_row.sum(axis=1))[1])
        for g in gauges
    ]
    for factor in max([1.0, *fewest]) * _GROWTH ** np.arange(1, _MAX_STEPS + 1):
        if find_multipliers(rows, [g.grown(factor) for g in gauges], _ADVISED_MARGIN) is not None:
            return factor, True
    return factor, False


def two_digits(number: float) -> int:
    """Rounded up to two significant digits."""
    unit = 10 ** max(int(np.log10(number)) - 1, 0)
    return int(np.ceil(number / unit)) * unit
