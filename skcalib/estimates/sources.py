"""Reading class probabilities and costs off fitted models of any kind, and checking them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import get_tags, indexable

from skcalib.costs.spec import CostSpec
from skcalib.decisions.pricing import normalised
from skcalib.inputs.containers import n_rows
from skcalib.inputs.labels import plain, positions
from skcalib.inputs.tables import Table, by_action
from skcalib.models.fitting import fit_weighted
from skcalib.models.layers import parts, unwrap
from skcalib.models.protocols import HasSumZeroScores, PredictsCosts, PredictsOutcomes
from skcalib.models.running import own_costs
from skcalib.theory.loss import Loss
from skcalib.utils.compat import take_rows
from skcalib.utils.parts import part

#: Costs implied by scores differ by at most this factor: φ′ vanishes on a hopeless action.
_WIDEST_IMPLIED_RATIO = 1e4


@part("classifier")
@dataclass(frozen=True)
class Classifier:
    """A fitted model that gives class probabilities."""

    #: None when the rows were all of one class.
    model: Any
    #: The number, among the `n_outcomes`, of each class that it gives a probability.
    classes: np.ndarray
    n_outcomes: int

    @classmethod
    def of(cls, model: Any, outcomes: np.ndarray) -> Self:
        """For a fitted model whose classes are among the outcomes."""
        if (classes := known_classes(model)) is None:
            raise unsuitable(model)
        if ((numbers := positions(classes, outcomes)) < 0).any():
            raise ValueError(
                f"The estimator has the classes {classes.tolist()}, but the costs are for "
                f"{outcomes.tolist()}. Give a labelled cost_matrix with a row for each class."
            )
        return cls(model, numbers, len(outcomes))

    @classmethod
    def fit(
        cls,
        template: Any,
        X: Any,
        labels: np.ndarray,
        outcomes: Any,
        weights: np.ndarray,
        groups: Any = None,
    ) -> Self:
        """Fit a clone to `labels` that number the outcomes."""
        present, codes = np.unique(labels, return_inverse=True)
        if len(present) == 1:  # Most classifiers refuse a single class, as on a small fold.
            return cls(None, present, len(outcomes))
        # XGBoost takes only the labels 0, 1, ... Others get the user's, for class_weight.
        if any(type(each).__module__.startswith("xgboost") for each in parts(template)):
            return cls(
                fit_weighted(template, X, codes, weights, groups=groups), present, len(outcomes)
            )
        return cls.of(fit_weighted(template, X, outcomes[labels], weights, groups=groups), outcomes)

    def predict(self, X: Any) -> np.ndarray:
        """The (n, n_outcomes) probabilities."""
        known = np.ones((n_rows(X), 1)) if self.model is None else _probabilities(self.model, X)
        chances = np.zeros((len(known), self.n_outcomes))
        chances[:, self.classes] = known
        return chances


@part("regressors")
@dataclass(frozen=True)
class Regressors:
    """One fitted regressor, or one for each target if it has a single output or rows of its own.

    A number stands for a target that does not vary.
    """

    models: list[Any]

    @classmethod
    def fit(
        cls, template: Any, X: Any, targets: np.ndarray, weights: np.ndarray, groups: Any = None
    ) -> Self:
        """Fit clones to the (n, width) targets. Each is learnt from the rows where it is finite."""
        if not (measured := np.isfinite(targets) & (weights > 0)[:, None])[weights > 0].all():
            X, groups = indexable(X, groups)

            def fit(column: np.ndarray, rows: np.ndarray) -> Any:
                if len(np.unique(column[rows])) < 2:
                    return float(column[rows][0] if len(rows) else targets[measured].max())
                own = None if groups is None else take_rows(groups, rows)
                features = take_rows(X, rows)
                return fit_weighted(template, features, column[rows], weights[rows], groups=own)

            return cls(list(map(fit, targets.T, map(np.flatnonzero, measured.T), strict=True)))
        columns = [targets] if get_tags(template).target_tags.multi_output else targets.T
        return cls([fit_weighted(template, X, each, weights, groups=groups) for each in columns])

    def predict(self, X: Any) -> np.ndarray:
        """The (n, width) estimates."""
        columns = [
            np.full(n_rows(X), each) if isinstance(each, float) else _finite(each.predict(X), each)
            for each in self.models
        ]
        return np.column_stack(columns)


def outcome_model(model: Any) -> Any:
    """The estimator of ours inside a fitted model, if it gives class probabilities."""
    estimator, _ = unwrap(model)
    # A protocol also matches a method that `available_if` has withdrawn.
    offers = isinstance(estimator, PredictsOutcomes) and hasattr(estimator, "predict_outcomes")
    return estimator if offers and estimator.outcomes_ is not None else None


def known_classes(model: Any) -> np.ndarray | None:
    """The classes that a fitted model gives probabilities for, or None if it gives none."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.classes_)
    return None if (ours := outcome_model(model)) is None else np.asarray(ours.outcomes_)


def gives_only_scores(estimator: Any) -> bool:
    """Whether this is one of our linear or kernel estimators."""
    return isinstance(estimator, HasSumZeroScores) and not isinstance(estimator, PredictsCosts)


def scores_of(model: Any, X: Any, spec: CostSpec) -> np.ndarray:
    """The sum-zero scores of the estimator inside a model, in the order of the actions."""
    estimator, features = unwrap(model, X)
    return _in_order(np.asarray(estimator.sum_zero_scores(features)), estimator, spec)


def costs_of(model: Any, X: Any, spec: CostSpec, shifted: bool = True) -> np.ndarray:
    """What a model expects each action to cost; from scores alone, up to a factor for each row."""
    estimator, features = unwrap(model, X)
    if gives_only_scores(estimator):
        return _implied_costs(
            scores_of(estimator, features, spec), estimator.calibration_bound_.loss
        )
    if not isinstance(estimator, PredictsCosts):
        raise ValueError(
            f"{type(estimator).__name__} has no predict_costs method; wrap it in "
            "PlugInCostClassifier."
        )
    if own_costs(estimator) is not None:
        costs = estimator.predict_costs(features, shifted=shifted)
    else:
        least = spec.matrix.min() if shifted and spec.matrix is not None else 0.0
        costs = np.asarray(estimator.predict_costs(features)) - least
    return _in_order(_finite(costs, estimator), estimator, spec)


def unsuitable(estimator: Any) -> ValueError:
    """The error for an estimator that gives neither probabilities nor costs."""
    return ValueError(
        "estimator must be a regressor or, when y holds labels, a classifier with predict_proba, "
        f"or a skcalib estimator that has scores or expected costs; got {estimator!r}."
    )


def _probabilities(model: Any, X: Any) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        values = np.asarray(model.predict_proba(X), dtype=np.float64)
    elif (ours := outcome_model(model)) is not None:
        return ours.predict_outcomes(unwrap(model, X)[1])
    else:  # Only an ensemble's member may lack both, and the blend calibrates its scores.
        scores = _finite(model.decision_function(X), model)
        return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, axis=1)
    rows = values.reshape(len(values), -1)
    is_valid = (np.abs(rows - 0.5) <= 0.5 + 1e-6).all(axis=1) & (rows.sum(axis=1) > 0)
    if values.shape[1:] != (len(model.classes_),) or not is_valid.all():
        raise ValueError(
            f"The predict_proba of {type(unwrap(model)[0]).__name__} must give a probability for "
            f"each of its {len(model.classes_)} classes, but row {is_valid.argmin()} is "
            f"{rows[is_valid.argmin()][:10].tolist()}. If those are raw scores or logarithms, end "
            "the model in a softmax, or put it in CalibratedClassifierCV."
        )
    # One-against-all probabilities need not sum to 1.
    values = np.maximum(values, 0.0)
    return np.where(
        np.abs(values.sum(axis=1, keepdims=True) - 1) > 1e-6, normalised(values), values
    )


def _finite(estimates: Any, model: Any) -> np.ndarray:
    if not np.isfinite(estimates := np.asarray(estimates, dtype=np.float64)).all():
        raise ValueError(
            f"{type(model).__name__} must predict finite numbers, not NaN or infinity."
        )
    return estimates


def _implied_costs(scores: np.ndarray, loss: Loss) -> np.ndarray:
    """Costs for which the scores are optimal, ρₖ ∝ 1/φ′(tₖ), with a largest of 1 on each row."""
    # A kinked φ′ says nothing of the costs, so the squared hinge stands in for it.
    slopes = loss.derivative(scores) if loss.smooth else 1.0 + scores
    slopes = np.maximum(slopes, slopes.max(axis=1, keepdims=True) / _WIDEST_IMPLIED_RATIO)
    return slopes.min(axis=1, keepdims=True) / slopes


def _in_order(values: np.ndarray, estimator: Any, spec: CostSpec) -> np.ndarray:
    """An estimator's (n, K) output, with its columns in the order of the actions."""
    classes = plain(getattr(estimator, "classes_", spec.actions))
    columns = None if classes == plain(spec.actions) else classes
    return by_action(Table(values, None, columns), spec.actions, type(estimator).__name__)
