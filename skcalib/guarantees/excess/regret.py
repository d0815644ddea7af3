"""Where the surrogate regret comes from (docs/theory.md, "The regret")."""

from dataclasses import dataclass

import numpy as np

from skcalib.costs.table import chosen
from skcalib.guarantees.comparisons import extrapolated
from skcalib.guarantees.evidence import Evidence, Rival, Scores
from skcalib.guarantees.options import Options
from skcalib.theory.margin import shrink, surrogate

# Floors under a rival's predicted costs, as shares of the largest cost. A mild one keeps a few
# overconfident rows from swamping a mean; a stated regret needs the reference left as it is.
_MILD_FLOOR = 1e-4
_NEGLIGIBLE_FLOOR = 1e-100
#: Supplied conditional costs are refused only on evidence this strong.
_FALSE_REFUSAL = 1e-10


@dataclass(frozen=True)
class Regret:
    """An upper bound on the regret of `scores` (or an estimate), and what it assumes."""

    value: float
    source: str
    scores: np.ndarray
    assumption: str = ""

    @property
    def is_estimate(self) -> bool:
        return self.source == "reference"


def informed_regret(evidence: Evidence, options: Options, error: float) -> Regret | None:
    """The regret from the source that the options name, if any. It is negative if refuted."""
    scores = evidence.scores
    assert scores is not None
    phi = scores.calibration.phi
    if (stated := options.regret_for("surrogate_regret", phi)) is not None:
        assumption = f"the surrogate regret is at most {stated:g}, as stated (surrogate_regret)"
        return Regret(stated, "surrogate_regret", scores.values, assumption)
    if evidence.conditional_costs is not None:
        return _from_conditional_costs(evidence, scores, error)
    if evidence.reference is None:
        return None
    shrunk, losses, cap = shrunk_scores(scores, scores.values)
    if evidence.learning is not None:
        curves, _, ratio = evidence.learning
        regret = -np.inf
        for rivals in curves:
            full, *copies = (shrunk_scores(scores, rival_scores(scores, r))[1] for r in rivals)
            values, reach = extrapolated(losses - full, [c - full for c in copies], ratio)
            regret = max(regret, scores.sample.upper(values, -reach * cap, reach * cap, error))
        assumption = (
            f"the copies of the challenger{', or of its control,' * (len(curves) > 1)} are at "
            f"least {ratio:.3g} times as far from optimal as it is in the surrogate loss of their "
            "shrunk scores"
        )
        return Regret(regret, "challenger", shrunk, assumption)
    stated = options.regret_for("reference_regret", phi)
    floor = _MILD_FLOOR if stated is None else _NEGLIGIBLE_FLOOR
    theirs = surrogate(
        scores.calibration.loss, rival_scores(scores, evidence.reference, floor), scores.shifted
    )
    if stated is None:
        return Regret(scores.sample.mean(losses - np.minimum(theirs, cap)), "reference", shrunk)
    differences = losses - theirs
    assumption = (
        f"the reference's surrogate regret is at most {stated:g}, as stated (reference_regret)"
    )
    regret = scores.sample.upper(differences, -cap, cap, error) + stated
    return Regret(regret, "reference_regret", shrunk, assumption)


def uninformed_regret(scores: Scores, error: float) -> Regret:
    """The regret is at most the surrogate risk itself."""
    shrunk, losses, cap = shrunk_scores(scores, scores.values)
    return Regret(scores.sample.upper(losses, 0.0, cap, error), "none", shrunk)


def known_costs(evidence: Evidence) -> np.ndarray:
    """The user's conditional costs, unless they cannot be the truth."""
    rho, sample, spread = evidence.conditional_costs, evidence.sample, evidence.cost_range.widest
    assert rho is not None and evidence.scores is not None
    in_range = rho.min() >= -1e-9 * spread and rho.max() <= (1 + 1e-9) * spread
    # A loose test, for slips such as unshifted costs, swapped columns or ignored weights.
    surplus = rho - evidence.scores.shifted
    means = np.r_[sample.shares @ surplus, sample.shares @ chosen(surplus, evidence.columns)]
    worst = int(np.abs(means).argmax())
    suspect = surplus[:, worst] if worst < rho.shape[1] else chosen(surplus, evidence.columns)
    suspect = -np.sign(means[worst]) * suspect
    if not in_range or sample.upper(suspect, -spread, spread, _FALSE_REFUSAL) < 0:
        raise ValueError(
            "conditional_costs do not match the observed costs. They must be the expectation, "
            f"given x, of each cost less its row's minimum, so between 0 and {spread:g}, under "
            "any weights, groups or class_prior."
        )
    return np.clip(rho, 0.0, spread)


def _from_conditional_costs(evidence: Evidence, scores: Scores, error: float) -> Regret:
    rho, loss = known_costs(evidence), scores.calibration.loss
    # Twice the most that scores of zero can lose.
    cap = 2 * rho.shape[1] * float(loss.value(np.zeros(1))[0]) * scores.calibration.max_cost
    shrunk = shrink(loss, scores.values, rho, cap)
    regrets = surrogate(loss, shrunk, rho) - loss.least_risk(rho)
    assumption = "conditional_costs are the true conditional costs"
    return Regret(
        scores.sample.upper(regrets, 0.0, cap, error), "conditional_costs", shrunk, assumption
    )


def rival_scores(scores: Scores, rival: Rival, floor: float = _MILD_FLOOR) -> np.ndarray:
    """A rival's own scores, or those that its predicted costs make optimal under the model's φ."""
    if rival.scores is not None:
        return rival.scores[scores.rows]
    rho = np.maximum(rival.costs[scores.rows] / (scores.calibration.max_cost or 1.0), floor)
    return scores.calibration.loss.optimal_scores(rho)


def shrunk_scores(scores: Scores, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Scores shrunk by a rule that depends only on φ and K, their losses, and the cap on those."""
    loss, k = scores.calibration.loss, values.shape[1]
    # Room for a confident row, (K − 1, −1, ..., −1), unless φ grows very fast.
    confident = float(loss.value(np.r_[k - 1.0, -np.ones(k - 1)]).sum())
    cap = min(2 * k**2 * float(loss.value(np.zeros(1))[0]), 4 * confident)
    shrunk = shrink(loss, values, 1.0, cap)
    return shrunk, surrogate(loss, shrunk, scores.shifted), cap * scores.calibration.max_cost
