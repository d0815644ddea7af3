"""The calibration functions of several losses."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skcalib.models.layers import unwrap
from skcalib.plot.axes import axes_for
from skcalib.theory.bound import CalibrationBound
from skcalib.theory.phi import Phi
from skcalib.theory.table1 import TABLE_1


class CalibrationFunctionDisplay:
    """The least surrogate regret that a given excess cost implies, for several φ.

    Parameters
    ----------
    excess : ndarray of shape (m,)
        Excess costs.
    regrets : dict of str to ndarray of shape (m,)
        The calibration function of each φ there.

    Attributes
    ----------
    ax_, figure_, lines_
        The matplotlib objects, after `plot`.
    """

    def __init__(self, excess: np.ndarray, regrets: dict[str, np.ndarray]) -> None:
        self.excess = excess
        self.regrets = regrets

    @classmethod
    def from_phis(
        cls, phis: Sequence[str | Phi] = tuple(TABLE_1), *, cost_matrix: Any = None, ax: Any = None
    ) -> Self:
        """Plot losses under a cost matrix; by default, all six under binary 0-1 cost."""
        matrix = 1 - np.eye(2) if cost_matrix is None else cost_matrix
        phis = [phis] if isinstance(phis, str | Phi) else phis
        return cls._from_bounds([CalibrationBound(phi, matrix) for phi in phis], ax)

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot the calibration function of a fitted estimator, Pipeline or search."""
        return cls._from_bounds([unwrap(estimator)[0].calibration_bound_], ax)

    @classmethod
    def _from_bounds(cls, bounds: list[CalibrationBound], ax: Any) -> Self:
        excess = np.linspace(0, bounds[0].max_cost, 200)
        return cls(excess, {str(bound.phi): bound.inverse(excess) for bound in bounds}).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on new axes."""
        ax = axes_for(self, ax)
        # Pairs of losses share a curve, so every second one is dashed to show both.
        self.lines_ = [
            ax.plot(self.excess, regret, linestyle=("-", (0, (3, 3)))[index % 2], linewidth=2)[0]
            for index, regret in enumerate(self.regrets.values())
        ]
        for text in ax.legend(self.lines_, list(self.regrets), title="φ").get_texts():
            text.set_parse_math(False)
        ax.set(xlabel="Cost above the Bayes rule's", ylabel="Least surrogate regret")
        ax.margins(0)
        return self
