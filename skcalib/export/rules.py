"""Each of our estimators in a graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skcalib.convex.features.kernels import Kernel
from skcalib.data.task import Inputs
from skcalib.decisions.pricing import normalised, with_minimum_apart, without_noise
from skcalib.decisions.subgroups import name_of
from skcalib.estimates.sources import outcome_model
from skcalib.estimators.boosting import SimplexBoostingClassifier
from skcalib.estimators.constrained import ConstrainedClassifier
from skcalib.estimators.ensemble import SimplexEnsembleClassifier
from skcalib.estimators.llw import CostSensitiveLLWClassifier
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.estimators.simplex import SimplexCodingClassifier
from skcalib.export.categories import table_of
from skcalib.export.columns import Columns
from skcalib.export.foreign import predicted, probabilities, regressed
from skcalib.export.functions import finite, take
from skcalib.export.graph import refusal
from skcalib.export.kernels import expansion
from skcalib.export.parts import traced_state
from skcalib.export.steps import innermost
from skcalib.inputs.labels import positions


class Rule(NamedTuple):
    """Tensors with a column for each action, or for each outcome. None is what it does not give."""

    #: The first of the least is the decision.
    ranking: Any
    scores: Any = None
    costs: Any = None
    shifted_costs: Any = None
    outcomes: Any = None


def rule_of(model: Any, X: Columns) -> Rule:
    """A model's outputs, through Pipelines, searches and wrappers."""
    estimator, X = innermost(model, X)
    if type(estimator) not in _RULES:
        raise refusal(
            f"{type(estimator).__name__}, which is not one of skcalib's estimators,",
            "Put a classifier inside PlugInCostClassifier.",
        )
    return _RULES[type(estimator)](estimator, X)


def _convex(model: Any, X: Columns) -> Rule:
    [runners_up], is_linear = traced_state(model, "_runners_up"), hasattr(model, "coef_")
    weights, intercept = model.coef_ if is_linear else model.dual_coef_, model.intercept_
    if runners_up:  # More outputs of the same kernel.
        weights, intercept = np.r_[weights, runners_up[0]], np.r_[intercept, runners_up[1]]
    rows = finite(X.matrix())
    if is_linear:
        values = rows @ weights.T + intercept
    else:
        [params], metric = traced_state(model, "_kernel_params"), getattr(model, "metric_", None)
        kernel = Kernel(model.kernel_, model.gamma_, params, metric, model.warp_)
        values = expansion(kernel, model.landmarks_, weights.T, rows) + intercept
    scores: Any = values[:, : len(model.intercept_)]
    scores = np.hstack([-scores, scores]) if len(model.classes_) == 2 else scores
    if not runners_up:
        return Rule(-scores, scores)
    is_best = (-scores).argmin(axis=1)[:, None] == np.arange(scores.width)
    return Rule(np.where(is_best, -np.inf, values[:, len(model.intercept_) :]), scores)


def _trees(model: Any, X: Columns) -> Rule:
    reader, own = traced_state(model, "_reader", "_model")
    inputs = Inputs(finite(table_of(X, reader), allow_gaps=True), X)
    costs, shifted = (own.expected_costs(inputs, shifted) for shifted in (False, True))
    return Rule(own.ranking(inputs), None, costs, shifted, own.classes and own.outcomes(inputs))


def _plug_in(model: Any, X: Columns) -> Rule:
    [readout], spec, features, chances = traced_state(model, "_readout"), model.cost_spec(), X, None
    if readout.scores is not None:
        scores = rule_of(readout.scores.model, X).scores.astype(np.float32).astype(np.float64)
        features = Columns.of_matrix(readout.scores.of_scores(scores))
    if readout.classifier is not None:
        chances = probabilities(readout.classifier, features, _probabilities)
        if readout.odds is not None:
            chances *= readout.odds
            otherwise = readout.odds if spec.prior is None else spec.prior
            chances = normalised(np.where(chances.max(1, keepdims=True) > 0, chances, otherwise))
    if readout.cost_model is not None:
        inner = rule_of(readout.cost_model, X)
        order = positions(spec.actions, readout.cost_model.classes_)
        costs, shifted = inner.costs[:, order], inner.shifted_costs[:, order]
        return Rule(shifted, None, costs, shifted, chances)
    if readout.regressors is not None:
        estimates = regressed(readout.regressors, features)
        estimates = with_minimum_apart(estimates) if readout.least is None else estimates
    elif spec.formula is None:
        estimates = without_noise(chances @ readout.class_costs)
    else:
        assert chances is not None
        tables = (with_minimum_apart(_table(row, X)) for row in spec.formula)
        estimates = without_noise(sum(chances[:, [k]] * table for k, table in enumerate(tables)))
    shifted, least = estimates[:, : len(spec.actions)], estimates[:, len(spec.actions) :]
    return Rule(
        shifted, None, shifted + (least if least.width else readout.least), shifted, chances
    )


def _probabilities(model: Any, X: Columns) -> Any:
    return predicted(model, X) if outcome_model(model) is None else rule_of(model, X).outcomes


def _table(entries: np.ndarray, X: Columns) -> Any:
    """One true class's costs under a formula."""
    terms = (
        finite(X.named(each, "The cost").read_as("numbers"))
        if callable(each) or isinstance(each, str)
        else X.constant(each)
        for each in entries
    )
    return np.hstack(list(terms))


def _constrained(model: Any, X: Columns) -> Rule:
    names = "_subgroups", "_with_probabilities", "_settles_ties"
    subgroups, with_probabilities, settles_ties = traced_state(model, *names)
    inner = rule_of(model.estimator_, X)
    chances = inner.outcomes if with_probabilities else np.zeros_like(inner.costs[:, :1]) + 1
    added, first = chances @ model.penalty_[: chances.width], 0
    for within, labels in zip(subgroups.withins, subgroups.labels, strict=True):
        numbers = {label: at for at, label in enumerate(labels)}
        codes = X.named(within, "within=").codes(numbers, len(labels))[:, 0]
        matrices = model.subgroup_penalties_[
            first : (first := first + len(labels)), : chances.width
        ]
        error = f"The rule was not prepared for this value of {name_of(within)}"
        added += (chances[:, :, None] * take(matrices, codes, error)).sum(axis=1)
    return inner._replace(
        ranking=inner.shifted_costs + (without_noise(added) if settles_ties else added)
    )


_RULES: dict[type, Callable[[Any, Columns], Rule]] = {
    CostSensitiveLLWClassifier: _convex,
    SimplexCodingClassifier: _convex,
    SimplexBoostingClassifier: _trees,
    SimplexEnsembleClassifier: _trees,
    PlugInCostClassifier: _plug_in,
    ConstrainedClassifier: _constrained,
}
