"""Fitting and certifying in one step."""

import warnings
from typing import Any, ClassVar, Self

from skcalib.estimators.base import atomic
from skcalib.estimators.holding_out import HoldingOut
from skcalib.estimators.wrapper import TransparentWrapper
from skcalib.guarantees.assumptions import check_every_row
from skcalib.guarantees.holdout import certify_on, fit_on
from skcalib.guarantees.options import Options
from skcalib.models.layers import unwrap
from skcalib.models.running import cost_table, own_costs


class CertifiedClassifier(HoldingOut, TransparentWrapper):
    """Fits a model on a part of the data, and certifies that very model on the rest.

    The model is never refitted on all rows, because the certificate would no longer describe it.

    Parameters
    ----------
    estimator : classifier, Pipeline or search
        Whatever tuning it does sees only the training part.
    test_size : float or int, default=0.25
        The share or number of rows (of groups, with `groups`) held out for the certificate.
    shuffle : bool, default=True
        False holds out the last rows (or the groups that begin last), for data in time order.
    baseline, reference
        As in `certify`. One that is unfitted is fitted on the training part.
    cost_matrix, class_prior, limits, scenarios
        As in `certify`. They set what is certified, not what `estimator` learns; to meet limits,
        use `ConstrainedClassifier`.
    confidence, method, max_cost, min_cost, max_weight, allow_overlap
        As in `certify`.
    surrogate_regret, conditional_costs, reference_regret, cells
        As in `certify`.
    random_state : int, RandomState or None, default=0
        Seeds the split. Trying several and keeping the best voids the certificate.

    Attributes
    ----------
    estimator_ : estimator
        The fitted model.
    certificate_ : RiskCertificate
        Its certificate.
    test_indices_ : ndarray
        The positions of the held-out rows among those given to `fit`.
    classes_ : ndarray
        The actions.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TransparentWrapper._parameter_constraints,
        "shuffle": ["boolean"],
    }

    def __init__(
        self,
        estimator: Any,
        *,
        test_size: float = 0.25,
        shuffle: bool = True,
        baseline: Any = None,
        scenarios: Any = None,
        limits: Any = (),
        class_prior: Any = None,
        confidence: float = 0.95,
        method: str = "gaffke",
        cost_matrix: Any = None,
        max_cost: float | None = None,
        min_cost: float | None = None,
        max_weight: float | None = None,
        surrogate_regret: Any = None,
        conditional_costs: Any = None,
        reference: Any = None,
        reference_regret: Any = None,
        cells: Any = None,
        allow_overlap: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.test_size = test_size
        self.shuffle = shuffle
        self.baseline = baseline
        self.scenarios = scenarios
        self.limits = limits
        self.class_prior = class_prior
        self.confidence = confidence
        self.method = method
        self.cost_matrix = cost_matrix
        self.max_cost = max_cost
        self.min_cost = min_cost
        self.max_weight = max_weight
        self.surrogate_regret = surrogate_regret
        self.conditional_costs = conditional_costs
        self.reference = reference
        self.reference_regret = reference_regret
        self.cells = cells
        self.allow_overlap = allow_overlap
        self.random_state = random_state

    @atomic
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None, groups: Any = None
    ) -> Self:
        """Split, fit and certify.

        Parameters
        ----------
        X, y, sample_weight, costs
            As for `CostSensitiveLLWClassifier.fit`. Weights need `max_weight`.
        groups : array-like of shape (n,), optional
            The independent unit of each row, such as a patient. No group is split.

        Returns
        -------
        self
            The fitted estimator.
        """
        metadata = {"sample_weight": sample_weight, "costs": costs, "groups": groups}
        options = Options.among(self.get_params(deep=False) | metadata)
        X, y = self._read_rows(X, y, options)
        train, test = self._split(X, y, groups)
        self._adopt(fit_on(self.estimator, X, y, options, train))
        check_every_row(*cost_table(self.estimator_, X, y, self.cost_matrix, costs), y, options)
        self._keep(certify_on(self.estimator_, X, y, options, train, test), X, y, train, test)
        own = own_costs(unwrap(self.estimator_)[0])
        if self.cost_matrix is not None and own is not None and own.zero_one:
            warnings.warn(
                "The estimator was fitted for 0-1 cost: CertifiedClassifier's cost_matrix only "
                "sets what is certified. Give the matrix to the estimator itself.",
                UserWarning,
                stacklevel=3,
            )
        return self

    def stated_costs(self) -> Any:
        """The costs that were certified, if they are not the model's own."""
        return self.cost_matrix

    def stated_prior(self) -> Any:
        """The class frequencies that were certified, if they are not the model's own."""
        return self.class_prior
