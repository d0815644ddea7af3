"""Choosing how each kind of estimator yields probabilities and costs, fitted here or frozen."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.linear_model import RidgeCV
from sklearn.utils import indexable

from skcalib.costs.spec import CostSpec, is_precomputed
from skcalib.data.examples import Examples
from skcalib.decisions.pricing import with_minimum_apart
from skcalib.estimates.class_costs import class_costs, costs_vary_within_classes
from skcalib.estimates.defaults import DefaultClassifier, DefaultRegressor
from skcalib.estimates.readout import Readout
from skcalib.estimates.score_map import ScoreFeatures, held_out_scores
from skcalib.estimates.sources import (
    Classifier,
    Regressors,
    gives_only_scores,
    known_classes,
    unsuitable,
)
from skcalib.inputs.labels import declared_order, plain
from skcalib.models.fitting import fit_weighted
from skcalib.models.layers import ends_frozen, final_step, unwrap
from skcalib.models.protocols import HasCosts, HasSumZeroScores, PredictsCosts
from skcalib.models.running import own_costs
from skcalib.utils.compat import split_rows


def fit_readout(template: Any, examples: Examples, inherits: bool) -> tuple[list[Any], Readout]:
    """The fitted clones of the template, and how to read them.

    `inherits` says that the costs are those of one of our estimators inside the template.
    """
    X, labels, spec = examples.X, examples.labels, examples.spec
    if is_regressor(template) and examples.log is not None:
        table = examples.at_worst_where_untried(examples.table)
        regressors = Regressors.fit(template, X, table, examples.weights, examples.groups)
        return regressors.models, Readout(regressors=regressors)
    if is_regressor(template):
        table, weights = examples.completed()
        targets, least = _regression_targets(table)
        regressors = Regressors.fit(template, X, targets, weights, examples.groups)
        return regressors.models, Readout(regressors=regressors, least=least)
    if isinstance(final_step(template), HasCosts) and (labels is None or np.ptp(labels)):
        model = _fit_ours(template, examples)
        if gives_only_scores(unwrap(model)[0]):
            return [model], _map_scores(model, examples)
        return [model], _read_as_it_is(model, spec, inherits or spec.is_per_example)
    if labels is None:
        raise unsuitable(template)
    if costs_vary_within_classes(examples):
        raise ValueError(
            "These costs vary within a class, which a classifier's probabilities cannot follow. "
            "If they are known when deciding, state them as a formula of X in cost_matrix. "
            "Otherwise use a regressor, or one of skcalib's estimators, which learn them."
        )
    found = Classifier.fit(template, X, labels, spec.outcomes, examples.weights, examples.groups)
    first_row, _ = split_rows(template, indexable(X)[0], None, np.arange(1), np.arange(len(labels)))
    found.predict(first_row)  # Raises now if its output is no probability.
    costs = class_costs(examples) if spec.is_per_example else _matrix_costs(spec)
    return [found.model] * (found.model is not None), Readout(classifier=found, class_costs=costs)


def frozen_readout(model: Any, cost_matrix: Any, y: Any, costs: Any) -> tuple[CostSpec, Readout]:
    """The costs of a rule over a frozen model, and how to read it. Only names come from `y`."""
    if is_regressor(model):
        return CostSpec.resolve(cost_matrix, y, costs), Readout(regressors=Regressors([model]))
    own, y_is_table = own_costs(unwrap(model)[0]), is_precomputed(cost_matrix)
    if own is not None and (cost_matrix is None or (y_is_table and own.outcomes is None)):
        return replace(own, declared=declared_order(y)), _read_as_it_is(model, own, True)
    if (classes := known_classes(model)) is None or y_is_table:
        raise unsuitable(model)
    if costs is not None:
        raise ValueError(
            "Nothing is learned around a frozen classifier, so costs= cannot be used. Give a "
            "cost_matrix, whose entries may be a formula of X."
        )
    spec = CostSpec.resolve(cost_matrix, classes, classes=declared_order(y, classes) or classes)
    assert spec.outcomes is not None
    if len(spec.outcomes) != len(classes):
        raise ValueError(
            f"The frozen estimator has the classes {plain(classes)}, but cost_matrix has rows for "
            f"{plain(spec.outcomes)}. They must be the same."
        )
    if y is not None:
        spec.labels(y)  # A label without a row shows that the model was fitted on other ones.
    return spec, _read_as_it_is(model, spec, False)


def _fit_ours(template: Any, examples: Examples) -> Any:
    spec, template = examples.spec, clone(template)
    final = final_step(template)
    gives_probabilities = hasattr(final, "predict_outcomes") or isinstance(final, HasSumZeroScores)
    if (spec.is_per_example or not gives_probabilities) and not ends_frozen(template):
        # It learns the costs itself, so it must know how they come and whom they are for.
        final.set_params(class_prior=spec.prior_by_class())
        if spec.outcomes is None and final.get_params()["cost_matrix"] is None:
            final.set_params(cost_matrix="precomputed")
    metadata = {"costs": examples.costs, "groups": examples.groups}
    return fit_weighted(template, examples.X, examples.y, examples.weights, **metadata)


def _map_scores(model: Any, examples: Examples) -> Readout:
    """Probabilities from labels, and costs from a per-example table."""
    rows, scores = held_out_scores(model, examples)
    spec, mapping = examples.spec, ScoreFeatures.fit(model, scores)
    features, readout = mapping.of_scores(scores), Readout(mapping, class_costs=_matrix_costs(spec))
    if examples.labels is not None:
        weights, template = examples.weights[rows], DefaultClassifier(max_iter=2000)
        found = Classifier.fit(
            template, features, examples.labels[rows], spec.outcomes, weights / weights.mean()
        )
        readout = replace(readout, classifier=found)
    if spec.is_per_example:
        table, weights = examples.completed()
        (targets, least), weights = _regression_targets(table[rows]), weights[rows]
        ridge = RidgeCV(np.logspace(-2, 3, 11)).fit(features, targets, weights / weights.mean())
        regressors = Regressors([DefaultRegressor.from_state(DefaultRegressor.to_state(ridge))])
        readout = replace(readout, regressors=regressors, least=least)
    return readout


def _regression_targets(table: np.ndarray) -> tuple[np.ndarray, float]:
    """What the `regressors` of a `Readout` learn, and its `least`."""
    targets = with_minimum_apart(table)
    return targets if np.ptp(targets[:, -1]) else targets[:, :-1], float(targets[0, -1])


def _matrix_costs(spec: CostSpec) -> np.ndarray | None:
    return None if spec.matrix is None else with_minimum_apart(spec.matrix)


def _read_as_it_is(model: Any, spec: CostSpec, knows_the_costs: bool) -> Readout:
    cost_model = model if knows_the_costs and isinstance(unwrap(model)[0], PredictsCosts) else None
    classifier = None
    if spec.outcomes is not None and known_classes(model) is not None:
        classifier = Classifier.of(model, spec.outcomes)
    if cost_model is None and (spec.is_per_example or classifier is None):
        raise unsuitable(model)
    return Readout(classifier=classifier, cost_model=cost_model, class_costs=_matrix_costs(spec))
