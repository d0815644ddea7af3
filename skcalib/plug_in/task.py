"""The training rows of a plug-in rule, and fitting a classifier or regressors on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags

from skcalib.costs.fitting import fit_clone
from skcalib.costs.labels import positions
from skcalib.costs.layers import parts
from skcalib.costs.record import read_weights
from skcalib.costs.spec import CostSpec, shift
from skcalib.costs.tables import check_same_rows
from skcalib.data.holes import fill_holes
from skcalib.plug_in.readout import known_classes, with_minimum_apart

#: Costs of one class that differ by less than this share of their size differ by rounding.
_SAME_COST = 1e-6


@dataclass(frozen=True)
class Task:
    """What `fit` was given. `y` and `costs` are as the user passed them; `table` may have holes."""

    X: Any
    y: Any
    costs: Any
    groups: Any
    spec: CostSpec
    table: np.ndarray
    #: Each row's class, numbered as the outcomes; None when `y` is the table.
    labels: Any
    weights: np.ndarray
    #: The weights under which the classes have the frequencies of the prior.
    prior_weights: np.ndarray

    @classmethod
    def of(
        cls,
        spec: CostSpec,
        table: np.ndarray,
        X: Any,
        y: Any,
        sample_weight: Any,
        costs: Any,
        groups: Any,
    ) -> "Task":
        """From the arguments of `fit`, and their costs."""
        if spec.outcomes is not None and getattr(y, "ndim", None) != 1:
            y = np.asarray(y).ravel()
        labels = None if spec.outcomes is None else spec.labels(y)
        weights = read_weights(sample_weight, table)
        if groups is not None:
            check_same_rows(groups, "groups", X=X)
        return cls(X, y, costs, groups, spec, table, labels, weights, spec.reweighted(y, weights))

    def completed(self) -> tuple[np.ndarray, np.ndarray]:
        """The table without holes, and the weights to learn costs with."""
        return fill_holes(self.table, self.prior_weights, self.X, self.labels)

    def costs_vary_within_classes(self) -> bool:
        """Whether two rows of one class differ in what decides: their costs above the minimum."""
        if not self.spec.is_per_example or self.labels is None:
            return self.labels is None
        measured = np.isfinite(self.table)
        # With holes the row's minimum is unknown, so the costs themselves must agree.
        table = shift(self.table) if measured.all() else np.where(measured, self.table, np.nan)
        gaps = np.abs(table - self._class_means(table)[self.labels])
        return bool((gaps > _SAME_COST * np.nanmax(np.abs(table))).any())

    def class_costs(self) -> np.ndarray | None:
        """The `class_costs` of a `Readout`; None for a formula."""
        if not self.spec.is_per_example:
            return None if self.spec.matrix is None else with_minimum_apart(self.spec.matrix)
        means = self._class_means(np.where(np.isfinite(self.table), self.table, np.nan))
        if np.isnan(means).any():
            means = np.where(np.isnan(means), self._class_means(self.completed()[0]), means)
        return with_minimum_apart(means)

    def _class_means(self, table: np.ndarray) -> np.ndarray:
        counted = ~np.isnan(table)
        sums, counts = (
            np.column_stack([np.bincount(self.labels, column) for column in values.T])
            for values in (np.where(counted, table, 0.0), counted)
        )
        return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)


def fit_weighted(model: Any, X: Any, y: Any, weights: np.ndarray, **metadata: Any) -> Any:
    """`fit_clone`, without weights that change nothing: not every estimator takes them."""
    return fit_clone(
        model, X, y, sample_weight=None if (weights == 1).all() else weights, **metadata
    )


def fit_regressors(
    template: Any, X: Any, table: np.ndarray, weights: np.ndarray, groups: Any = None
) -> dict[str, Any]:
    """The `regressors` and `least` of a `Readout`."""
    targets = with_minimum_apart(table)
    least = targets[:, -1]
    targets = targets if np.ptp(least) else targets[:, :-1]
    columns = [targets] if get_tags(template).target_tags.multi_output else targets.T
    regressors = [fit_weighted(template, X, column, weights, groups=groups) for column in columns]
    return {"regressors": regressors, "least": float(least[0])}


def fit_classifier(
    template: Any,
    X: Any,
    labels: np.ndarray,
    outcomes: Any,
    weights: np.ndarray,
    groups: Any = None,
) -> dict[str, Any]:
    """The `classifier` and `classes` of a `Readout`, for labels that number the outcomes."""
    present, codes = np.unique(labels, return_inverse=True)
    # XGBoost takes only the labels 0, 1, ... Others get the user's, which class_weight may name.
    needs_codes = any(type(part).__module__.startswith("xgboost") for part in parts(template))
    names = np.arange(len(present)) if needs_codes else outcomes[present]
    # Most classifiers refuse a single class, as on a small fold.
    template = template if len(present) > 1 else DummyClassifier()
    classifier = fit_weighted(template, X, names[codes], weights, groups=groups)
    # Only now, since Stacking's default has no predict_proba until it is fitted.
    if (known := known_classes(classifier)) is None:
        raise unsuitable(template)
    classes = present[positions(known, names)] if needs_codes else outcome_numbers(known, outcomes)
    return {"classifier": classifier, "classes": classes}


def unsuitable(estimator: Any) -> ValueError:
    """The error for an estimator that gives neither probabilities nor costs."""
    return ValueError(
        "estimator must be a regressor or, when y holds labels, a classifier with predict_proba, "
        f"or a skcalib estimator that has scores or expected costs; got {estimator!r}."
    )


def outcome_numbers(classes: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Where a model's classes stand among the outcomes of the costs."""
    numbers = positions(classes, outcomes)
    if (numbers < 0).any():
        raise ValueError(
            f"The estimator has the classes {classes.tolist()}, but the costs are for "
            f"{outcomes.tolist()}. Give a labelled cost_matrix with a row for each class."
        )
    return numbers
