"""What every cost-sensitive classifier shares: reading costs, fitting safely, and scoring."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial, wraps
from numbers import Real
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.callback._callback_support import callback_management_context
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.formula import refuse_formula
from skcalib.costs.labels import plain
from skcalib.costs.metrics import cost_score, read_weights
from skcalib.costs.prior import class_shares
from skcalib.costs.spec import CostSpec, check_max_cost, finite_range, is_precomputed
from skcalib.data.fingerprint import fingerprint, overlaps
from skcalib.data.hashing import row_hashes
from skcalib.data.holes import fill_holes
from skcalib.estimators.progress import Progress, reporting
from skcalib.utils.formats import Stored

Fit = TypeVar("Fit", bound=Callable[..., Any])


@contextmanager
def all_or_nothing(estimator: Any) -> Iterator[None]:
    """Start a fit from a clean slate, and put the earlier state back if it fails."""
    before = dict(vars(estimator))
    for name in before:
        if name.endswith("_") and not name.startswith("_"):
            delattr(estimator, name)
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def atomic(fit: Fit) -> Fit:
    """Make a `fit` all or nothing, from the set-up of its callbacks to their teardown."""

    @wraps(fit)
    def guarded(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        with all_or_nothing(estimator), callback_management_context(estimator):
            return fit(estimator, *args, **kwargs)

    return cast(Fit, guarded)


def refuse_unrouted(costs: Any) -> None:
    """Without routing, a search hands `costs` to `fit` and silently none to the scorer."""
    if costs is not None and not get_config()["enable_metadata_routing"]:
        raise ValueError(
            "costs= needs metadata routing, or a search would score without them. Call "
            "sklearn.set_config(enable_metadata_routing=True), or use "
            'cost_matrix="precomputed" and pass the cost table as y.'
        )


class CostSensitiveClassifier(Stored, CallbackSupportMixin, ClassifierMixin, BaseEstimator):
    """Subclasses supply `_read_X`, `_fit` and `predict`."""

    __metadata_request__fit: ClassVar = {"costs": True}
    __metadata_request__predict: ClassVar = {"available": True}
    __metadata_request__score: ClassVar = {"costs": True}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "cost_matrix": "no_validation",
        "class_prior": "no_validation",
        "max_cost": [Interval(Real, 0, None, closed="left"), None],
    }
    cost_matrix: Any
    class_prior: Any
    max_cost: float | None
    outcomes_: Any
    class_prior_: Any
    cost_range_: Any
    training_fingerprint_: Any

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            Features.
        y : array-like of shape (n,) or (n, K)
            Labels or, with ``cost_matrix="precomputed"``, the cost of each action on each row.
        sample_weight : array-like of shape (n,), optional
            Row weights.
        costs : array-like of shape (n, K), optional
            Per-example costs beside labels. They need metadata routing. Here and in `y`, NaN is a
            cost that was not measured, and infinity an action that the row does not allow.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._validate_params()
        refuse_unrouted(costs)
        refuse_formula(self.cost_matrix, type(self).__name__)
        with reporting(self, X, y, sample_weight=sample_weight, costs=costs) as progress:
            features = self._read_X(X, reset=True)
            spec, table = CostSpec.with_table(self.cost_matrix, y, costs, X)
            spec = spec.with_prior(self.class_prior)
            labels = None if spec.outcomes is None else spec.labels(np.asarray(y).ravel())
            weights = spec.reweighted(y, read_weights(sample_weight, table))
            self._adopt(spec, table, weights, labels)
            table, weights = fill_holes(table, weights, features, labels)
            hashes = cache(partial(row_hashes, features))
            self._fit(features, labels, table, weights, hashes, progress)
            self.training_fingerprint_ = fingerprint(hashes(), y, spec)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> float:
        """One minus the mean cost over the mean of each row's largest cost.

        Costs count above each row's minimum. Under 0-1 cost this is accuracy, and a search with
        no `scoring` tunes for cost. The rows are reweighted to `class_prior`, and each decision
        is made among the actions of finite cost on its row.

        Parameters
        ----------
        X, y, sample_weight, costs
            As in `fit`.

        Returns
        -------
        float
            The score, from 0 to 1.
        """
        spec = self.cost_spec()
        table = spec.table(y, costs, X)
        spec = replace(spec, zero_one=spec.zero_one and costs is None)
        return cost_score(self, X, y, spec, table, sample_weight)

    def cost_spec(self) -> CostSpec:
        """The costs that the model was fitted for."""
        check_is_fitted(self)
        return CostSpec(
            self.classes_,
            self.outcomes_,
            self.cost_matrix_,
            self._zero_one,
            formula=self._formula,
            prior=self._prior,
            max_cost=self.max_cost,
            seen_range=None if self.cost_range_ is None else tuple(self.cost_range_.tolist()),
        )

    def has_seen(self, X: Any, y: Any) -> bool:
        """Whether more of these rows were in the training set than chance explains."""
        rows = row_hashes(self._read_X(X, reset=False))
        return overlaps(self.training_fingerprint_, rows, y, self.cost_spec())

    def predict(self, X: Any, available: Any = None) -> Any:
        raise NotImplementedError

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        raise NotImplementedError

    def _fit(
        self,
        X: Any,
        labels: np.ndarray | None,
        table: np.ndarray,
        weights: np.ndarray,
        hashes: Callable[[], np.ndarray],
        progress: Progress,
    ) -> None:
        raise NotImplementedError

    def _adopt(
        self,
        spec: CostSpec,
        table: np.ndarray,
        weights: np.ndarray,
        labels: np.ndarray | None = None,
    ) -> None:
        """Keep the costs, and what the training rows show about them."""
        self._keep_costs(spec, table)
        if labels is not None:
            self.class_prior_ = class_shares(labels, weights, len(self.outcomes_))
        used = np.ascontiguousarray((table if weights.all() else table[weights > 0]).T)
        never_worse = (used == used.min(axis=0)).all(axis=1)
        if never_worse.any():
            warnings.warn(
                f"The action {plain(spec.actions[never_worse])[0]!r} never costs more than any "
                "other on the training rows, so the best rule always takes it. Check the costs.",
                UserWarning,
                stacklevel=4,
            )

    def _keep_costs(self, spec: CostSpec, table: np.ndarray | None) -> None:
        if len(spec.actions) < 2:
            raise ValueError(
                f"There is only one class, {plain(spec.actions)[0]!r}, so nothing to decide. "
                "To fit on data that lack some classes, name them all in a labelled cost_matrix."
            )
        self.classes_, self.cost_matrix_ = spec.actions, spec.matrix
        self.outcomes_ = spec.outcomes
        self._zero_one, self._formula, self._prior = spec.zero_one, spec.formula, spec.prior
        self.class_prior_ = spec.prior
        self.cost_range_ = None
        if (known := table if spec.matrix is None else spec.matrix) is not None:
            self.cost_range_ = np.array(finite_range(known))
            check_max_cost(self.cost_range_, self.max_cost)

    def _takes_table(self) -> bool:
        return is_precomputed(self.cost_matrix)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.two_d_labels = self._takes_table()
        if tags.target_tags.two_d_labels and not self.__sklearn_is_fitted__():
            # To stratify a classifier's folds, a search reads y as labels, and refuses its holes.
            tags.estimator_type = None
        return tags
