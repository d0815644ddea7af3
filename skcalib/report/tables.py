"""The parts of a report that describe the rows tested: counts and estimates."""

from typing import Any

import numpy as np

from skcalib.costs.table import chosen
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.logged import LoggedEvidence
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.guarantees.reporting.wording import number
from skcalib.inputs.labels import plain
from skcalib.metrics.record import Record
from skcalib.plot.breakdown import CostBreakdownDisplay
from skcalib.report.markup import Markup, heading, paragraphs, table, tag

#: A grid of more rows or columns does not fit a page, so only its dearest cells are listed.
_WIDEST_GRID, _MOST_LISTED = 16, 15
#: Headings of more characters in all are replaced by numbers.
_HEADER_ROOM = 48
#: The rows are cut into this many bands of predicted cost, of at least so many rows each.
_BANDS, _BAND_ROWS = 5, 30


def decisions(evidence: Evidence) -> list[Markup]:
    """How often each action is taken, beside the baseline or the log."""
    actions, rules = plain(evidence.spec.actions), {"The rule": evidence.columns}
    if evidence.baseline.columns is not None and evidence.baseline.constants is None:
        rules["The baseline"] = evidence.baseline.columns
    elif isinstance(evidence, LoggedEvidence):
        rules["The log"] = evidence.log.columns
    counts = np.array([np.bincount(each, minlength=len(actions)) for each in rules.values()]).T
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: 2 * _MOST_LISTED])
    rows = ([actions[at], *(_share(n, len(evidence.columns)) for n in counts[at])] for at in shown)
    rest = [f"The {len(actions) - len(shown):,} rarest actions are left out."]
    return [
        tag("h2", "What the rule decides"),
        table(["Action", *rules], rows),
        *paragraphs(rest * (len(shown) < len(actions)), "note"),
    ]


def confusion(evidence: Evidence, y: Any) -> list[Markup]:
    """The rows and the part of the mean cost for each truth and action. A log shows no truths."""
    paid = evidence.paid(evidence.columns)
    weights = evidence.sample.shares * ~np.isnan(paid)
    if isinstance(evidence, LoggedEvidence):
        return []
    record = Record(np.nan_to_num(evidence.table, posinf=np.inf), evidence.columns, weights)
    found = CostBreakdownDisplay.of_record(y, evidence.spec, evidence.table, record)
    fits = max(found.costs.shape) <= _WIDEST_GRID
    return [tag("h2", "Where the cost comes from"), *(_grid if fits else _dearest)(found)]


def subgroups(evidence: Evidence, certificate: RiskCertificate) -> list[Markup]:
    """Each subgroup's rows and estimated cost, beside the baseline's."""
    if evidence.subgroups is None:
        return []
    name, labels, codes = evidence.subgroups
    rules = {"Mean cost": evidence.columns, "The baseline's": evidence.baseline.columns}
    costs = {k: evidence.by_part(each, codes) for k, each in rules.items() if each is not None}
    rows = (
        [label, _share(count, len(codes)), *map(_cost, means)]
        for label, count, *means in zip(labels, np.bincount(codes), *costs.values(), strict=True)
    )
    note = "These are estimates, and rough ones in a small subgroup."
    if certificate.limits and all(check.within != name for check in certificate.limits):
        note += " The limits were not checked in these subgroups."
    return [
        tag("h2", "Subgroups"),
        table([heading(name), "Rows", *costs], rows),
        tag("p", note, kind="note"),
    ]


def forecast(evidence: Evidence, predicted: np.ndarray | None) -> list[Markup]:
    """What the model expected its decisions to cost, against what they cost, band by band."""
    if predicted is None:
        return []
    expected = chosen(predicted, evidence.columns)
    decimals = 3 - int(np.floor(np.log10(np.abs(expected).max() or 1.0)))
    expected = np.round(expected, decimals)  # Or noise would split a constant cost into bands.
    count = int(np.clip(len(expected) // _BAND_ROWS, 1, _BANDS))
    edges = np.quantile(expected, np.arange(1, count) / count)
    bands = np.unique(np.searchsorted(edges, expected), return_inverse=True)[1]
    rows = []
    for band, realised in enumerate(evidence.by_part(evidence.columns, bands)):
        own = expected[bands == band]
        mean = evidence.sample.given(bands == band).mean(own)
        low, high, mean = np.round([own.min(), own.max(), mean], decimals) + 0.0
        rows.append(
            [f"{number(low)} to {number(high)}", f"{len(own):,}", _cost(mean), _cost(realised)]
        )
    words = (
        "The model predicts what each decision will cost. If the last two columns are close, those "
        "predictions can be used to explain or rank cases. No bound here relies on them."
    )
    return [
        tag("h2", "Predicted against realised cost"),
        tag("p", words),
        table(["Predicted cost", "Rows", "Mean predicted", "Mean realised"], rows),
    ]


def prices(evidence: Evidence) -> list[Markup]:
    """The cost matrices that were used, if they fit across a page."""
    actions, found = plain(evidence.spec.actions), []
    for name, each in ({"The rule's own costs": evidence} | evidence.scenarios).items():
        matrix, truths = each.spec.matrix, each.spec.outcomes
        if matrix is None or truths is None or len(truths) > _WIDEST_GRID or _is_crowded(actions):
            continue
        rows = (
            [truth, *map(number, row)] for truth, row in zip(plain(truths), matrix, strict=True)
        )
        found += [tag("p", name), table(["True class", *actions], rows)]
    return [tag("h2", "What each action costs"), *found] if found else []


def _is_crowded(actions: list[Any]) -> bool:
    return sum(len(str(action)) + 2 for action in actions) > _HEADER_ROOM


def _grid(found: CostBreakdownDisplay) -> list[Markup]:
    truths, actions = plain(found.truths), plain(found.actions)
    reach, key = np.abs(found.costs).max() or 1.0, []
    if is_crowded := _is_crowded(actions):
        numbers = {name: at for at, name in enumerate(dict.fromkeys(actions + truths), 1)}
        truths, actions = ([numbers[name] for name in each] for each in (truths, actions))
        key = [tag("ol", *(tag("li", name) for name in numbers), kind="note")]

    def cell(count: int, cost: float) -> Markup:
        colour = f"rgb({'193 18 31' if cost > 0 else '26 127 55'} / {0.4 * abs(cost) / reach:.2f})"
        parts = [f"{count:,}", tag("small", number(cost, 2))] if count else ["0"]
        return tag("td", *parts[: 1 + bool(cost)], style=f"background: {colour}" * bool(cost))

    rows = (
        [truth, *map(cell, counts, costs, strict=True)]
        for truth, counts, costs in zip(truths, found.counts, found.costs, strict=True)
    )
    words = (
        f"The lines go by the {found.row_title.lower()} of a row, and the columns by the action "
        "taken. "
        "A cell gives its number of rows and, below that, its part of the mean cost."
    )
    corner = "" if is_crowded else found.row_title
    return [tag("p", words), table([corner, *actions], rows, "dense" * is_crowded), *key]


def _dearest(found: CostBreakdownDisplay) -> list[Markup]:
    order = np.argsort(-np.abs(found.costs), axis=None, kind="stable")[:_MOST_LISTED]
    rows = (
        [found.truths[i], found.actions[j], f"{found.counts[i, j]:,}", number(found.costs[i, j])]
        for i, j in zip(*np.unravel_index(order, found.costs.shape), strict=True)
        if found.costs[i, j]
    )
    header = [found.row_title, "Action", "Rows", "Part of the mean cost"]
    return [tag("p", "These pairs weigh most in the mean cost."), table(header, rows, "prose")]


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})"


def _cost(mean: float) -> str:
    return "not measured" if np.isnan(mean) else number(mean)
