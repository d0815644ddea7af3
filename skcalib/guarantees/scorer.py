"""A scorer that ranks models by a bound."""

from typing import Any

from sklearn.exceptions import NotFittedError

from skcalib.guarantees.observe import observe, with_ranges_seen
from skcalib.guarantees.options import Options
from skcalib.guarantees.reporting.assembly import make_certificate
from skcalib.metrics.scorer import RoutedScorer
from skcalib.models.layers import needs_fitting

BOUNDS = ("excess", "calibration", "risk")


def make_bound_scorer(bound: str = "excess", **certify_options: Any) -> BoundScorer:
    """Scorer for searches and cross-validation: minus a bound, in cost units.

    Use the scores to rank candidates, and `cross_validate_bounds` for bounds to rely on. A search
    may stratify its folds, and gives a scorer the `groups` only with metadata routing enabled, so
    a score is no guarantee. For per-example costs without `max_cost`, the largest cost seen stands
    in for it.

    Parameters
    ----------
    bound : {"excess", "calibration", "risk"}, default="excess"
        The field of the `RiskCertificate` to score by. With nothing to inform the regret, the
        first two are the bound on the cost above each row's minimum.
    **certify_options
        Options of `certify`. `conditional_costs` and `cells` must be functions of X, and a
        `reference`, such as a `Challenger`, must be fitted on other rows. `costs`,
        `sample_weight` and `groups` arrive by routing.

    Returns
    -------
    BoundScorer
        ``scorer(model, X, y, sample_weight=None, costs=None, groups=None)``.
    """
    if bound not in BOUNDS:
        raise ValueError(f"bound must be one of {BOUNDS}, got {bound!r}.")
    # Checked now, because a search turns a scorer's error into NaN and carries on.
    options = Options(**certify_options)
    if options.per_row():
        raise ValueError(
            f"A scorer cannot know which rows of {next(iter(options.per_row()))} a fold holds. "
            "Give conditional_costs and cells as functions of X, route costs, sample_weight and "
            "groups through fit, or use cross_validate_bounds."
        )
    if needs_fitting(options.reference) or needs_fitting(options.baseline):
        raise NotFittedError(
            "A scorer needs its reference and baseline fitted on other rows. "
            "cross_validate_bounds fits them on each training fold."
        )
    return BoundScorer(bound, certify_options)


class BoundScorer(RoutedScorer):
    """The result of `make_bound_scorer`."""

    def __init__(self, bound: str, options: dict[str, Any]) -> None:
        super().__init__("groups")
        self.bound = bound
        self.options = options

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        costs: Any = None,
        groups: Any = None,
    ) -> float:
        options = Options(
            **self.options | {"costs": costs, "sample_weight": sample_weight, "groups": groups}
        )
        # A search would turn the refusal of a missing max_cost into NaN.
        options = with_ranges_seen(estimator, X, y, options)
        certificate = make_certificate(observe(estimator, X, y, options), options)
        value = getattr(certificate, f"{self.bound}_bound")
        if value is None:
            raise ValueError('Only sum-zero scores have a calibration bound; use bound="excess".')
        return -value

    def __repr__(self) -> str:
        return f"make_bound_scorer({self.bound!r})"
