"""What every estimator shares: fitting safely, scoring, and keeping its costs."""

import warnings
from collections.abc import Callable
from functools import wraps
from numbers import Real
from typing import Any, ClassVar, cast

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.prior import class_shares
from skcalib.costs.spec import CostSpec, is_precomputed
from skcalib.costs.table import check_max_cost, finite_range
from skcalib.data.examples import Examples
from skcalib.inputs.labels import plain
from skcalib.metrics.functions import cost_score
from skcalib.utils.compat import CallbackSupport, Interval, callback_management_context
from skcalib.utils.formats import Stored


def atomic[Fit: Callable[..., Any]](fit: Fit) -> Fit:
    """Check the parameters, start a `fit` from a clean slate, and undo it if it fails."""

    @wraps(fit)
    def guarded(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        estimator._validate_params()
        before = dict(vars(estimator))
        for name in before:
            if name.endswith("_") and not name.startswith("_"):
                delattr(estimator, name)
        try:
            with callback_management_context(estimator):
                return fit(estimator, *args, **kwargs)
        except BaseException:
            vars(estimator).clear()
            vars(estimator).update(before)
            raise

    return cast(Fit, guarded)


def refuse_unrouted(costs: Any) -> None:
    """Without routing, a search hands `costs` to `fit` and silently none to the scorer."""
    if costs is not None and not get_config()["enable_metadata_routing"]:
        raise ValueError(
            "costs= needs metadata routing, or a search would score without them. Call "
            "sklearn.set_config(enable_metadata_routing=True), or use "
            'cost_matrix="precomputed" and pass the cost table as y.'
        )


class Estimator(Stored, ClassifierMixin, BaseEstimator):
    """Any of our estimators."""

    __metadata_request__fit: ClassVar = {"costs": True}
    __metadata_request__predict: ClassVar = {"available": True}
    __metadata_request__score: ClassVar = {"costs": True}
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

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
        return cost_score(self, X, y, sample_weight, costs)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")


class CostSensitiveClassifier(CallbackSupport, Estimator):
    """An estimator that has costs of its own. Subclasses supply `_read_X`, `fit` and `predict`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "max_cost": [Interval(Real, 0, None, closed="left"), None],
    }
    cost_matrix: Any
    class_prior: Any
    max_cost: float | None
    outcomes_: Any
    class_prior_: Any
    cost_range_: Any
    training_fingerprint_: Any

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
            needs_mask=self._needs_mask,
        )

    def has_seen(self, X: Any, y: Any) -> bool:
        """Whether more of these rows were in the training set than chance explains."""
        return self.training_fingerprint_.overlaps(
            self._read_X(X, reset=False), y, self.cost_spec()
        )

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        raise NotImplementedError

    def _adopt(self, examples: Examples) -> None:
        """Keep the costs, and what the training rows show about them."""
        spec = examples.spec
        table = examples.table
        labels = examples.labels
        weights = examples.prior_weights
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
        self._needs_mask = spec.needs_mask or (table is not None and bool(np.isinf(table).any()))
        self.class_prior_ = spec.prior
        self.cost_range_ = None
        if (known := table if spec.matrix is None else spec.matrix) is not None:
            self.cost_range_ = np.array(finite_range(known))
            check_max_cost(self.cost_range_, self.max_cost)

    def _takes_table(self) -> bool:
        return is_precomputed(self.cost_matrix)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.two_d_labels = self._takes_table()
        if tags.target_tags.two_d_labels and not self.__sklearn_is_fitted__():
            # To stratify a classifier's folds, a search reads y as labels, and refuses its holes.
            tags.estimator_type = None
        return tags
