"""The cheapest rule that is shown to keep within limits."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.spec import CostSpec
from skcalib.data.fingerprint import Fingerprint
from skcalib.decisions.limit import read_limits
from skcalib.decisions.margins import penalties
from skcalib.decisions.pricing import cheapest
from skcalib.decisions.rearrangement import in_order_of
from skcalib.decisions.subgroups import Subgroups
from skcalib.estimates.sources import gives_only_scores
from skcalib.estimators.base import CostSensitiveClassifier, atomic
from skcalib.estimators.forecasts import estimates, max_rates_for, needs_probabilities, tuning_split
from skcalib.estimators.holding_out import HoldingOut
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.estimators.progress import reporting
from skcalib.estimators.wrapper import Wrapper
from skcalib.guarantees.assumptions import check_every_row
from skcalib.guarantees.holdout import fit_on, observe_on
from skcalib.guarantees.limits.choice import Choice, Part, check_testable, choose_rule
from skcalib.guarantees.observe import refuse_seen
from skcalib.guarantees.options import Options
from skcalib.guarantees.reporting.assembly import checks_of, make_certificate
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.inputs.tables import read_mask, with_a_choice
from skcalib.models.layers import ends_frozen, unwrap
from skcalib.models.running import cost_table
from skcalib.utils.compat import CallbackSupport, take_rows


class ConstrainedClassifier(HoldingOut, CallbackSupport, Wrapper):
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
        The rates to keep to. Under a limit with `within`, the rule reads that column to decide.
    confidence : float, default=0.95
        The confidence in all the limits together, and in each bound on the cost.
    test_size : float or int, default=0.3
        The share or number of rows (of groups, with `groups`) held out to test the rules. Around a
        frozen estimator the others only tune the rules, so 0.7 serves better.
    shuffle : bool, default=True
        False holds out the last rows (or the groups that begin last), for data in time order.
    baseline : estimator, function of X, array-like of shape (n,) or one action, optional
        What the certificate's saving is against, as in `CertifiedClassifier`. By default, the best
        constant action that keeps the limits, or the best of all if none is sure to.
    cost_matrix, class_prior, training_prior, max_cost
        As for `PlugInCostClassifier`: by default, those of one of ours inside `estimator`. Under
        a `class_prior`, the limits speak of those class frequencies.
    scenarios, min_cost, max_weight, allow_overlap
        As in `certify`.
    random_state : int, RandomState or None, default=0
        Seeds the split. Trying several seeds or levels and keeping the best voids the guarantee.

    Attributes
    ----------
    certificate_ : RiskCertificate
        The rule's cost, and in `limits` each held-out rate. A rate's bound is the limit itself.
        `unlimited_risk` is the cost without the limits.
    test_indices_ : ndarray
        The positions of the held-out rows among those given to `fit`.
    estimator_ : PlugInCostClassifier
        The fitted model without limits.
    penalty_ : ndarray of shape (n_outcomes, K), or (1, K) without class probabilities
        What the rule adds to the cost matrix: the price of the limits, in the units of the costs.
    subgroups_ : list of (str, label)
        The column and the label of each subgroup that the training part showed.
    subgroup_penalties_ : ndarray of shape (len(subgroups_), *penalty_.shape)
        What the rule adds besides, in each subgroup.
    classes_, outcomes_ : ndarray
        The actions, and the true classes.
    """

    __metadata_request__fit: ClassVar = {"available": True}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CostSensitiveClassifier._parameter_constraints,
        **Wrapper._parameter_constraints,
        "shuffle": ["boolean"],
    }

    def __init__(
        self,
        estimator: Any,
        limits: Any,
        *,
        confidence: float = 0.95,
        test_size: float = 0.3,
        shuffle: bool = True,
        baseline: Any = None,
        scenarios: Any = None,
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
        self.shuffle = shuffle
        self.baseline = baseline
        self.scenarios = scenarios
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
            The independent unit of each row, such as a patient. No group is split, and the
            limits are then on the rates of the average group.
        available : array-like of bool of shape (n, K), optional
            The actions allowed on each row, if some are not. `predict` then needs such masks.

        Returns
        -------
        self
            The fitted estimator.
        """
        limits = check_testable(read_limits(self.limits))
        metadata = {"sample_weight": sample_weight, "costs": costs, "groups": groups}
        options = Options.among(self.get_params(deep=False) | metadata | {"limits": limits})
        X, y = self._read_rows(X, y, options)
        if get_tags(self).input_tags.pairwise:
            raise ValueError(
                "ConstrainedClassifier splits the rows, so X cannot be a kernel matrix."
            )
        with reporting(self, X, y, sample_weight=sample_weight, costs=costs):
            train, test = self._split(X, y, groups)
            self._subgroups = Subgroups.of(limits, X, train)
            self.subgroups_, members = self._subgroups.names, self._subgroups.members(X)
            self._with_probabilities, self.training_fingerprint_ = needs_probabilities(limits), None
            tuned, held_out = self._fit_model(X, y, options, train, test)
            spec, table = cost_table(self.estimator_, X, y, None, costs)
            if available is not None:
                options = replace(options, available=read_mask(available, spec.actions, X))
                table = np.where(options.available, table, np.inf)
                with_a_choice(table != np.inf)
            check_every_row(spec, table, y, options)
            choice = choose_rule(spec, table, y, options, self._subgroups, members, tuned, held_out)
            has_outcomes = hasattr(self.estimator_, "predict_outcomes")
            shape = members.shape[1], len(self.outcomes_) if has_outcomes else 1, len(spec.actions)
            matrices = np.broadcast_to(choice.penalties, shape).copy()
            self.penalty_, self.subgroup_penalties_ = matrices[0], matrices[1:]
            self._needs_mask, self._settles_ties = bool(np.isinf(table).any()), True
            self._keep(self._certificate(choice, X, y, options, train, test), X, y, train, test)
            self.training_fingerprint_ = Fingerprint.of(X, y, spec)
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
        return cheapest(self._penalised(X), self.cost_spec(), available, X)

    def predict_costs(
        self, X: Any, *, shifted: bool = False, penalised: bool = False
    ) -> np.ndarray:
        """The model's estimate of what each action will cost.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Features, in any form that `estimator` takes.
        shifted : bool, default=False
            Whether to count each cost above the least cost of its (realised) row.
        penalised : bool, default=False
            Whether to add the price that the limits put on each action. Only then is the cheapest
            of the available actions the rule's decision.

        Returns
        -------
        ndarray of shape (n, K)
            Costs, in the order of `classes_`.
        """
        check_is_fitted(self)
        costs = self.estimator_.predict_costs(X, shifted=shifted)
        if not penalised:
            return costs
        ranking = self._penalised(X)
        added = ranking - self.estimator_.predict_costs(X, shifted=True)
        return in_order_of(-ranking, costs + added, None)

    @available_if(
        lambda self: hasattr(
            getattr(self, "estimator_", None) or self._plug_in(), "predict_outcomes"
        )
    )
    def predict_outcomes(self, X: Any) -> np.ndarray:
        """The model's probability of each true class, in the order of `outcomes_`."""
        check_is_fitted(self)
        return self.estimator_.predict_outcomes(X)

    @property
    def class_prior_(self) -> Any:
        """The class frequencies that those probabilities assume."""
        return self.estimator_.class_prior_

    def cost_spec(self) -> CostSpec:
        """The costs that the rule was chosen for, without the penalties."""
        check_is_fitted(self)
        return replace(self.estimator_.cost_spec(), needs_mask=self._needs_mask)

    def has_seen(self, X: Any, y: Any) -> bool:
        """Whether these rows shaped the rule, as the held-out ones did too."""
        own = self.training_fingerprint_
        is_own = own is not None and own.overlaps(X, y, self.cost_spec())
        return is_own or self.estimator_.has_seen(X, y)

    def _penalised(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        members = self._subgroups.members(X)
        costs, probabilities = estimates(self.estimator_, X, self._with_probabilities)
        matrices = np.array([self.penalty_, *self.subgroup_penalties_])[:, : probabilities.shape[1]]
        if not self._settles_ties:  # Format 2 certified its rules without that rounding.
            return costs + probabilities @ matrices[0]
        return costs + penalties(probabilities, members, matrices)

    def _fit_model(
        self, X: Any, y: Any, options: Options, train: np.ndarray, test: np.ndarray
    ) -> tuple[Part, Part]:
        """Fit the plug-in rule. Returns its forecasts for the tuning and the held-out rows."""
        template, fitting, tuning = self._plug_in(), train, train
        learns = not isinstance(template.estimator, FrozenEstimator) or gives_only_scores(
            unwrap(template.estimator)[0]
        )
        if learns:
            fitting, tuning = tuning_split(train, y, options.groups, self.random_state)
        if ends_frozen(self.estimator):
            frozen, features = unwrap(self.estimator, take_rows(X, test))
            refuse_seen(frozen, features, take_rows(y, test), "estimator", options)
        model = fit_on(template, X, y, options, fitting)
        max_rates_for(model, options.limits)
        tuned = estimates(model, take_rows(X, tuning), self._with_probabilities)
        # A refit shifts each limit's margin, which costs nothing unless several must balance.
        if len(options.limits) == 1 and learns:
            model = fit_on(template, X, y, options, train)
        self._adopt(model)
        held_out = estimates(model, take_rows(X, test), self._with_probabilities)
        return (tuning, *tuned), (test, *held_out)

    def _certificate(
        self, choice: Choice, X: Any, y: Any, options: Options, train: np.ndarray, test: np.ndarray
    ) -> RiskCertificate:
        # The rows chose the rule, so its bounds get only its share of the error probability.
        baseline = choice.baseline if self.baseline is None else self.baseline
        options = replace(
            options,
            cost_matrix=None,
            baseline=baseline,
            n_candidates=int(np.ceil(1 / choice.share)),
        )
        evidence, options = observe_on(self, X, y, options, train, test)
        certificate, price = make_certificate(evidence, options), choice.price
        # The limits were tested at the whole error probability, whatever share the cost gets.
        checks = checks_of(evidence, replace(options, n_candidates=1))
        free = evidence.mean_cost(price.unlimited)
        just_met = np.nan if price.just_met is None else evidence.mean_cost(price.just_met)
        margin = float(np.clip(certificate.risk - just_met, 0.0, max(certificate.risk - free, 0.0)))
        sentences = [
            "The held-out rows only chose among rules prepared on other rows, and the limits hold "
            "together at the stated confidence.",
            *["They hold when predict is told the available actions, as fit was."]
            * self._needs_mask,
            *(
                f"The rule reads {name} when it decides, and may treat its subgroups differently. "
                "Check that the law allows that."
                for name in dict(self.subgroups_)
            ),
        ]
        return replace(
            certificate,
            limits=tuple(check.as_shown() for check in checks),
            n_candidates=choice.n_candidates,
            assumptions=certificate.assumptions | {"limits": "\n".join(sentences)},
            unlimited_risk=None if np.isnan(free) else free,
            margin_cost=None if np.isnan(margin) else margin,
            rows_to_halve=price.rows_to_halve if margin > 0 else None,
        )

    def _plug_in(self) -> PlugInCostClassifier:
        estimator = self.estimator
        if not isinstance(estimator, PlugInCostClassifier):
            estimator = PlugInCostClassifier(estimator)
        names = ("cost_matrix", "class_prior", "training_prior", "max_cost")
        stated = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return clone(estimator).set_params(**stated)
