"""The parts of a report that come from the certificate: what is proven."""

from collections.abc import Mapping
from textwrap import fill

from skcalib.guarantees.limits.check import LimitCheck
from skcalib.guarantees.reporting import wording
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.plot.bounds import BoundsDisplay
from skcalib.report.markup import Markup, heading, paragraphs, picture, table, tag
from skcalib.theory.bound import rounded_down, rounded_up

_TONES = {"met": "good", "not proven": "open", "missed": "bad"}
_LABEL_WIDTH = 22
_OWN = "The rule's own costs"
_ONE_BY_ONE = (
    'The confidence is in each "met" taken alone. Among many subgroups, a few may be marked so by '
    "luck."
)


def verdict(cert: RiskCertificate) -> list[Markup]:
    """Whether it keeps its limits and beats the baseline, and what it costs at worst."""
    statuses, bound = [check.status for check in cert.limits], cert.worst_saving_bound
    lines, tones = [], [_TONES[status] for status in statuses]
    of_all = "its limit" if len(statuses) == 1 else f"{{}} of its {len(statuses)} limits"
    if missed := statuses.count("missed"):
        lines.append(f"The rule misses {of_all.format(missed)} on the rows tested.")
    if unproven := statuses.count("not proven"):
        lines.append(f"The rows tested do not prove {of_all.format(unproven)}.")
    if set(statuses) == {"met"}:
        lines.append(f"The rule keeps {of_all.format('each')}.")
    everywhere = ", in every scenario" * bool(cert.scenarios)
    if bound is not None and bound > 0:
        saving = f"at least {rounded_down(bound)} a row"
        lines.append(f"The rule saves {saving} against {cert.baseline}{everywhere}.")
        tones.append("good")
    elif bound is not None:
        own = cert.saving_bound is not None and cert.saving_bound > 0
        lines.append(f"The rule is not shown to beat {cert.baseline}{everywhere * own}.")
        tones.append("open")
    lines.append(
        f"On an average row, expect {wording.at_worst(cert.worst_risk_bound)}{everywhere}."
    )
    tone = next((each for each in ("bad", "open", "good") if each in tones), "open")
    confidence = f"{100 * cert.confidence:.12g}%"
    caveat = (
        f'Each "at most", "at least" and "keeps" here holds with {confidence} confidence. If the '
        "assumptions below are true, the method errs on no more than "
        f"{100 * (1 - cert.confidence):.3g} in 100 samples. All other figures are estimates."
    )
    return [tag("div", *paragraphs(lines), kind=f"verdict {tone}"), tag("p", caveat, kind="note")]


def cost(cert: RiskCertificate) -> list[Markup]:
    """The cost or profit, the saving, and what is avoidable if that was asked."""
    lines = wording.cost_findings(cert) + wording.saving_findings(cert)
    lines += wording.avoidable_findings(cert)
    has_gains = cert.cost_range is not None and cert.cost_range[0] < 0
    note = ["In the tables and the chart, a negative cost is a profit."] * has_gains
    title = tag("h2", "Profit" if cert.risk < 0 else "Cost")
    return [title, *paragraphs(lines), *paragraphs(note, "note")]


def limits(cert: RiskCertificate) -> list[Markup]:
    """Each limit with its counts, in each of its subgroups."""
    found = []
    for check in cert.limits:
        found.append(tag("p", check))
        if check.subgroups:
            header = [heading(check.within), "On the rows tested", "The limit is"]
            found.append(table(header, map(_subgroup_row, check.subgroups.items())))
    if any(check.subgroups and not check.holds for check in cert.limits):
        found.append(tag("p", _ONE_BY_ONE, kind="note"))
    found += paragraphs(wording.price_findings(cert))
    return [tag("h2", "Limits"), *found] if found else []


def scenarios(cert: RiskCertificate, changes: Mapping[str, float]) -> list[Markup]:
    """The bounds under each statement of costs, and the share of decisions that it would change."""
    every = {_OWN: cert} | cert.scenarios
    chart = picture(
        BoundsDisplay(
            {fill(name, _LABEL_WIDTH): one for name, one in every.items()}, avoidable=False
        ),
        (6.0, 1.6 + 0.55 * len(every)),
        "The cost with its bounds, and the least saving, as stated in the text",
    )
    if not cert.scenarios:
        return [chart]

    def row(name: str, one: RiskCertificate) -> list[str]:
        saving = rounded_down(bound) if (bound := one.saving_bound or 0) > 0 else "none proven"
        changed = [f"{changes.get(name, 0.0):.1%}"] * bool(changes)
        return [name, wording.number(one.risk), rounded_up(one.risk_bound, 4), saving, *changed]

    header = [
        "Scenario",
        "Mean cost",
        "At most",
        "Saves at least",
        *["Would change"] * bool(changes),
    ]
    note = (
        "The last column is the share of rows on which that scenario makes another action the "
        "cheapest, by the model's probabilities and before any limits."
    )
    return [
        tag("h2", "If the costs are different"),
        *paragraphs(wording.scenario_findings(cert, each=False)),
        table(header, map(row, every, every.values(), strict=True)),
        *paragraphs([note] * bool(changes), "note"),
        chart,
    ]


def assumptions(cert: RiskCertificate) -> list[Markup]:
    """What was judged, and what the bounds take for granted."""
    lines = wording.small_print(cert)
    return [tag("h2", "Assumptions"), tag("ul", *(tag("li", line) for line in lines))]


def _subgroup_row(entry: tuple[object, LimitCheck]) -> list[object]:
    label, check = entry
    return [
        label,
        check.counted,
        tag("td", check.status + check.shortage * (not check.is_missed), kind=_TONES[check.status]),
    ]
