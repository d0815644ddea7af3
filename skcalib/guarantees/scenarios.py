"""The same decisions under other costs (docs/theory.md, "Scenarios")."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcalib.costs.spec import CostSpec
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.options import Options
from skcalib.inputs.labels import plain, positions


def with_scenarios(evidence: Evidence, X: Any, y: Any, options: Options) -> Evidence:
    """With the evidence under each of the options' scenarios, against the same baseline."""
    found = {}
    for name, matrix in (options.scenarios or {}).items():
        if evidence.spec.outcomes is None:
            raise ValueError(
                "A scenario prices each true class, which a log or a table of costs does not show. "
                "Pass labels as y, or leave out scenarios."
            )
        try:
            found[name] = _under(matrix, evidence, X, y, options)
        except ValueError as error:
            raise ValueError(f"In the scenario {name!r}: {error}") from error
    return replace(evidence, scenarios=found)


def _under(matrix: Any, own: Evidence, X: Any, y: Any, options: Options) -> Evidence:
    spec = CostSpec.resolve(matrix, y, classes=own.spec.declared or own.spec.outcomes)
    if ((columns := positions(own.spec.actions, spec.actions)) < 0).any():
        lacking = plain(own.spec.actions)[columns.argmin()]
        raise ValueError(f"It has no cost for the action {lacking!r}. Give a labelled matrix.")
    extra = plain(spec.actions[positions(spec.actions, own.spec.actions) < 0])
    if extra and not own.spec.zero_one:
        raise ValueError(f"It has the action {extra[0]!r}, which the rule's own costs lack.")
    entries = {"matrix": spec.matrix, "formula": spec.formula}
    kept: dict[str, Any] = {name: e[:, columns] for name, e in entries.items() if e is not None}
    spec = replace(spec, actions=own.spec.actions, max_cost=own.spec.max_cost, **kept)
    # A matrix has its own range, whatever was stated for the rule's costs.
    options = options if spec.matrix is None else replace(options, max_cost=None)
    options = replace(options, class_prior=own.spec.prior_by_class())
    table = np.where(own.table == np.inf, np.inf, spec.table(y, None, X))
    found = Evidence.of(spec, table, y, own.spec.actions[own.columns], options, own.rule)
    return replace(found, baseline=own.baseline)
