"""The cheapest rule that is shown to keep within limits."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils._param_validation import HasMethods
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib.costs.labels import read_labels
from skcalib.costs.layers import ends_frozen
from skcalib.costs.models import decisions_of, unwrap
from skcalib.costs.protocols import HasSumZeroScores, PredictsCosts
from skcalib.costs.spec import CostSpec
from skcalib.data.fingerprint import fingerprint
from skcalib.data.hashing import row_hashes
from skcalib.decisions.choice import cheapest, read_available
from skcalib.decisions.limit import read_limits
from skcalib.estimators.base import CostSensitiveClassifier, atomic, refuse_unrouted
from skcalib.estimators.forecasts import (
    ceilings_for,
    estimates,
    needs_probabilities,
    tuning_split,
)
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.estimators.progress import reporting
from skcalib.guarantees.holdout import fit_on, needs_fitting, random_split, splittable
from skcalib.guarantees.limit_choice import Part, Study, check_testable
from skcalib.guarantees.observe import refuse_seen
from skcalib.guarantees.options import Options, is_model


class ConstrainedClassifier(MetaEstimatorMixin, CostSensitiveClassifier):
    """The cheapest rule that held-out rows show to meet every limit at once.

    The chance that `fit` returns a rule which breaks any limit is at most 1 − `confidence`. When
    no rule can be shown to meet them, it raises a ValueError that says whether the limits conflict
    or how many more rows are needed. The model's probabilities need not be calibrated.

    Parameters
    ----------
    estimator : estimator, Pipeline or search
        Anything that `PlugInCostClassifier` takes. It is fitted on three quarters of the training
        part, and the rest tunes the rules; under a single limit it is then refitted on both. A
        `FrozenEstimator` must not have seen the rows given to `fit`.
    limits : list of Limit
        The rates to keep to.
    confidence : float, default=0.95
        The confidence in all the limits together, and in each bound on the cost.
    test_size : float or int, default=0.3
        The share or number of rows (of groups, with `groups`) held out to test the rules. Around a
        frozen estimator the others only tune the rules, so 0.7 serves better.
    baseline : estimator, array-like of shape (n,) or one action, optional
        What the certificate's saving is against, as in `CertifiedClassifier`. By default, the best
        constant action that keeps the limits, or the best of all if none does.
    cost_matrix, class_prior, training_prior, max_cost
        As for `PlugInCostClassifier`: by default, those of one of ours inside `estimator`. Under
        a `class_prior`, the limits speak of those class frequencies.
    min_cost, max_weight, allow_overlap
        As in `certify`.
    random_state : int, RandomState or None, default=0
        Seeds the split. Trying several seeds or levels and keeping the best voids the guarantee.

    Attributes
    ----------
    certificate_ : RiskCertificate
        The rule's cost, and in `limits` each held-out rate. A rate's bound is the limit itself.
    estimator_ : PlugInCostClassifier
        The fitted model without limits, for its `predict_costs` and `predict_outcomes`.
    penalty_ : ndarray of shape (n_outcomes, K), or (1, K) if no limit names a truth
        What the rule adds to the cost matrix: the price of the limits, in the units of the costs.
    classes_, outcomes_ : ndarray
        The actions, and the true classes.
    """

    __metadata_request__fit: ClassVar = {"groups": True, "available": True}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CostSensitiveClassifier._parameter_constraints,
        "estimator": [HasMethods(["fit"])],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        limits: Any,
        *,
        confidence: float = 0.95,
        test_size: float = 0.3,
        baseline: Any = None,
        cost_matrix: Any = None,
        class_prior: Any = None,
        training_prior: Any = None,
        max_cost: float | None = None,
        min_cost: float | None = None,
        max_weight: float | None = None,
        allow_overlap: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.limits = limits
        self.confidence = confidence
        self.test_size = test_size
        self.baseline = baseline
        self.cost_matrix = cost_matrix
        self.class_prior = class_prior
        self.training_prior = training_prior
        self.max_cost = max_cost
        self.min_cost = min_cost
        self.max_weight = max_weight
        self.allow_overlap = allow_overlap
        self.random_state = random_state

    @atomic
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        costs: Any = None,
        groups: Any = None,
        available: Any = None,
    ) -> Self:
        """Split, fit, and choose the rule. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X, y, sample_weight, costs
            As for `CostSensitiveLLWClassifier.fit`. Weights need `max_weight`.
        groups : array-like of shape (n,), optional
            The independent unit of each row, such as a patient. No group is split, and each has
            an equal say in the rates.
        available : array-like of bool of shape (n, K), optional
            The actions allowed on each row, if `predict` will be given such masks.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._validate_params()
        refuse_unrouted(costs)
        limits = check_testable(read_limits(self.limits))
        metadata = {"sample_weight": sample_weight, "costs": costs, "groups": groups}
        options = Options.among(self.get_params(deep=False) | metadata | {"limits": limits})
        X, y = splittable(X, y, options)
        if np.shape(y)[1:] == (1,):
            y = read_labels(y)  # A column vector is warned about once.
        with reporting(self, X, y, sample_weight=sample_weight, costs=costs):
            features = self._read_X(X, reset=True)
            self._with_probabilities = needs_probabilities(limits)
            self._choose_rule(X, y, available, options)
            self.training_fingerprint_ = fingerprint(row_hashes(features), y, self.cost_spec())
        return self

    def predict(self, X: Any, available: Any = None) -> np.ndarray:
        """The decisions of the certified rule.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Features, in any form that `estimator` takes.
        available : array-like of bool of shape (n, K), optional
            The actions allowed on each row. Masks change the rates, so the certificate covers them
            only if `fit` was given masks of the same kind.

        Returns
        -------
        ndarray of shape (n,)
            Elements of `classes_`.
        """
        check_is_fitted(self)
        costs, probabilities = estimates(self.estimator_, X, self._with_probabilities)
        penalised = costs + probabilities @ self.penalty_
        return self.classes_.take(cheapest(penalised, self.classes_, available, X))

    def cost_spec(self) -> CostSpec:
        """The costs that the rule was chosen for, without the penalties."""
        check_is_fitted(self)
        return self.estimator_.cost_spec()

    def has_seen(self, X: Any, y: Any) -> bool:
        """Whether these rows shaped the rule, as the held-out ones did too."""
        return super().has_seen(X, y) or self.estimator_.has_seen(X, y)

    def _choose_rule(self, X: Any, y: Any, available: Any, options: Options) -> None:
        template = self._plug_in()
        train, test = random_split(X, options.groups, self.test_size, self.random_state)
        is_frozen = isinstance(template.estimator, FrozenEstimator)
        fitting, tuning = (
            (train, train)
            if is_frozen
            else tuning_split(train, y, options.groups, self.random_state)
        )
        model = fit_on(template, X, y, options, fitting)
        spec, ceilings = model.cost_spec(), ceilings_for(model, options.limits)
        X_test, y_test = _safe_indexing(X, test), _safe_indexing(y, test)
        if ends_frozen(self.estimator):
            refuse_seen(*unwrap(self.estimator, X_test), y_test, "estimator", options)
        if available is not None:
            available = read_available(available, spec.actions, len(y), X)
        study = Study(spec, spec.table(y, options.costs, X), y, available, options)

        baseline = options.take(test).baseline
        if needs_fitting(baseline):
            baseline = fit_on(baseline, X, y, options, train)
        elif is_model(baseline):
            refuse_seen(*unwrap(baseline, X_test), y_test, "baseline", options)
        if is_model(baseline):
            forbidden = np.where(study.allowed[test], 0, np.inf)
            baseline = decisions_of(baseline, X_test, spec, forbidden)

        def forecast(fitted: PlugInCostClassifier, rows: np.ndarray) -> Part:
            return rows, *estimates(fitted, _safe_indexing(X, rows), self._with_probabilities)

        tuned = forecast(model, tuning)
        # A refit shifts each limit's margin, which costs nothing unless several must balance.
        if len(ceilings) == 1 and not is_frozen:
            model = fit_on(template, X, y, options, train)
        held_out = forecast(model, test)
        self.penalty_, self.certificate_ = study.choose(ceilings, tuned, held_out, baseline)
        self.estimator_, self.classes_, self.outcomes_ = model, spec.actions, spec.outcomes

    def _plug_in(self) -> PlugInCostClassifier:
        estimator = self.estimator
        if isinstance(estimator, FrozenEstimator):
            inner, _ = unwrap(estimator)
            if isinstance(inner, HasSumZeroScores) and not isinstance(inner, PredictsCosts):
                # In a Pipeline, its scores get a map to probabilities from the training part.
                estimator = make_pipeline(estimator)
        if not isinstance(estimator, PlugInCostClassifier):
            estimator = PlugInCostClassifier(estimator)
        names = ("cost_matrix", "class_prior", "training_prior", "max_cost")
        stated = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return clone(estimator).set_params(**stated)

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        if get_tags(self).input_tags.pairwise:
            raise ValueError(
                "ConstrainedClassifier splits the rows, so X cannot be a kernel matrix."
            )
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.target_tags.two_d_labels |= inner.target_tags.two_d_labels
        return tags
