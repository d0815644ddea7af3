"""How a certificate reads: cost, saving, what is avoidable, limits, then the assumptions."""

import numpy as np

from skcalib.guarantees.limits.check import basis
from skcalib.guarantees.reporting.figures import Figures
from skcalib.theory.bound import rounded_down, rounded_up

_CONDITIONS = {
    "challenger": "If the challenger's learning curve is as assumed below",
    "surrogate_regret": "If the stated regret is true",
    "reference_regret": "If the reference's stated regret is true",
    "conditional_costs": "If the given conditional costs are true",
}
_KINDS = {
    "matrix": "a matrix of costs",
    "formula": "a formula for costs",
    "per-example": "per-example costs",
}
#: A bound on what is avoidable must be this far under the cost's to add anything to it.
_CLEARLY_UNDER = 0.99
#: A bound this near an end of the possible costs is only that end, with rounding.
_NEAR_AN_END = 1e-4


def findings(cert: Figures) -> list[str]:
    """One line for each finding. A bound that the range of the costs implies is left out."""
    level = f"Each bound below holds with {100 * cert.confidence:.12g}% confidence"
    if cert.n_candidates > 1:
        level += f", allowing for a choice among {cert.n_candidates} candidates"
    *estimates, bounds = cost_findings(cert)
    return [
        *estimates,
        f"{level}.",
        bounds,
        *saving_findings(cert),
        *scenario_findings(cert),
        *_subgroups(cert),
        *avoidable_findings(cert),
        *_surrogate(cert),
        *map(str, cert.limits),
        *price_findings(cert),
    ]


def cost_findings(cert: Figures) -> list[str]:
    """The mean cost, how well a log covers the rule, and last the bounds."""
    rows = f"{cert.n_samples - cert.n_unmeasured:,} held-out rows"
    if cert.n_units != cert.n_samples:
        rows = f"the average of {cert.n_units:,} held-out groups"
    if cert.n_unmeasured:
        rows += f" (leaving out {cert.n_unmeasured:,} rows whose cost was not measured)"
    mean = "Weighted mean" if cert.is_weighted else "Mean"
    if cert.n_effective is not None:
        mean, rows = f"Estimated {mean.lower()}", f"{rows} of a log"
    return [
        f"{mean} {'profit' if cert.risk < 0 else 'cost'} on {rows}: "
        f"{number(abs(cert.risk), _digits(cert))}.",
        *_coverage(cert),
        _cost(cert),
    ]


def small_print(cert: Figures) -> list[str]:
    """What was judged, and what is assumed."""
    is_used = {
        "curve": cert.excess_method == "challenger" and says_something(cert, cert.excess_bound),
        "regret": says_something(cert, cert.calibration_bound),
    }
    texts = [text for topic, text in cert.assumptions.items() if is_used.get(topic, True)]
    assumed = "\n".join(texts).splitlines()
    if cert.rule is None or cert.costs is None or cert.cost_range is None:
        return assumed
    low, high = cert.cost_range
    kind = _KINDS[cert.costs["kind"]]
    judged = (
        f"Judged: {cert.rule}, with {len(cert.costs['actions'])} actions and {kind} from "
        f"{low:g} to {high:g}."
    )
    return [judged, *assumed]


def says_something(cert: Figures, excess: float | None) -> bool:
    """Whether an upper bound on the avoidable cost is more than the bound on the cost implies."""
    least = _possible_costs(cert)[0]
    return excess is not None and excess < _CLEARLY_UNDER * (cert.risk_bound - least)


def number(value: float, digits: int = 3) -> str:
    """With so many significant digits."""
    return f"{float(f'{value:.{digits}g}'):.12g}"


def _possible_costs(cert: Figures) -> tuple[float, float]:
    """The least and the most that any rule could cost on average."""
    costs = cert.costs or {}
    if costs.get("class_prior") and "matrix" in costs:
        prior, matrix = np.array(costs["class_prior"]), np.array(costs["matrix"])
        return prior @ matrix.min(axis=1), prior @ matrix.max(axis=1)
    return cert.cost_range or (min(cert.risk, 0.0), np.inf)


def _digits(cert: Figures) -> int:
    """Four, or as many as show the bound's margin on costs with a large common part."""
    margin = abs(cert.risk_bound - cert.risk)
    return int(np.clip(3 + np.log10(abs(cert.risk) / margin), 4, 9)) if margin and cert.risk else 4


def _coverage(cert: Figures) -> list[str]:
    if cert.n_effective is None or cert.untried_share is None:
        return []
    units = "rows" if cert.n_units == cert.n_samples else "groups"
    worth = f"Log: for this rule it is worth about {cert.n_effective:,.0f} {units}."
    if cert.untried_share:
        share = "an estimated " * cert.untried_is_estimate + f"{number(100 * cert.untried_share)}%"
        found = f"It could never have tried {share} of the decisions, which count as the worst."
    elif cert.untried_is_estimate:
        found = "Nothing suggests a decision that it could never have tried."
    else:
        found = "It could have tried every decision whose cost is not known."
    advice = " Stating min_propensity, or every action's chance, may narrow the bounds."
    return [f"{worth} {found}{advice * (cert.untried_is_estimate and not cert.untried_share)}"]


def _cost(cert: Figures) -> str:
    """The bounds on the cost, or on the profit where the mean cost is negative."""
    (low, high), digits = _possible_costs(cert), _digits(cert)
    slack = _NEAR_AN_END * (min(high, 2 * cert.risk_bound - low) - low)
    most = cert.risk_bound if cert.risk_bound < high - slack or high == low else None
    least = cert.risk_lower_bound
    least = least if least is not None and least > low + slack else None
    if most is None and least is None:
        return "Cost: these rows are too few to bound it. rows_needed says how many would do."
    word, opposite = ("profit", "loss") if cert.risk < 0 else ("cost", "profit")
    if cert.risk < 0:
        most, least = (None if end is None else -end for end in (least, most))
    ends = [] if most is None else [f"at most {rounded_up(most, digits)}"]
    if least is not None and least >= 0:  # The bound on the worse side comes first.
        ends.insert(len(ends) * (cert.risk >= 0), f"at least {rounded_down(least, digits)}")
    found = [f"the expected {word} is {', and '.join(ends)}"] * bool(ends)
    if least is not None and least < 0:
        found.append(f"a {opposite} of up to {rounded_up(-least, digits)} is not ruled out")
    return f"{word.title()}{_basis(cert)}: {'; '.join(found)}."


def amount(cost: float, digits: int = 3) -> str:
    """A mean cost as "a cost of 2" or "a profit of 2"."""
    return f"a {'profit' if cost < 0 else 'cost'} of {number(abs(cost), digits)}"


def at_worst(bound: float) -> str:
    """An upper bound on a cost, in the same terms."""
    if bound < 0:
        return f"a profit of at least {rounded_down(-bound, 4)}"
    return f"a cost of at most {rounded_up(bound, 4)}"


def scenario_findings(cert: Figures, *, each: bool = True) -> list[str]:
    """A line for `each` scenario, and one for all their mixtures."""

    def saving(bound: float | None) -> str:
        if bound is None:
            return ""
        return (
            f", and a saving of at least {rounded_down(bound)}"
            if bound > 0
            else "; no saving is proven"
        )

    lines = [
        f"Scenario {name!r}: {amount(one.risk, 4)} on these rows. Expect "
        f"{at_worst(one.risk_bound)}{saving(one.saving_bound)}."
        for name, one in cert.scenarios.items()
    ]
    mixtures = (
        "Under any mixture of the scenarios and the rule's own costs, expect "
        f"{at_worst(cert.worst_risk_bound)}{saving(cert.worst_saving_bound)}."
    )
    return lines * each + [mixtures] * bool(lines)


def price_findings(cert: Figures) -> list[str]:
    """What the limits add to the cost, for a rule that was chosen under them."""
    if (free := cert.unlimited_risk) is None:
        return []
    found = (
        f"Price of the limits: without them, the model would have {amount(free, 4)} on these rows"
    )
    if cert.risk <= free:
        return [f"{found}, so they cost nothing here."]
    ratio = (
        f", and the rule costs {cert.risk / free:.2g} times as much"
        if 0 < 1.5 * free < cert.risk
        else ""
    )
    found += f". They cost an estimated {number(cert.risk - free)} a row{ratio}."
    if cert.margin_cost:
        found += f" About {number(cert.margin_cost, 2)} of that is the margin needed to prove them"
        units = "rows" if cert.n_units == cert.n_samples else "groups"
        halved = (
            cert.rows_to_halve
            and f", which some {cert.rows_to_halve:,} held-out {units} would halve"
        )
        found += f"{halved or ''}."
    return [found]


def _subgroups(cert: Figures) -> list[str]:
    measured = [
        (v["risk"], k, v["n_samples"]) for k, v in cert.subgroups.items() if v["risk"] is not None
    ]
    if len(measured) < 2:
        return []
    best, worst = (
        f"{amount(risk)} where {cert.within} is {label!r} ({count:,} rows)"
        for risk, label, count in (pick(measured, key=lambda each: each[0]) for pick in (min, max))
    )
    return [f"Subgroups: the estimates run from {best} to {worst}."]


def _basis(cert: Figures) -> str:
    return basis(cert.n_units != cert.n_samples, cert.is_weighted)


def saving_findings(cert: Figures) -> list[str]:
    """The saving over the baseline, if there is one."""
    if cert.saving_bound is None:
        return []
    title = f"Saving{_basis(cert)}:"
    holes = f"{cert.n_uncompared:,} rows where the two differ, a cost to compare was not measured"
    if cert.n_effective is not None and cert.n_uncompared:
        proven = f"at least {rounded_down(cert.saving_bound)} a row" * (cert.saving_bound > 0)
        return [
            f"{title} {proven or 'none is proven'} against {cert.baseline}. That assumes the worst "
            f"on about {cert.n_uncompared:,} rows where the two differ, and the log could never "
            "have tried one of them."
        ]
    if cert.saving is None:
        return [f"{title} it cannot be measured against {cert.baseline}. On all {holes}."]
    if cert.saving <= 0:
        gap = f"{number(-cert.saving)} a row more than" if cert.saving else "the same as"
        cost = "it cost" if cert.n_effective is None else "it is estimated to cost"
        found = f"{title} none on these rows, where {cost} {gap} {cert.baseline}."
        return [found + f" But on {holes}." * (cert.n_uncompared > 0)]
    saved = "an estimated " * (cert.n_effective is not None) + number(cert.saving)
    found = f"{title} {saved} a row against {cert.baseline}"
    if cert.saving_bound > 0:
        return [f"{found}. The expected saving is at least {rounded_down(cert.saving_bound)}."]
    if cert.n_uncompared:
        return [f"{found}, which is not proven. On {holes}, and the bound assumes the worst."]
    return [f"{found}, which could be chance. More held-out rows would tell."]


def avoidable_findings(cert: Figures) -> list[str]:
    """What is avoidable, if that was asked."""
    if cert.reference is None and not cert.has_cells and cert.regret_source == "none":
        return []  # Nobody asked.
    sentences = []
    if cert.excess_lower_bound > 0:
        least = rounded_down(cert.excess_lower_bound)
        sentences.append(f"at least {least}, since the {cert.reference} costs that much less.")
    elif cert.reference is not None and not cert.has_cells:
        sentences.append(f"none is proven, as the {cert.reference} is not clearly cheaper.")
    if says_something(cert, cert.excess_bound):
        most = f"the rule costs at most {rounded_up(cert.excess_bound)} more than {cert.rival}."
        is_conditional = cert.excess_method not in ("cost", "cells")
        source = "challenger" if cert.excess_method == "challenger" else cert.regret_source
        if is_conditional:
            most = f"{_CONDITIONS[source]}, {most}"
        sentences.append(most[0].upper() + most[1:] if sentences else most)
    elif cert.reference == "challenger":
        sentences.append("These rows do not rule out that all of the cost is avoidable.")
    elif sentences:
        sentences.append("To bound it from above, pass a Challenger as the reference.")
    else:
        sentences.append(
            f"these rows alone cannot show the gap to {cert.rival}. For that, certify with a "
            "Challenger as the reference."
        )
    return [f"Avoidable{_basis(cert)}: {' '.join(sentences)}"]


def _surrogate(cert: Figures) -> list[str]:
    lines, regret, bound = [], cert.surrogate_regret, cert.calibration_bound
    if cert.regret_source != "none" and regret is not None and says_something(cert, bound):
        assert bound is not None
        if not cert.regret_is_estimate:
            lines.append(
                f"{'Source' if bound == cert.excess_bound else 'Cross-check'}: on the assumptions "
                f"below, the surrogate regret is at most {rounded_up(regret)}. Its calibration "
                f"bound puts the avoidable cost at no more than {rounded_up(bound)}."
            )
        elif bound <= cert.excess_bound:
            lines.append(
                "Estimate, not a guarantee: were the reference optimal, the surrogate regret would "
                f"be {number(regret)}, which would leave up to {number(bound)} avoidable."
            )
    if cert.true_excess is not None:
        lines.append(f"The true excess cost on these rows is {number(cert.true_excess)}.")
    return lines
