"""Splitting the surrogate regret into optimisation, estimation and approximation error."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from skcalib.guarantees.evidence import Evidence, Scores
from skcalib.guarantees.excess.bounds import Excess, bound_excess
from skcalib.guarantees.excess.cells import cost_bound
from skcalib.guarantees.excess.regret import known_costs
from skcalib.guarantees.observe import observe, with_ranges_seen
from skcalib.guarantees.options import Options
from skcalib.models.layers import unwrap
from skcalib.models.protocols import HasDualityGap
from skcalib.theory.bound import rounded_down, rounded_up
from skcalib.theory.margin import surrogate
from skcalib.utils.compat import take_rows
from skcalib.utils.formats import Stored
from skcalib.utils.muting import muted


class ErrorTerm(NamedTuple):
    """A `value`, its `kind` ("exact", "bound", "lower bound" or "estimate"), and why."""

    value: float
    kind: str
    note: str


@dataclass(frozen=True, repr=False)
class RiskDecomposition(Stored):
    """The result of `decompose_risk`: `ErrorTerm`s in the units of the costs.

    The first four split the surrogate regret. The others are the certificate's bounds on the
    avoidable cost, or None where the options give none.
    """

    optimisation: ErrorTerm
    estimation: ErrorTerm
    approximation: ErrorTerm
    regret: ErrorTerm
    excess_lower_bound: ErrorTerm | None = None
    excess_bound: ErrorTerm | None = None
    calibration_bound: ErrorTerm | None = None

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Each term as a dict of plain values."""
        return {name: term._asdict() for name, term in vars(self).items() if term}

    def __repr__(self) -> str:
        def shown(term: ErrorTerm) -> str:
            safely = {"bound": rounded_up, "lower bound": rounded_down}
            return safely.get(term.kind, "{:.3g}".format)(term.value)

        return "\n".join(
            f"{name:<19}{shown(term):>10}  {term.kind}: {term.note}"
            for name, term in vars(self).items()
            if term
        )


def decompose_risk(model: Any, X: Any, y: Any, **certify_options: Any) -> RiskDecomposition:
    """Say where a model's surrogate regret comes from: the solver, the sample or the model class.

    The best model of the class is estimated by refitting on the held-out inputs with noise-free
    costs, which needs `conditional_costs` or a `reference`. Without them, estimation and
    approximation error are each given as the whole regret, which they cannot exceed.

    Parameters
    ----------
    model : fitted estimator with sum-zero scores, Pipeline or search
        The model to explain. It is not changed.
    X, y : array-like
        Held-out rows; more of them than training rows make the estimates sharper.
    **certify_options
        Options of `certify`.

    Returns
    -------
    RiskDecomposition
        `optimisation`, `estimation`, `approximation` and `regret`, each marked exact, bound or
        estimate; with a `Challenger`, also the bounds on what is avoidable.
    """
    options = with_ranges_seen(model, X, y, Options(**certify_options))
    evidence = observe(model, X, y, options)
    if evidence.scores is None:
        raise ValueError(f"decompose_risk needs a model with sum-zero scores. {evidence.unscored}")
    estimator, features = unwrap(model, X)
    excess, optimisation = bound_excess(evidence, options), _optimisation_error(estimator)
    rho, avoidable = _trusted_costs(evidence, excess), _avoidable(evidence, excess, options.error)
    regret = _regret(evidence, excess, rho)
    if options.observed:
        seen = f"; if {' and '.join(evidence.assumptions[1:])}"
        avoidable = {name: term._replace(note=term.note + seen) for name, term in avoidable.items()}
        regret = regret._replace(note=regret.note + seen * (regret.kind == "bound"))
    if rho is None:
        part = regret._replace(note="at most the whole regret; a strong reference would split it")
        return RiskDecomposition(optimisation, part, part, regret, **avoidable)
    # A bound on the regret includes its sampling margin, which belongs to neither part.
    whole = regret.value
    if regret.kind == "bound":
        whole = min(_mean_regret(evidence.scores, evidence.scores.values, rho), whole)
    rows = np.arange(len(evidence.columns))[evidence.scores.rows]
    weights = evidence.scores.sample.shares
    best = _best_in_class(estimator, take_rows(features, rows), rho, weights)
    approximation = min(_mean_regret(evidence.scores, best, rho), whole)
    return RiskDecomposition(
        optimisation,
        ErrorTerm(whole - approximation, "estimate", "what endless noise-free data would remove"),
        ErrorTerm(approximation, "estimate", "the regret of a refit on these rows without noise"),
        regret,
        **avoidable,
    )


def _regret(evidence: Evidence, excess: Excess, rho: np.ndarray | None) -> ErrorTerm:
    scores, regret = evidence.scores, excess.regret
    assert scores is not None and regret is not None
    risk = scores.sample.mean(surrogate(scores.calibration.loss, scores.values, scores.shifted))
    if regret.source == "none":
        note = "the held-out surrogate risk, which overstates the regret by its noise."
        return ErrorTerm(risk, "estimate", " ".join([note, *excess.notes]))
    if regret.is_estimate:
        return ErrorTerm(regret.value, "estimate", "with the reference taken as optimal")
    # A bound above the whole surrogate risk would say nothing.
    if rho is None or (regret.value < risk and evidence.conditional_costs is None):
        return ErrorTerm(regret.value, "bound", f"if {regret.assumption}")
    source = "the reference's" if evidence.conditional_costs is None else "the given"
    note = f"the mean over the held-out rows, with {source} costs taken as true"
    return ErrorTerm(_mean_regret(scores, scores.values, rho), "estimate", note)


def _avoidable(evidence: Evidence, excess: Excess, error: float) -> dict[str, ErrorTerm]:
    """The certificate's bounds on the avoidable cost, where they say more than the cost does."""
    terms, cap = {}, cost_bound(evidence, error)
    if excess.lower > 0:
        note = "the reference costs this much less"
        terms["excess_lower_bound"] = ErrorTerm(excess.lower, "lower bound", note)
    if excess.upper.get("challenger", np.inf) < cap:
        note = f"if {excess.curve_assumption}"
        terms["excess_bound"] = ErrorTerm(excess.upper["challenger"], "bound", note)
    if "calibration" in excess.upper and (bound := excess.calibration_bound or 0.0) < cap:
        note = f"if {'; '.join(excess.regret_assumptions)}"
        terms["calibration_bound"] = ErrorTerm(bound, "bound", note)
    return terms


def _trusted_costs(evidence: Evidence, excess: Excess) -> np.ndarray | None:
    """The conditional costs, or a reference's estimate of them that the rows do not contradict."""
    assert evidence.scores is not None and excess.regret is not None
    if evidence.conditional_costs is not None:
        return known_costs(evidence)
    if evidence.reference is None or excess.regret.source == "none":
        return None
    rho = np.maximum(evidence.reference.costs[evidence.scores.rows], 0.0)
    mean = evidence.scores.sample.mean
    # Costs implied by scores have no scale of their own.
    return rho * mean(evidence.scores.shifted.sum(axis=1)) / (mean(rho.sum(axis=1)) or 1.0)


def _optimisation_error(estimator: Any) -> ErrorTerm:
    if not isinstance(estimator, HasDualityGap):
        return ErrorTerm(0.0, "exact", "the model is defined by its algorithm, not as a minimiser")
    gap = float(estimator.dual_gap_ * estimator.cost_unit_)
    if not estimator.dual_gap_is_bound_:
        return ErrorTerm(gap, "estimate", "the gap that cvxpy's solver reports for its objective")
    return ErrorTerm(gap, "bound", "the duality gap, which bounds the training objective's excess")


def _mean_regret(scores: Scores, values: np.ndarray, rho: np.ndarray) -> float:
    loss = scores.calibration.loss
    return max(scores.sample.mean(surrogate(loss, values, rho) - loss.least_risk(rho)), 0.0)


def _best_in_class(
    estimator: Any, features: Any, rho: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Scores of the same kind of model, fitted to the conditional costs of these very rows."""
    refit = clone(estimator).set_params(cost_matrix="precomputed", class_prior=None, max_cost=None)
    if isinstance(estimator, HasDualityGap):
        refit.set_params(alpha=estimator.alpha_ / 10)  # Costs without noise need less penalty.
    # A fit takes each row's minimum off its costs, which would change the surrogate. So each row
    # is split in two that have a free action each: the least cost, and all the others.
    is_least = np.arange(rho.shape[1]) == rho.argmin(axis=1)[:, None]
    twice = np.tile(np.arange(len(rho)), 2)
    table = np.vstack([rho * is_least, rho * ~is_least])
    with muted(UserWarning, message="The action"):
        refit.fit(take_rows(features, twice), table, weights[twice])
    return np.asarray(refit.sum_zero_scores(features))
