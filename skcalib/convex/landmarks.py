"""Choosing Nyström landmarks among the rows that a smaller model finds hard."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skcalib.convex.alpha import usual_alpha
from skcalib.convex.features.expansions import Landmarks, NystroemFeatures
from skcalib.convex.held_out import Folds, Trial, lead
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solvers.lbfgs import lbfgs
from skcalib.convex.solvers.native import PRECISE
from skcalib.convex.solvers.problem import Problem, Start, Stopping
from skcalib.data.training_set import TrainingSet
from skcalib.theory.code import sum_zero_basis
from skcalib.theory.table1 import SquaredHinge

# The pilot only has to tell hard rows from easy ones.
_PILOT_LANDMARKS, _PILOT_STEPS = 150, 10
# Added to each row's hardness (whose mean is 1), so that easy regions get some landmarks too.
_EASY = 0.05
# A smaller kernel stays in the processor's cache, and gains nothing from float32.
_FLOAT32_FROM = 500
#: Entries of a float32 kernel that fill half of the default `working_memory`.
STORED_ENTRIES = 2**27
#: The most landmarks on the largest data, and on any.
FEWEST_AT_SCALE, _MOST = 1_000, 4_000
# A named kernel gets a landmark for each 80 rows at least, and never fewer than 600.
_ROWS_PER_LANDMARK, _FEWEST = 80, 600
# Every action's region needs landmarks, but neighbours share them: growth ends at this times √K.
# Past the second number, a fit would take longer than an exact SVM.
_PER_ROOT_ACTION, _MOST_GROWN = 1_000, 3_000
# Factorisations take m³, so below this many rows that limit shrinks with their cube root.
_FULL_GROWTH_FROM = 16_000
# Drawn at random, this many for each action leave few actions without one.
_PER_ACTION = 4
# Growth starts from between one and two times this many, and always doubles once.
_FIRST_SIZE = 220
# A doubling is kept if it saves 2% of the cost. Gains dwindle, so another is tried after 10%.
_WORTH_KEEPING, _WORTH_ANOTHER = 0.98, 0.9


def landmarks_at(data: TrainingSet, settings: ConvexSettings, chosen: np.ndarray) -> Landmarks:
    """The kernel functions at these rows, in float32 where that is accurate enough."""
    assert settings.kernel is not None
    precise = settings.stopping.tol < PRECISE or settings.program is not None
    single = settings.kernel.allows_float32 and len(chosen) >= _FLOAT32_FROM and not precise
    # Without the jitter of Nyström features, rounding would make an RBF kernel indefinite.
    single &= settings.kernel.name == "exponential" or len(chosen) < len(data.distinct)
    dtype = np.float32 if single else np.float64
    return Landmarks(data.rows, chosen, settings.kernel, settings.fit_intercept, dtype)


def nystroem(
    data: TrainingSet, settings: ConvexSettings
) -> tuple[NystroemFeatures, Sequence[Start]]:
    """Nyström features, and each fold's fit on them if choosing them took such fits.

    The landmarks are the same for every φ, alpha and tol, so a search compares like with like.
    """
    if settings.landmark_rows is not None:
        return _features(data, settings, settings.landmark_rows), ()
    rough = replace(settings, stopping=replace(settings.stopping, tol=1.0), program=None)
    if settings.n_components or not settings.is_auto:
        hardness = _pilot_hardness(data, rough)
        size = settings.n_components or max(
            _enough_landmarks(hardness), fewest_landmarks(len(data.costs))
        )
        return _features(data, settings, _drawn(data, size, hardness, settings.seed)), ()
    features, starts = _grown(data, rough)
    if settings.stopping.tol < PRECISE or settings.program is not None:
        features = _features(data, settings, features.chosen)
    return features, starts


def fewest_landmarks(n_actions: int) -> int:
    """An action without a landmark in its region is never chosen there."""
    return min(_PER_ACTION * n_actions, _MOST)


def _features(data: TrainingSet, settings: ConvexSettings, chosen: np.ndarray) -> NystroemFeatures:
    landmarks = landmarks_at(data, settings, chosen)
    return NystroemFeatures(landmarks, data.rows, data.distinct, settings.seed + 1)


def _problem(data: TrainingSet, features: NystroemFeatures) -> Problem:
    alpha, basis = usual_alpha(data, features.scale), sum_zero_basis(len(data.costs))
    return Problem(features, data.costs, SquaredHinge(), alpha, basis)


def _hardness(data: TrainingSet, scores: np.ndarray) -> np.ndarray:
    """Each distinct row's squared gradient, relative to the mean."""
    gradient = data.distinct.merge(data.costs * SquaredHinge().derivative(scores))
    hardness = gradient.var(axis=0)
    return hardness / (hardness.mean() or 1.0)


def _pilot_hardness(data: TrainingSet, settings: ConvexSettings) -> np.ndarray:
    chosen = data.distinct.sample(_PILOT_LANDMARKS, settings.seed)
    problem = _problem(data, _features(data, replace(settings, fit_intercept=True), chosen))
    return _hardness(data, lbfgs(problem, Stopping(1e-6, _PILOT_STEPS)).scores)


def _drawn(data: TrainingSet, size: int, hardness: np.ndarray, seed: int) -> np.ndarray:
    return data.distinct.sample(size, seed + 2, hardness + _EASY)


def _affordable(n_rows: int) -> float:
    """The most landmarks on this many rows. While growing, two kernels are stored at once."""
    return float(np.clip(STORED_ENTRIES / 2 / n_rows, FEWEST_AT_SCALE, _MOST))


def _enough_landmarks(hardness: np.ndarray) -> int:
    """As many as there are hard rows, within a budget that keeps time linear in the rows."""
    n_rows = len(hardness)
    n_hard = hardness.sum() ** 2 / (np.square(hardness).sum() or 1.0)
    most = min(_affordable(n_rows), n_rows / 3)
    fewest = np.clip(n_rows / _ROWS_PER_LANDMARK, _FEWEST, FEWEST_AT_SCALE)
    return round(np.clip(n_hard, fewest, most) / 100) * 100


def _sizes(n_rows: int, n_actions: int) -> list[int]:
    """Numbers of landmarks that double up to the most that keeps time linear in the rows."""
    wanted = min(_PER_ROOT_ACTION * np.sqrt(n_actions), _MOST_GROWN)
    wanted *= np.cbrt(min(n_rows / _FULL_GROWTH_FROM, 1.0))
    most = min(wanted, _affordable(n_rows), n_rows / 2)
    most = max(most, fewest := fewest_landmarks(n_actions))
    doublings = max(int(np.log2(most / max(_FIRST_SIZE, fewest))), 0)
    return [int(most / 2**halvings) for halvings in range(doublings, -1, -1)]


def _grown(data: TrainingSet, settings: ConvexSettings) -> tuple[NystroemFeatures, Sequence[Start]]:
    """Double the landmarks, adding rows that the last fit found hard, while held-out cost falls."""
    folds, distinct = Folds.of(data, settings, is_merged=False), data.distinct
    hardness, chosen = _pilot_hardness(data, settings), np.empty(0, dtype=np.intp)
    best: tuple[NystroemFeatures, Trial] | None = None
    for doublings, size in enumerate(_sizes(len(distinct), len(data.costs))):
        drawn = _drawn(data, size, hardness, settings.seed + size)
        chosen = np.r_[chosen, drawn[~np.isin(drawn, chosen)]][:size]
        features = _features(data, settings, chosen)
        # R is triangular, so the earlier features are the first of the new ones.
        starts = [_padded(fit, features.width) for fit in best[1].fits] if best else []
        trial = folds.trial(_problem(data, features), lbfgs, settings.stopping, starts)
        if best and doublings > 1 and lead(trial.losses, best[1].losses, _WORTH_KEEPING) <= 0:
            break
        is_last = best and lead(trial.losses, best[1].losses, _WORTH_ANOTHER) <= 0
        best, hardness = (features, trial), _hardness(data, trial.fits[0].scores)
        if is_last:
            break
    assert best is not None
    return best[0], best[1].fits


def _padded(start: Start, width: int) -> Start:
    return Start(np.pad(start.coef, ((0, 0), (0, max(width - start.coef.shape[1], 0)))), None)
