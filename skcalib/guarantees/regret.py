"""Where the surrogate regret comes from (docs/theory.md, "The regret")."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib.costs.models import own_costs, unwrap
from skcalib.costs.spec import chosen
from skcalib.guarantees.evidence import Evidence, refuse_training_data
from skcalib.guarantees.options import Options
from skcalib.theory.loss import Loss
from skcalib.theory.margin import shrink, surrogate

# Floors under a reference's costs, as shares of the largest cost. An estimate needs a mild one,
# so that a few overconfident rows cannot swamp it; a guarantee must leave the reference as it is.
_ESTIMATE_FLOOR = 1e-4
_GUARANTEE_FLOOR = 1e-100


@dataclass(frozen=True)
class Regret:
    """A regret, with the scores that it refers to. Only `scores` that are not None feed bounds."""

    value: float
    source: str
    assumption: str = ""
    scores: np.ndarray | None = None
    is_estimate: bool = False
    true_excess: float | None = None
    note: str = ""


def find_regret(
    evidence: Evidence, X: Any, y: Any, options: Options, error: float, disjoint: bool
) -> Regret:
    """The regret from the source that the options name; a bound fails with chance `error`."""
    phi = evidence.estimator.calibration_bound_.phi
    if (stated := options.regret_for("surrogate_regret", phi)) is not None:
        assumption = f"the surrogate regret is at most {stated:g}, as stated (surrogate_regret)"
        return Regret(stated, "surrogate_regret", assumption, evidence.scores)
    if options.conditional_costs is not None:
        return _from_conditional_costs(evidence, known_costs(evidence, X, options), error)
    if options.reference is None:
        return _from_surrogate_risk(evidence, error)
    predicted = reference_costs(evidence, X, y, options.reference, disjoint)
    reference_regret = options.regret_for("reference_regret", phi)
    if reference_regret is None:
        return _estimate_from_reference(evidence, predicted)
    return _from_reference(evidence, predicted, reference_regret, error)


def known_costs(evidence: Evidence, X: Any, options: Options) -> np.ndarray:
    """The user's conditional costs on these rows, unless they cannot be the truth."""
    given, spread = options.conditional_costs, evidence.limits.spread
    rho = evidence.spec.per_example(
        given(X) if callable(given) else given, "conditional_costs", X=X
    )
    in_range = rho.min() >= -1e-9 * spread and rho.max() <= (1 + 1e-9) * spread
    # A loose test, for slips such as unshifted costs, swapped columns or ignored weights.
    surplus = rho - evidence.shifted
    means = np.r_[
        evidence.sample.shares @ surplus, evidence.sample.shares @ chosen(surplus, evidence.columns)
    ]
    worst = int(np.abs(means).argmax())
    suspect = surplus[:, worst] if worst < rho.shape[1] else chosen(surplus, evidence.columns)
    if (
        not in_range
        or evidence.sample.upper(-np.sign(means[worst]) * suspect, -spread, spread, 1e-10) < 0
    ):
        raise ValueError(
            "conditional_costs do not match the observed costs. They must be the expectation, "
            f"given x, of each cost less its row's minimum, so between 0 and {spread:g}, under "
            "any weights or groups."
        )
    return np.clip(rho, 0.0, spread)


def reference_costs(
    evidence: Evidence, X: Any, y: Any, reference: Any, disjoint: bool
) -> np.ndarray:
    """A reference's estimate of the conditional shifted costs."""
    spec = evidence.spec
    estimator, features = unwrap(reference, X)
    if not hasattr(estimator, "predict_costs"):
        raise ValueError("reference needs a predict_costs method; wrap it in PlugInCostClassifier.")
    own = own_costs(estimator)
    if own is None:
        predicted = np.asarray(estimator.predict_costs(features))
        predicted = predicted - (0.0 if spec.matrix is None else spec.matrix.min())
    else:
        if spec.matrix is not None and own.matrix is not None and not own.same_decisions(spec):
            raise ValueError(
                "The reference was fitted for other costs: give it the model's cost_matrix."
            )
        if not disjoint:
            refuse_training_data(estimator, features, y, "reference")
        predicted = estimator.predict_costs(features, shifted=True)
    if hasattr(estimator, "classes_") and len(estimator.classes_) == len(spec.actions):
        predicted = predicted[:, np.argsort(spec.columns_of(estimator.classes_))]
    return spec.per_example(predicted, "the reference's predict_costs", X=X)


def _from_conditional_costs(evidence: Evidence, rho: np.ndarray, error: float) -> Regret:
    assert evidence.scores is not None
    loss = evidence.calibration.loss
    cap = 2 * rho.shape[1] * _at_zero(loss) * evidence.limits.spread
    scores = shrink(loss, evidence.scores, rho, cap)
    regrets = surrogate(loss, scores, rho) - loss.least_risk(rho)
    return Regret(
        evidence.sample.upper(regrets, 0.0, cap, error),
        "conditional_costs",
        "conditional_costs are the true conditional costs",
        scores,
        true_excess=evidence.sample.mean(chosen(rho, evidence.columns) - rho.min(axis=1)),
    )


def _from_surrogate_risk(evidence: Evidence, error: float, reason: str = "") -> Regret:
    _, losses, cap = _boxed(evidence)
    note = f"{reason}Nothing is assumed about the surrogate regret."
    return Regret(evidence.sample.upper(losses, 0.0, cap, error), "none", note=note)


def _from_reference(
    evidence: Evidence, predicted: np.ndarray, stated: float, error: float
) -> Regret:
    scores, losses, cap = _boxed(evidence)
    differences = losses - _reference_losses(evidence, predicted, _GUARANTEE_FLOOR)
    regret = evidence.sample.upper(differences, -cap, cap, error) + stated
    if regret < 0:
        note = (
            f"reference_regret={stated:g} was dropped: the data refute it, since the model beats "
            "the reference by more than that. "
        )
        return _from_surrogate_risk(evidence, error, note)
    assumption = (
        f"the reference's surrogate regret is at most {stated:g}, as stated (reference_regret)"
    )
    return Regret(regret, "reference_regret", assumption, scores)


def _estimate_from_reference(evidence: Evidence, predicted: np.ndarray) -> Regret:
    _, losses, cap = _boxed(evidence)
    theirs = np.minimum(_reference_losses(evidence, predicted, _ESTIMATE_FLOOR), cap)
    note = "The regret and the calibration bound are estimates that take the reference as optimal."
    regret = max(evidence.sample.mean(losses - theirs), 0.0)
    return Regret(regret, "reference", is_estimate=True, note=note)


def _reference_losses(evidence: Evidence, predicted: np.ndarray, floor: float) -> np.ndarray:
    loss = evidence.calibration.loss
    rho = np.maximum(predicted / (evidence.limits.spread or 1.0), floor)
    return surrogate(loss, loss.optimal_scores(rho), evidence.shifted)


def _boxed(evidence: Evidence) -> tuple[np.ndarray, np.ndarray, float]:
    """Scores shrunk by a rule that depends only on φ and K, their losses, and the cap on those."""
    assert evidence.scores is not None
    loss, k = evidence.calibration.loss, evidence.scores.shape[1]
    confident = float(loss.value(np.r_[k - 1.0, -np.ones(k - 1)]).sum())
    cap = min(2 * k**2 * _at_zero(loss), 4 * confident)
    scores = shrink(loss, evidence.scores, 1.0, cap)
    return scores, surrogate(loss, scores, evidence.shifted), cap * evidence.limits.spread


def _at_zero(loss: Loss) -> float:
    return float(loss.value(np.zeros(1))[0])
