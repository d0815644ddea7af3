"""Choosing how each kind of estimator yields probabilities and costs, fitted here or frozen."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from skcalib.costs.labels import plain, refuse_ambiguous_order
from skcalib.costs.layers import ends_frozen, unfitted_layers
from skcalib.costs.models import own_costs, unwrap
from skcalib.costs.protocols import HasCosts, HasSumZeroScores, PredictsCosts
from skcalib.costs.spec import CostSpec, is_precomputed
from skcalib.plug_in.readout import Readout, known_classes, with_minimum_apart
from skcalib.plug_in.score_map import fit_score_map
from skcalib.plug_in.task import (
    Task,
    fit_classifier,
    fit_regressors,
    fit_weighted,
    outcome_numbers,
    unsuitable,
)


def fit_readout(template: Any, task: Task, inherits: bool) -> tuple[list[Any], Readout]:
    """The fitted clones of the template, and how to read them.

    `inherits` says that the costs are those of one of our estimators inside the template.
    """
    *_, final = unfitted_layers(template)
    if is_regressor(template):
        parts = fit_regressors(template, task.X, *task.completed(), task.groups)
        return parts["regressors"], Readout(**parts)
    if isinstance(final, HasCosts) and (task.labels is None or np.ptp(task.labels)):
        return _fit_ours(template, task, inherits)
    if task.labels is None:
        raise unsuitable(template)
    if task.costs_vary_within_classes():
        raise ValueError(
            "These costs vary within a class, which a classifier's probabilities cannot follow. "
            "If they are known when deciding, state them as a formula of X in cost_matrix. "
            "Otherwise use a regressor, or one of skcalib's estimators, which learn them."
        )
    outcomes = task.spec.outcomes
    parts = fit_classifier(template, task.X, task.labels, outcomes, task.weights, task.groups)
    return [parts["classifier"]], Readout(**parts, class_costs=task.class_costs())


def _fit_ours(template: Any, task: Task, inherits: bool) -> tuple[list[Any], Readout]:
    spec, template = task.spec, clone(template)
    *_, final = unfitted_layers(template)
    gives_probabilities = hasattr(final, "predict_outcomes") or isinstance(final, HasSumZeroScores)
    if (spec.is_per_example or not gives_probabilities) and not ends_frozen(template):
        # It learns the costs itself, so it must know how they come and whom they are for.
        final.set_params(class_prior=spec.prior)
        if spec.outcomes is None and final.get_params()["cost_matrix"] is None:
            final.set_params(cost_matrix="precomputed")
    metadata = {"costs": task.costs, "groups": task.groups}
    model = fit_weighted(template, task.X, task.y, task.weights, **metadata)
    estimator, _ = unwrap(model)
    parts: dict[str, Any] = {} if spec.is_per_example else {"class_costs": task.class_costs()}
    if isinstance(estimator, HasSumZeroScores) and not isinstance(estimator, PredictsCosts):
        return [model], Readout(**parts, **fit_score_map(model, task))
    return [model], _read_as_it_is(model, spec, inherits or spec.is_per_example)


def frozen_readout(model: Any, cost_matrix: Any, y: Any, costs: Any) -> tuple[CostSpec, Readout]:
    """The costs of a rule over a frozen model, and how to read it. Only names come from `y`."""
    estimator, _ = unwrap(model)
    if is_regressor(model):
        return CostSpec.resolve(cost_matrix, y, costs), Readout(regressors=[model])
    own = own_costs(estimator)
    if own is not None and not isinstance(estimator, PredictsCosts):
        raise ValueError(
            f"The scores of {type(estimator).__name__} need a fitted map to become costs, and "
            "nothing is learned around a frozen estimator. Leave it unfrozen, or learn the map on "
            "new rows with estimator=make_pipeline(FrozenEstimator(model))."
        )
    is_table = is_precomputed(cost_matrix)
    if own is not None and (cost_matrix is None or (is_table and own.outcomes is None)):
        return own, _read_as_it_is(model, own, True)
    if (classes := known_classes(model)) is None or is_table:
        raise unsuitable(model)
    if costs is not None:
        raise ValueError(
            "Nothing is learned around a frozen classifier, so costs= cannot be used. Give a "
            "cost_matrix, whose entries may be a formula of X."
        )
    spec = CostSpec.resolve(cost_matrix, classes)
    assert spec.outcomes is not None
    if len(spec.outcomes) != len(classes):
        raise ValueError(
            f"The frozen estimator has the classes {plain(classes)}, but cost_matrix has rows for "
            f"{plain(spec.outcomes)}. They must be the same."
        )
    if y is not None and not spec.zero_one:
        spec.labels(y)  # A label without a row shows that the model was fitted on other ones.
        if spec.outcomes is spec.actions:
            refuse_ambiguous_order(y)
    return spec, _read_as_it_is(model, spec, False)


def _read_as_it_is(model: Any, spec: CostSpec, knows_the_costs: bool) -> Readout:
    parts: dict[str, Any] = {}
    if knows_the_costs and isinstance(unwrap(model)[0], PredictsCosts):
        parts["cost_model"] = model
    if spec.outcomes is not None and (classes := known_classes(model)) is not None:
        parts |= {"classifier": model, "classes": outcome_numbers(classes, spec.outcomes)}
    if "cost_model" not in parts and (spec.is_per_example or not parts):
        raise unsuitable(model)
    class_costs = None if spec.matrix is None else with_minimum_apart(spec.matrix)
    return Readout(**parts, class_costs=class_costs)
