"""Drawing actions at random, so that a deployed rule leaves a log to learn from."""

from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from scipy.optimize import brentq
from sklearn.utils import check_random_state, check_scalar

from skcalib.decisions.decide import read_estimates
from skcalib.inputs.containers import index_of, is_frame, n_rows
from skcalib.inputs.labels import MANY_ROWS, plain


class Exploration(tuple[np.ndarray, Any]):
    """The pair (actions, propensity), with the `gamma` that drew them."""

    gamma: float


def explore(
    estimates: Any,
    *,
    extra_cost: float | None = None,
    gamma: float | None = None,
    cost_matrix: Any = None,
    classes: Any = None,
    available: Any = None,
    random_state: Any = None,
) -> Exploration:
    """Draw each row's action, mostly the cheapest, and others the more often the closer they are.

    An action that is expected to cost `gap` more than the cheapest gets the chance
    1/(K + `gamma`·gap), where K counts the row's allowed actions. The cheapest gets the rest.

    Parameters
    ----------
    estimates, cost_matrix, classes, available
        As in `decide`: usually a model's `predict_costs` and its `classes_`. Expected costs know
        nothing of masks, so pass `available` wherever `predict` needs it.
    extra_cost : float, optional
        What exploring may be expected to add to a row's cost, on average over this batch.
    gamma : float, optional
        In its place, how sharply to prefer cheap actions; 0 draws uniformly. A service should fix
        it beforehand, since `extra_cost` makes each row's chances depend on the others.
    random_state : int, RandomState or None, default=None
        Leave it None in service. A seed that is used again makes the propensities false.

    Returns
    -------
    actions : ndarray of shape (n,)
        The actions drawn.
    propensity : ndarray or data frame of shape (n, K)
        Every action's chance, in the order of `classes` or else of the columns; a frame for a
        frame. Keep it for `LoggedCosts`, and give that the same `classes` as its `actions`. The
        pair also has the attribute `gamma`.

    Examples
    --------
    >>> actions, propensity = explore([[8.0, 0.0]], gamma=1, classes=["check", "pass"])
    >>> propensity.tolist()
    [[0.1, 0.9]]
    """
    if (extra_cost is None) == (gamma is None):
        raise ValueError("Give either extra_cost or gamma, which sets how much to explore.")
    if cost_matrix is None and n_rows(estimates) < MANY_ROWS:
        cost_matrix = "precomputed"  # A service must not fail on a row that happens to sum to 1.
    costs, actions = read_estimates(estimates, cost_matrix, classes, available)
    gaps = costs - costs.min(axis=1, keepdims=True)
    if gamma is None:
        gamma = _least_gamma(gaps, _positive(extra_cost, "extra_cost", "neither"))
    chances = _chances(gaps, _positive(gamma, "gamma", "left"))
    totals = chances.cumsum(axis=1)
    draws = check_random_state(random_state).random((len(costs), 1)) * totals[:, -1:]
    found = Exploration(
        (actions.take((totals <= draws).sum(axis=1)), _like(estimates, chances, actions))
    )
    found.gamma = float(gamma)
    return found


def _positive(value: Any, name: str, ends: str) -> float:
    check_scalar(value, name, Real, min_val=0, max_val=np.inf, include_boundaries=ends)
    if np.isnan(value):
        raise ValueError(f"{name} must be a number, not NaN.")
    return float(value)


def _chances(gaps: np.ndarray, gamma: float) -> np.ndarray:
    allowed, cheapest = gaps < np.inf, (np.arange(len(gaps)), gaps.argmin(axis=1))
    chances = allowed / (allowed.sum(axis=1, keepdims=True) + gamma * np.where(allowed, gaps, 0))
    chances[cheapest] += 1 - chances.sum(axis=1)
    return chances


def _least_gamma(gaps: np.ndarray, extra_cost: float) -> float:
    finite, counts = np.where(gaps < np.inf, gaps, 0.0), (gaps < np.inf).sum(axis=1, keepdims=True)

    def overspend(gamma: float) -> float:
        return float((finite / (counts + gamma * finite)).sum()) - extra_cost * len(gaps)

    if overspend(0.0) <= 0:
        return 0.0
    # Each action adds under 1/gamma. Rounded up, so that the budget is never passed.
    return brentq(overspend, 0.0, gaps.shape[1] / extra_cost, xtol=1e-300, rtol=1e-10) * (1 + 1e-9)


def _like(estimates: Any, chances: np.ndarray, actions: np.ndarray) -> Any:
    """A frame for a frame, so that the names of its columns travel with the chances."""
    if not is_frame(estimates):
        return chances
    if (index := index_of(estimates)) is not None:
        return type(estimates)(chances, index=index, columns=plain(actions))
    names, backend = list(map(str, plain(actions))), nw.from_native(estimates).implementation
    return nw.from_numpy(chances, schema=names, backend=backend).to_native()
