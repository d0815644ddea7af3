"""What scorers, certificates and wrappers may ask of a model. They ask nothing else.

Test for a protocol on the result of `unwrap`: wrappers forward attributes in ways of their own.
"""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from skcalib.costs.spec import CostSpec


@runtime_checkable
class HasCosts(Protocol):
    """A fitted rule that knows its costs and its training rows, and can leave actions out."""

    def cost_spec(self) -> CostSpec:
        """The costs that it was fitted for."""

    def has_seen(self, X: Any, y: Any) -> bool:
        """Whether more of these rows were in its training set than chance explains."""

    def predict(self, X: Any, available: Any = None) -> Any:
        """The chosen actions, among those `available` on each row."""


@runtime_checkable
class HasSumZeroScores(Protocol):
    """A model of the Lee-Lin-Wahba kind. Its `calibration_bound_` speaks of these scores."""

    def sum_zero_scores(self, X: Any) -> Any:
        """The (n, K) scores in the order of `classes_`, also for two actions."""


@runtime_checkable
class PredictsCosts(Protocol):
    """A model that estimates what each action will cost."""

    def predict_costs(self, X: Any, *, shifted: bool = False) -> np.ndarray:
        """The (n, K) expected costs; if `shifted`, above each realised row's minimum."""


@runtime_checkable
class PredictsOutcomes(Protocol):
    """A model that estimates the chance of each true class, if `outcomes_` is not None."""

    outcomes_: Any
    #: The class frequencies that the probabilities assume, where they are known.
    class_prior_: Any

    def predict_outcomes(self, X: Any) -> np.ndarray:
        """The (n, len(outcomes_)) probabilities."""


@runtime_checkable
class FittedSearch(Protocol):
    """A search, scikit-learn's or another library's, that has refitted its best candidate."""

    best_estimator_: Any


@runtime_checkable
class WrapsModel(Protocol):
    """One of our wrappers whose decisions are those of a model inside it."""

    estimator: Any

    def wrapped_model(self) -> Any:
        """The fitted model, which takes the same X."""

    def stated_costs(self) -> Any:
        """A `cost_matrix` that overrides the inner model's, or None."""

    def stated_prior(self) -> Any:
        """A `class_prior` that overrides the inner model's, or None."""


@runtime_checkable
class HoldsOut(Protocol):
    """A rule that was certified on rows which it held out."""

    certificate_: Any
    baseline: Any
    limits: Any
    scenarios: Any

    def held_out(self, X: Any, y: Any) -> bool:
        """Whether these are exactly those rows, in any order."""


@runtime_checkable
class HasLearningCurve(Protocol):
    """A model with copies fitted on fewer rows, from which its distance to optimal is inferred."""

    def learning_curves(self, X: Any) -> tuple[list[list[tuple[Any, Any]]], float, float]:
        """The curves, and the `shrink` and `ratio` of `Challenger`.

        A curve lists a model on all rows and then its copies, each with X as it reads it.
        """


@runtime_checkable
class HasDualityGap(Protocol):
    """A model that minimises a penalised objective, and knows how nearly."""

    alpha_: float
    cost_unit_: float
    dual_gap_: float
    dual_gap_is_bound_: bool
