"""Running a model, its baseline and its reference on held-out rows, to gather the evidence."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcalib.costs.spec import CostSpec
from skcalib.costs.table import chosen, shift
from skcalib.data.hashing import mix, row_hashes
from skcalib.decisions.limit import read_limits
from skcalib.decisions.subgroups import Partition, is_in, name_of, read_partition
from skcalib.estimates.sources import costs_of, gives_only_scores, scores_of
from skcalib.guarantees.assumptions import with_observed_ranges
from skcalib.guarantees.confidence.sample import Sample
from skcalib.guarantees.evidence import Evidence, LearningCurves, Rival, Scores
from skcalib.guarantees.logged import LoggedEvidence, evidence_of
from skcalib.guarantees.options import Options, is_column, is_model, refuse_subgroups
from skcalib.guarantees.scenarios import with_scenarios
from skcalib.inputs.containers import check_same_rows
from skcalib.models.layers import unwrap
from skcalib.models.protocols import (
    HasCosts,
    HasLearningCurve,
    HasSumZeroScores,
    HoldsOut,
    PredictsCosts,
)
from skcalib.models.running import cost_table, decisions_of, own_costs
from skcalib.utils.compat import take_rows

#: The surrogate costs a second prediction and more, so of more rows it uses a random part, unless
#: the user has vouched for its regret. The bounds on cost always use every row.
_MOST_SCORED_ROWS = 100_000


def observe(model: Any, X: Any, y: Any, options: Options) -> Evidence:
    """The record of the model, and of the baseline and reference in the options, on these rows."""
    options.check_rows(X=X, y=y)
    spec, table = cost_table(model, X, y, options.cost_matrix, options.costs)
    estimator, features = unwrap(model, X)
    if spec.zero_one and own_costs(estimator) is None:
        raise ValueError(
            f"{type(estimator).__name__} has no costs of its own: pass cost_matrix or costs. For "
            "the error rate, pass cost_matrix=1 - np.eye(n_classes)."
        )
    if options.available is not None:
        table = np.where(options.available, table, np.inf)
    refuse_seen(estimator, features, y, "model", options)
    evidence = evidence_of(
        spec, table, y, decisions_of(model, X, spec, table), options, _name(model)
    )
    if not isinstance(evidence, LoggedEvidence):
        cells = options.cells(X) if callable(options.cells) else options.cells
        evidence = with_cells(evidence, X if cells is None else cells)
    elif isinstance(estimator, PredictsCosts) and isinstance(estimator, HasCosts):
        evidence = replace(evidence, predicted=costs_of(estimator, features, spec, shifted=False))
    if is_model(baseline := options.baseline):
        refuse_seen(*unwrap(baseline, X), y, "baseline", options)
        name = f"the baseline, {_name(baseline)}"
        evidence = evidence.against(decisions_of(baseline, X, spec, table), name)
    else:
        decisions = baseline(X) if callable(baseline) else baseline
        check_same_rows(decisions if is_column(decisions) else None, "baseline", X=X)
        evidence = evidence.against(decisions)
    evidence = _with_demands(evidence, model, X, y, options)
    if isinstance(estimator, HasSumZeroScores):
        evidence = _with_scores(evidence, estimator, features, options)
    elif options.states_regret:
        raise ValueError(
            f"{type(estimator).__name__} has no sum-zero scores, so it has no surrogate regret. "
            "Leave out surrogate_regret, conditional_costs and reference_regret."
        )
    if (known := options.conditional_costs) is not None and evidence.scores is not None:
        rho = spec.per_example(known(X) if callable(known) else known, "conditional_costs", X=X)
        evidence = replace(evidence, conditional_costs=rho)
    return evidence if options.reference is None else _with_reference(evidence, X, y, options)


def observe_decisions(y: Any, decisions: Any, options: Options) -> Evidence:
    """The record of decisions from any source."""
    baseline, cells = options.baseline, options.cells
    if is_model(baseline) or callable(baseline) or callable(cells):
        raise ValueError("There is no X here: give baseline and cells as arrays, or use certify.")
    check_same_rows(decisions, "decisions", y=y)
    options.check_rows(y=y, decisions=decisions)
    refuse_subgroups(options.groups)
    spec = CostSpec.resolve(options.cost_matrix, y, options.costs, decisions=decisions)
    if spec.zero_one and is_column(baseline):  # It may name a class that these rows lack.
        theirs = CostSpec.resolve(None, y, decisions=baseline).actions
        spec = CostSpec.resolve(None, y, decisions=np.fromiter([*spec.actions, *theirs], object))
    table = spec.table(y, options.costs)
    evidence = evidence_of(spec, table, y, decisions, options, "the given decisions")
    evidence = _with_demands(evidence.against(baseline), None, None, y, options)
    return evidence if cells is None else with_cells(evidence, cells)


def _with_demands(evidence: Evidence, model: Any, X: Any, y: Any, options: Options) -> Evidence:
    """With the limits and scenarios of the options, or else those that a wrapper was given.

    A wrapper's own speak of X as it gets it. A limit takes its own subgroups if X has them, and
    otherwise those of the options.
    """
    limits, of_limits, of_scenarios = read_limits(options.limits), X, X
    wrapper, features = unwrap(model, X, until=HoldsOut)
    if isinstance(wrapper, HoldsOut) and options.cost_matrix is None:
        has_labels = evidence.spec.outcomes is not None
        if not limits:
            own = read_limits(wrapper.limits)
            limits, of_limits = tuple(e for e in own if has_labels or e.truth is None), features
        if options.scenarios is None and has_labels:
            options, of_scenarios = replace(options, scenarios=wrapper.scenarios), features
    shared = None if options.within is None else read_partition(options.within, X)

    def partition(within: Any) -> Partition | None:
        if within is None:
            return shared
        if shared and is_column(options.within) and not is_in(within, of_limits):
            return shared._replace(name=name_of(within))
        return read_partition(within, of_limits)

    pairs = tuple((limit, partition(limit.within)) for limit in limits)
    described = shared or next((each for _, each in pairs if each), None)
    evidence = replace(evidence, subgroups=described, limits=pairs)
    return with_scenarios(evidence, of_scenarios, y, options)


def with_ranges_seen(model: Any, X: Any, y: Any, options: Options) -> Options:
    """The options, with the extremes of these rows for the ranges that nobody stated."""
    return with_observed_ranges(
        *cost_table(model, X, y, options.cost_matrix, options.costs), options
    )


def with_cells(evidence: Evidence, inputs: Any) -> Evidence:
    """Rows share a cell when their inputs are equal and they allow the same actions."""
    cells = row_hashes(inputs, "exact")
    check_same_rows(cells, "cells", y=evidence.columns)
    if not evidence.is_complete:
        cells = mix(cells) + row_hashes(np.isinf(evidence.table))
    return replace(evidence, cells=cells)


def _name(model: Any) -> str:
    outer, inner = type(model).__name__, type(unwrap(model)[0]).__name__
    return f"{outer}.predict" + (f" around {inner}" if inner != outer else "")


def refuse_seen(estimator: Any, features: Any, y: Any, role: str, options: Options) -> None:
    """Raise if one of our estimators was fitted on many of these rows."""
    if (
        not options.allow_overlap
        and isinstance(estimator, HasCosts)
        and estimator.has_seen(features, y)
    ):
        raise ValueError(
            f"More of these rows are in the {role}'s training data than chance explains, so no "
            "bound would be valid. Certify on held-out rows, or use CertifiedClassifier or "
            "cross_validate_bounds. If they are fresh observations that happen to repeat training "
            "rows, pass allow_overlap=True."
        )


def _with_scores(evidence: Evidence, estimator: Any, features: Any, options: Options) -> Evidence:
    spec, sample = evidence.spec, evidence.sample
    rows: np.ndarray | slice = slice(None)
    wanted = options.states_regret or options.reference is not None

    def without(reason: str) -> Evidence:
        return replace(evidence, unscored=f"The surrogate was not used: {reason}." * wanted)

    if not evidence.is_complete:
        return without("some costs were not measured, or some actions not allowed")
    if len(spec.actions) != len(estimator.classes_):
        return without("the costs have other actions than the model's scores")
    if not options.states_regret and sample.is_plain and sample.n_units > _MOST_SCORED_ROWS:
        drawn = np.random.default_rng(0).choice(sample.n_units, _MOST_SCORED_ROWS, replace=False)
        rows, sample = np.sort(drawn), Sample(_MOST_SCORED_ROWS, method=sample.method)
        features = take_rows(features, rows)
    scores = scores_of(estimator, features, spec)
    if (chosen(scores, evidence.columns[rows]) < scores.max(axis=1)).any():
        return without("the rule does not always take the action with the highest score")
    own = estimator.calibration_bound_
    if spec.matrix is None:
        own = own.for_costs(max_cost=evidence.cost_range.widest, n_actions=own.n_actions)
    elif spec.matrix is not estimator.cost_spec().matrix:
        own = own.for_costs(cost_matrix=spec.matrix)
    return replace(evidence, scores=Scores(rows, scores, shift(evidence.table[rows]), sample, own))


def _with_reference(evidence: Evidence, X: Any, y: Any, options: Options) -> Evidence:
    reference, features = unwrap(options.reference, X, until=HasLearningCurve)
    if isinstance(reference, HasLearningCurve):
        if options.reference_regret is not None:
            raise ValueError("A Challenger supplies the regret itself: leave out reference_regret.")
        _check_challenger(evidence.spec, unwrap(reference)[0].cost_spec())
        refuse_seen(*unwrap(reference, features), y, "reference", options)
        models, shrink, ratio = reference.learning_curves(features)
        curves = [[_rival(evidence, *unwrap(*each)) for each in curve] for curve in models]
        return replace(
            evidence, reference=curves[0][0], learning=LearningCurves(curves, shrink, ratio)
        )
    rival = _rival(evidence, reference, features)
    if options.reference_regret is not None and isinstance(reference, HasSumZeroScores):
        rival = rival._replace(scores=_own_scores(evidence, reference, features))
    refuse_seen(reference, features, y, "reference", options)
    return replace(evidence, reference=rival)


def _own_scores(evidence: Evidence, reference: Any, features: Any) -> np.ndarray:
    if (
        evidence.scores
        and reference.calibration_bound_.loss.name != evidence.scores.calibration.loss.name
    ):
        raise ValueError(
            "reference_regret speaks of the model's phi, but the reference has scores for another. "
            "Fit both with one phi, or wrap the reference in PlugInCostClassifier."
        )
    return scores_of(reference, features, evidence.spec)


def _check_challenger(judged: CostSpec, own: CostSpec) -> None:
    """A challenger that learns another task heads for another rule than the best one."""
    ours, theirs = (() if spec.prior is None else spec.prior for spec in (judged, own))
    if len(ours) != len(theirs) or not np.allclose(ours, theirs):
        raise ValueError("The challenger must be fitted for the class_prior that is certified.")
    if own.zero_one and judged.matrix is None:
        raise ValueError("The challenger was fitted for 0-1 cost: give it the model's costs.")


def _rival(evidence: Evidence, estimator: Any, features: Any) -> Rival:
    spec, own = evidence.spec, own_costs(estimator)
    if own and spec.matrix is not None and own.matrix is not None and not own.same_decisions(spec):
        raise ValueError(
            "The reference was fitted for other costs: give it the model's cost_matrix."
        )
    costs = costs_of(estimator, features, spec)
    check_same_rows(costs, "The reference's prediction", y=evidence.table)
    if gives_only_scores(estimator):
        costs = evidence.cost_range.widest * costs
    allowed = costs if evidence.is_complete else np.where(np.isinf(evidence.table), np.inf, costs)
    return Rival(allowed.argmin(axis=1), costs)
