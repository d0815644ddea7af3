"""The least-expected-cost rule over any probabilistic classifier, regressor or model of ours."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib.costs.formula import is_formula
from skcalib.costs.prior import read_prior
from skcalib.costs.spec import CostSpec, is_precomputed
from skcalib.data.examples import Examples
from skcalib.data.fingerprint import Fingerprint
from skcalib.decisions.pricing import cheapest
from skcalib.estimates.class_costs import costs_vary_within_classes
from skcalib.estimates.defaults import DefaultClassifier, DefaultRegressor
from skcalib.estimates.fit import fit_readout, frozen_readout
from skcalib.estimates.prior_shift import recorded_frequencies, under_prior
from skcalib.estimates.sources import gives_only_scores
from skcalib.estimators.base import CostSensitiveClassifier, atomic, refuse_unrouted
from skcalib.estimators.progress import reporting
from skcalib.inputs.containers import refuse_unreadable
from skcalib.models.layers import ends_frozen, final_step, unfitted_layers, unwrap
from skcalib.models.protocols import HasCosts
from skcalib.utils.compat import HasMethods


def _has_probabilities(model: PlugInCostClassifier) -> bool:
    if model.__sklearn_is_fitted__():
        return model._readout.classifier is not None
    return not (is_regressor(model._template()) or model._takes_table())


class PlugInCostClassifier(MetaEstimatorMixin, CostSensitiveClassifier):
    """Takes the action of least expected cost, from class probabilities or predicted costs.

    It gives costs to any model, and expected costs to ours. It alone takes costs that are a
    formula of the row.

    Parameters
    ----------
    estimator : estimator, Pipeline or search, optional
        A classifier's `predict_proba`, or the `predict_outcomes` of one of ours, weighs the costs.
        A regressor is fitted to the cost of each action. The scores of a linear or kernel model of
        ours are mapped to estimates out of fold, which takes up to five more fits. Around a
        `FrozenEstimator` nothing is learned but that map. The default is logistic regression, or
        ridge regression for per-example costs that the class does not fix.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        As for `CostSensitiveLLWClassifier`. An entry of a dict may also be the name of a column of
        X or a function of X, which see X as this estimator receives it. None takes the costs of
        one of our estimators inside `estimator`, or else 0-1 cost.
    class_prior : dict, Series or array, optional
        The class frequencies to decide for. Probabilities are moved to them by Bayes' rule, and a
        regressor's rows are reweighted. None takes those of one of ours inside `estimator`.
    training_prior : dict, Series or array, optional
        The frequencies that the classifier's probabilities assume. By default those of the rows
        given to `fit` or, if it weights or resamples its classes, an estimate from up to five more
        fits. State them for another library's frozen classifier.
    max_cost : float, optional
        For per-example costs or a formula, a limit that no cost will ever exceed.

    Attributes
    ----------
    classes_, outcomes_, cost_matrix_, class_prior_
        As for `CostSensitiveLLWClassifier`. `cost_matrix_` is None for a formula.
    estimators_ : list
        The fitted estimator, or one for each action if a regressor has a single output or `y` is a
        log. There, an action of constant cost has that number in its place.
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CostSensitiveClassifier._parameter_constraints,
        "estimator": [HasMethods(["fit"]), None],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        cost_matrix: Any = None,
        class_prior: Any = None,
        training_prior: Any = None,
        max_cost: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.cost_matrix = cost_matrix
        self.class_prior = class_prior
        self.training_prior = training_prior
        self.max_cost = max_cost

    @atomic
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None, groups: Any = None
    ) -> Self:
        """Fit a clone of `estimator`. If that fails, this estimator stays as it was.

        Parameters
        ----------
        X, y, sample_weight, costs
            As for `CostSensitiveLLWClassifier.fit`. Around a frozen classifier the rows are only
            checked, and X and y may be None.
        groups : array-like of shape (n,), optional
            Rows that no fold may split, for a search inside and for the map from scores.

        Returns
        -------
        self
            The fitted estimator.
        """
        refuse_unrouted(costs)
        self._refuse_misplaced_formula()
        with reporting(self, X, y, sample_weight=sample_weight, costs=costs):
            is_frozen = isinstance(self.estimator, FrozenEstimator)
            if is_frozen and not gives_only_scores(unwrap(self.estimator)[0]):
                return self._adopt_frozen(X, y, costs)
            self._read_X(X, reset=True)
            stated = self._stated("cost_matrix"), self._stated("class_prior")
            examples = Examples.of(*stated, X, y, sample_weight, costs, groups)
            self._adopt(examples)
            assumed = self._training_prior(examples.spec)
            template = self._template(
                examples.labels is None or costs_vary_within_classes(examples)
            )
            self.estimators_, readout = fit_readout(template, examples, self.cost_matrix is None)
            self._readout = under_prior(readout, examples.spec, assumed, examples)
            self.training_fingerprint_ = Fingerprint.of(X, examples.y, examples.spec)
        return self

    def predict_costs(self, X: Any, *, shifted: bool = False) -> np.ndarray:
        """The estimated cost of each action, in the units of the costs.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Features, in any form that `estimator` takes.
        shifted : bool, default=False
            Whether to count each cost above the least cost of its (realised) row.

        Returns
        -------
        ndarray of shape (n, K)
            Expected costs, in the order of `classes_`.
        """
        spec = super().cost_spec()
        refuse_unreadable(X)
        return self._readout.costs(X, spec, shifted)

    @available_if(_has_probabilities)
    def predict_outcomes(self, X: Any) -> np.ndarray:
        """The estimated probability of each true class, under `class_prior` if there is one.

        It needs labels as `y`, and an `estimator` that is no regressor.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Features, in any form that `estimator` takes.

        Returns
        -------
        ndarray of shape (n, n_outcomes)
            Probabilities, in the order of `outcomes_`.
        """
        spec = super().cost_spec()
        refuse_unreadable(X)
        return self._readout.probabilities(X, spec)

    def decision_function(self, X: Any) -> np.ndarray:
        """What each action saves against the average action; 1-D for two, as for the others."""
        costs = self.predict_costs(X, shifted=True)
        savings = costs.mean(axis=1, keepdims=True) - costs
        return (costs[:, 0] - costs[:, 1]) / 2 if len(self.classes_) == 2 else savings

    def predict(self, X: Any, available: Any = None) -> np.ndarray:
        """The action of least expected cost, among those available.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Features, in any form that `estimator` takes.
        available : array-like of bool of shape (n, K), optional
            The actions allowed on each row, in the order of `classes_`. A data frame's columns
            are matched by name, and True allows all. A model that was fitted on infinite costs
            needs it.

        Returns
        -------
        ndarray of shape (n,)
            Elements of `classes_`.
        """
        return cheapest(self.predict_costs(X, shifted=True), super().cost_spec(), available, X)

    def cost_spec(self) -> CostSpec:
        """The costs that the model was fitted for."""
        spec = super().cost_spec()
        return spec if spec.matrix is not None else replace(spec, max_cost=self._stated("max_cost"))

    def has_seen(self, X: Any, y: Any) -> bool:
        """Whether these rows were in the training set: that of the estimator, if it is frozen."""
        if self.training_fingerprint_ is not None and super().has_seen(X, y):
            return True
        if not ends_frozen(self.estimator):
            return False
        estimator, features = unwrap(self.estimators_[0], X)
        return isinstance(estimator, HasCosts) and estimator.has_seen(features, y)

    def _adopt_frozen(self, X: Any, y: Any, costs: Any) -> Self:
        check_is_fitted(self.estimator)
        if X is not None:
            self._read_X(X, reset=True)
        spec, readout = frozen_readout(self.estimator, self.cost_matrix, y, costs)
        spec = spec.with_prior(self._stated("class_prior"))
        if spec.formula is not None and X is not None and y is not None:
            spec.table(y, X=X)  # A misspelt column is better found now than when deciding.
        self._keep_costs(spec, None if spec.seen_range is None else np.array([spec.seen_range]))
        if spec.prior is None:
            self.class_prior_ = recorded_frequencies(readout)
        self._readout = under_prior(readout, spec, self._training_prior(spec), None)
        self.estimators_, self.training_fingerprint_ = [self.estimator], None
        return self

    def _training_prior(self, spec: CostSpec) -> np.ndarray | None:
        return read_prior(self.training_prior, spec.outcomes, spec.declared, "training_prior")

    def _stated(self, name: str) -> Any:
        """A parameter or, if that is None, the same one of our estimator inside."""
        if (value := getattr(self, name)) is not None:
            return value
        inner = final_step(self.estimator)
        if isinstance(inner, PlugInCostClassifier):
            return inner._stated(name)
        return getattr(inner, name) if isinstance(inner, HasCosts) else None

    def _refuse_misplaced_formula(self) -> None:
        inherits = self.cost_matrix is None and is_formula(self._stated("cost_matrix"))
        layers = unfitted_layers(self.estimator)
        if inherits and any(isinstance(layer, Pipeline) and len(layer) > 1 for layer in layers):
            raise ValueError(
                "The formula of the inner PlugInCostClassifier sees X after other steps of a "
                "Pipeline. Move those steps inside it, or give a cost_matrix here."
            )

    def _takes_table(self) -> bool:
        return is_precomputed(self._stated("cost_matrix"))

    def _template(self, needs_regressor: bool = False) -> Any:
        if self.estimator is not None:
            return self.estimator
        needs_regressor |= is_precomputed(self.cost_matrix)
        return DefaultRegressor() if needs_regressor else DefaultClassifier(max_iter=1000)

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        refuse_unreadable(X)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._template()).input_tags
        return tags
