"""Splitting the surrogate regret into optimisation, estimation and approximation error."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from skcalib.costs.models import unwrap
from skcalib.guarantees.evidence import Evidence, gather, sum_zero_scores
from skcalib.guarantees.options import Options
from skcalib.guarantees.regret import known_costs, reference_costs
from skcalib.theory.bound import rounded_up
from skcalib.theory.margin import surrogate
from skcalib.utils.formats import Stored


class ErrorTerm(NamedTuple):
    """A part of the regret: its `value`, its `kind` ("exact", "bound" or "estimate"), and why."""

    value: float
    kind: str
    note: str


@dataclass(frozen=True, repr=False)
class RiskDecomposition(Stored):
    """The result of `decompose_risk`: four `ErrorTerm`s, in the units of the costs."""

    optimisation: ErrorTerm
    estimation: ErrorTerm
    approximation: ErrorTerm
    regret: ErrorTerm

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Each term as a dict of plain values."""
        return {name: term._asdict() for name, term in vars(self).items()}

    def __repr__(self) -> str:
        def shown(term: ErrorTerm) -> str:
            return rounded_up(term.value) if term.kind == "bound" else f"{term.value:.3g}"

        return "\n".join(
            f"{name:<14}{shown(term):>10}  {term.kind}: {term.note}"
            for name, term in vars(self).items()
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
        estimate.
    """
    options = Options(**certify_options)
    evidence = gather(model, X, y, options, strict=False, disjoint=False)
    if evidence.scores is None:
        raise ValueError("decompose_risk needs a model with sum-zero scores.")
    optimisation = _optimisation_error(evidence.estimator)
    if options.conditional_costs is not None:
        rho, source = known_costs(evidence, X, options), "the true conditional costs"
    elif options.reference is not None:
        predicted = reference_costs(evidence, X, y, options.reference, False)
        rho, source = np.maximum(predicted, 0.0), "the reference's costs taken as true"
    else:
        whole = _whole_regret(evidence, options)
        part = whole._replace(note="at most the whole regret; a reference would split it")
        return RiskDecomposition(optimisation, part, part, whole)
    regret = _regret(evidence, evidence.scores, rho)
    best = _best_in_class(evidence, unwrap(model, X)[1], rho)
    approximation = min(_regret(evidence, best, rho), regret)
    return RiskDecomposition(
        optimisation,
        ErrorTerm(regret - approximation, "estimate", "what endless noise-free data would remove"),
        ErrorTerm(approximation, "estimate", "the regret of a refit on these rows without noise"),
        ErrorTerm(regret, "estimate", f"the mean over the held-out rows, with {source}"),
    )


def _whole_regret(evidence: Evidence, options: Options) -> ErrorTerm:
    assert evidence.scores is not None
    stated = options.regret_for("surrogate_regret", evidence.estimator.calibration_bound_.phi)
    if stated is not None:
        return ErrorTerm(stated, "bound", "as stated in surrogate_regret")
    losses = surrogate(evidence.calibration.loss, evidence.scores, evidence.shifted)
    note = "the held-out surrogate risk, which overstates the regret by its noise"
    return ErrorTerm(evidence.sample.mean(losses), "estimate", note)


def _optimisation_error(estimator: Any) -> ErrorTerm:
    if not hasattr(estimator, "dual_gap_"):
        return ErrorTerm(0.0, "exact", "the model is defined by its algorithm, not as a minimiser")
    gap = float(estimator.dual_gap_ * estimator.cost_unit_)
    if not estimator.dual_gap_is_bound_:
        return ErrorTerm(gap, "estimate", "the gap that cvxpy's solver reports for its objective")
    return ErrorTerm(gap, "bound", "the duality gap, which bounds the training objective's excess")


def _regret(evidence: Evidence, scores: np.ndarray, rho: np.ndarray) -> float:
    loss = evidence.calibration.loss
    return max(evidence.sample.mean(surrogate(loss, scores, rho) - loss.least_risk(rho)), 0.0)


def _best_in_class(evidence: Evidence, features: Any, rho: np.ndarray) -> np.ndarray:
    """Scores of the same kind of model, fitted to the conditional costs of these very rows."""
    estimator = clone(evidence.estimator).set_params(cost_matrix="precomputed", max_cost=None)
    if hasattr(evidence.estimator, "alpha_"):
        estimator.set_params(alpha=evidence.estimator.alpha_ / 10)
    # A fit takes each row's minimum off its costs, which would change the surrogate. So each row
    # is split in two that have a free action each: the least cost, and all the others.
    is_least = np.arange(rho.shape[1]) == rho.argmin(axis=1)[:, None]
    twice = np.tile(np.arange(len(rho)), 2)
    table = np.vstack([rho * is_least, rho * ~is_least])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The action")
        estimator.fit(_safe_indexing(features, twice), table, evidence.sample.shares[twice])
    return sum_zero_scores(estimator, features)
