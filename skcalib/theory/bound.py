"""From surrogate regret to excess cost (docs/theory.md, "The calibration bound")."""

from collections.abc import Callable
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.optimize import linprog
from sklearn.utils import check_scalar

from skcalib.costs.table import shift
from skcalib.inputs.tables import read_matrix
from skcalib.theory.calibration import as_loss
from skcalib.theory.loss import Loss
from skcalib.theory.phi import Phi
from skcalib.utils.formats import Stored

_SAFE_SIDE = 1 + 1e-12


class CalibrationBound(Stored):
    """The most that a classifier can cost above the Bayes rule, given its surrogate regret.

    Call it on a regret to get that excess cost; `inverse` goes the other way. Both are in the
    units of the costs, with each row of costs shifted so that its minimum is 0. The regret is
    the population's: a training loss or a duality gap is not one.

    Parameters
    ----------
    phi : str or Phi
        The loss that the regret refers to.
    cost_matrix : array-like of shape (n_outcomes, n_actions), optional
        The costs, when they are a matrix.
    max_cost : float, optional
        For per-example costs, the largest shifted cost.
    n_actions : int, optional
        For per-example costs, the number of actions.
    max_cost_is_observed : bool, default=False
        Whether `max_cost` is merely the largest cost seen, which `assumption` then says.

    Examples
    --------
    >>> bound = CalibrationBound("squared", [[0, 1], [1, 0]])
    >>> round(bound(0.04), 6), round(bound.inverse(0.2), 6)
    (0.2, 0.04)
    """

    def __init__(
        self,
        phi: str | Phi,
        cost_matrix: Any = None,
        *,
        max_cost: float | None = None,
        n_actions: int | None = None,
        max_cost_is_observed: bool = False,
    ) -> None:
        if (cost_matrix is None) == (max_cost is None):
            raise ValueError("Give either cost_matrix, or max_cost and n_actions.")
        self.phi = phi
        self.cost_matrix: np.ndarray | None = None
        if cost_matrix is not None:
            self.cost_matrix = shift(read_matrix(cost_matrix).values)
            max_cost, n_actions = self.cost_matrix.max(), self.cost_matrix.shape[1]
        self.max_cost = float(check_scalar(max_cost, "max_cost", Real, min_val=0))
        self.n_actions = int(check_scalar(n_actions, "n_actions", Integral, min_val=2))
        self.max_cost_is_observed = max_cost_is_observed

    def __call__(self, regret: Any) -> Any:
        """The bound on excess cost at this surrogate regret (a number or an array)."""
        return _largest_excess(self._least_regret, _non_negative(regret, "regret"), self.max_cost)

    def given_cost(self, regret: float, cost: float) -> float:
        """The bound for a classifier whose expected shifted cost is known to be at most `cost`."""

        def least_regret(excess: np.ndarray) -> np.ndarray:
            return self.loss.delta(cost - excess, np.full_like(excess, cost)) / _SAFE_SIDE

        return _largest_excess(least_regret, _non_negative(regret, "regret"), cost)

    def for_costs(self, **costs: Any) -> CalibrationBound:
        """The bound of the same φ, which is not checked again, under other costs."""
        other = CalibrationBound(self.phi, **costs)
        other.loss = self.loss
        return other

    def inverse(self, excess: Any) -> Any:
        """The regret below which the excess cost is sure to be less than `excess`."""
        excess = _non_negative(excess, "excess")
        needed = self._least_regret(np.minimum(excess, self.max_cost))
        return _plain(np.where(excess > self.max_cost, np.inf, needed))

    @property
    def assumption(self) -> str:
        """What the bound takes for granted besides the regret."""
        parts = ["costs follow the cost matrix"]
        if self.cost_matrix is None:
            source = "the largest seen" if self.max_cost_is_observed else "as stated"
            parts = [f"no shifted cost exceeds {self.max_cost:.4g}, {source}"]
        return " and ".join(filter(None, [*parts, self.loss.proviso]))

    @cached_property
    def loss(self) -> Loss:
        """The checked form of `phi`."""
        return as_loss(self.phi)

    def _least_regret(self, excess: np.ndarray) -> np.ndarray:
        largest_bayes, largest_sum = self._largest_risks
        bayes = np.clip((largest_sum - excess) / 2, 0.0, largest_bayes)
        return self.loss.delta(bayes, bayes + excess) / _SAFE_SIDE

    @cached_property
    def _largest_risks(self) -> tuple[float, float]:
        """The largest that R* and R* + R can be under these costs."""
        largest, k = self.max_cost, self.n_actions
        if self.cost_matrix is None or largest == 0:
            return largest * (k - 1) / k, largest * (2 * k - 3) / (k - 1)
        matrix = self.cost_matrix / largest
        value = _game_value(matrix)
        total = 0.0
        for column in sorted(matrix.T, key=lambda costs: -costs.max()):
            if value + column.max() > total:
                total = max(total, _game_value(matrix + column[:, None]))
        return largest * value, largest * total

    def __getstate__(self) -> dict[str, Any]:
        return {
            n: v for n, v in super().__getstate__().items() if n not in ("loss", "_largest_risks")
        }

    def __repr__(self) -> str:
        regrets = self.max_cost * np.array([1e-4, 1e-2])
        examples = ", ".join(
            f"regret {regret:.3g} -> excess cost <= {rounded_up(excess)}"
            for regret, excess in zip(regrets, self(regrets), strict=True)
        )
        return f"CalibrationBound(phi={self.phi!r}: {examples}; if {self.assumption})"


def _largest_excess(
    least_regret: Callable[[np.ndarray], np.ndarray], regret: np.ndarray, most: float
) -> Any:
    """From above, the largest excess up to `most` that the regret allows: six bits a round."""
    low, step = np.zeros_like(regret), float(most)
    for _ in range(9):
        step /= 64
        trials = np.minimum(low[..., None] + step * np.arange(1, 64), most)
        low = low + step * (least_regret(trials) <= regret[..., None]).sum(axis=-1)
    # No regret means no excess, when δ is positive however small the excess.
    return _plain(np.where((regret == 0) & (low == 0), 0.0, np.minimum(low + 2 * step, most)))


def rounded_down(bound: float, digits: int = 3) -> str:
    """A lower bound as text that is still a lower bound."""
    return f"{0.0 - float(rounded_up(-bound, digits)):.{digits + 3}g}"


def rounded_up(bound: float, digits: int = 3) -> str:
    """An upper bound as text that is still an upper bound."""
    if bound == 0 or not np.isfinite(bound):
        return f"{bound:g}"
    unit = 10.0 ** (np.floor(np.log10(abs(bound))) - digits + 1)
    return f"{np.ceil(bound / unit - 1e-9) * unit:.{digits + 3}g}"


def _game_value(matrix: np.ndarray) -> float:
    """max over p of min over k of (pᵀC)ₖ, from above: any mix of actions gives an upper bound."""
    n_outcomes, n_actions = matrix.shape
    solution = linprog(
        np.r_[np.zeros(n_actions), 1.0],
        A_ub=np.c_[matrix, -np.ones(n_outcomes)],
        b_ub=np.zeros(n_outcomes),
        A_eq=[np.r_[np.ones(n_actions), 0.0]],
        b_eq=[1.0],
    )
    mix = np.maximum(solution.x[:-1], 0.0)
    return float((matrix @ mix).max() / mix.sum())


def _non_negative(values: Any, name: str) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if not (array >= 0).all():
        raise ValueError(f"{name} must be a non-negative number, got {values!r}.")
    return array


def _plain(values: np.ndarray) -> Any:
    return float(values) if values.ndim == 0 else values
