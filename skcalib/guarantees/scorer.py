"""A scorer that ranks models by a bound."""

from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError

from skcalib.costs.scorer import RoutedScorer
from skcalib.guarantees.holdout import needs_fitting
from skcalib.guarantees.issue import issue
from skcalib.guarantees.observe import observe, with_limits_seen
from skcalib.guarantees.options import Options

BOUNDS = ("excess", "calibration", "risk")


def make_bound_scorer(bound: str = "excess", **certify_options: Any) -> "BoundScorer":
    """Scorer for searches and cross-validation: minus a bound, in cost units.

    Each score bounds that fold's model. A mean over folds, and a search's `best_score_`, rank
    candidates but guarantee nothing. For per-example costs without `max_cost`, the largest cost
    seen stands in for it.

    Parameters
    ----------
    bound : {"excess", "calibration", "risk"}, default="excess"
        The field of the `RiskCertificate` to score by. With nothing to inform the regret, the
        first two are the bound on the cost above each row's minimum.
    **certify_options
        Options of `certify`. `conditional_costs` and `cells` must be functions of X, and a
        `reference`, such as a `Challenger`, must be fitted on other rows. `costs` and
        `sample_weight` arrive by routing.

    Returns
    -------
    callable
        ``scorer(model, X, y, sample_weight=None, costs=None)``.
    """
    if bound not in BOUNDS:
        raise ValueError(f"bound must be one of {BOUNDS}, got {bound!r}.")
    # Checked now, because a search turns a scorer's error into NaN and carries on.
    options = Options(**certify_options)
    if options.per_row():
        raise ValueError(
            f"A scorer cannot know which rows of {next(iter(options.per_row()))} a fold holds. "
            "Give conditional_costs and cells as functions of X, route costs and sample_weight "
            "through fit, or use cross_validate_bounds."
        )
    if needs_fitting(options.reference) or needs_fitting(options.baseline):
        raise NotFittedError(
            "A scorer needs its reference and baseline fitted on other rows. "
            "cross_validate_bounds fits them on each training fold."
        )
    return BoundScorer(bound, options)


class BoundScorer(RoutedScorer):
    """The result of `make_bound_scorer`."""

    def __init__(self, bound: str, options: Options) -> None:
        super().__init__()
        self.bound = bound
        self.options = options

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, costs: Any = None
    ) -> float:
        options = replace(self.options, costs=costs, sample_weight=sample_weight)
        # A search would turn the refusal of a missing limit into NaN.
        options = with_limits_seen(estimator, X, y, options)
        certificate = issue(observe(estimator, X, y, options), options)
        value = getattr(certificate, f"{self.bound}_bound")
        if value is None:
            raise ValueError('Only sum-zero scores have a calibration bound; use bound="excess".')
        return -value

    def __repr__(self) -> str:
        return f"make_bound_scorer({self.bound!r})"
