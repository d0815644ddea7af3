"""Where the cost comes from: the confusion matrix times the costs."""

from typing import Any, Self

import numpy as np

from skcalib.costs.labels import encode, plain, positions, sorted_labels
from skcalib.costs.matrix import predicted_classes
from skcalib.costs.models import cost_table, decisions_of
from skcalib.costs.record import Record
from skcalib.costs.spec import CostSpec, chosen
from skcalib.plot.axes import axes_for, label_ticks

_MOST_ANNOTATED = 12


class CostBreakdownDisplay:
    """Each (truth, action) pair's part of the mean cost, with its number of rows.

    When `y` is a cost table, a row's cheapest action stands in for its truth.

    Parameters
    ----------
    costs, counts : ndarray of shape (n_truths, K)
        Parts of the mean cost, which sum to it, and the confusion matrix.
    truths, actions : sequence
        Labels of the rows and columns.
    row_title : str, default="True class"
        What the rows are.

    Attributes
    ----------
    ax_, figure_, im_
        The matplotlib objects, after `plot`.
    """

    def __init__(
        self,
        costs: np.ndarray,
        counts: np.ndarray,
        truths: Any,
        actions: Any,
        row_title: str = "True class",
    ) -> None:
        self.costs = costs
        self.counts = counts
        self.truths = truths
        self.actions = actions
        self.row_title = row_title

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        cost_matrix: Any = None,
        costs: Any = None,
        sample_weight: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot a fitted model's cost on these rows, under its own costs unless others are given."""
        spec, table = cost_table(estimator, X, y, cost_matrix, costs)
        return cls._of(spec, y, decisions_of(estimator, X, spec, table), table, sample_weight).plot(
            ax
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        cost_matrix: Any = None,
        costs: Any = None,
        sample_weight: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot the cost of predictions; the arguments are those of `expected_cost`."""
        spec = CostSpec.resolve(cost_matrix, y_true, costs, predicted_classes(y_pred))
        return cls._of(spec, y_true, y_pred, spec.table(y_true, costs), sample_weight).plot(ax)

    @classmethod
    def _of(cls, spec: CostSpec, y: Any, predictions: Any, table: Any, sample_weight: Any) -> Self:
        table, columns, weights = Record.of(spec, table, y, predictions, sample_weight)
        if spec.outcomes is None:
            truths, rows, title = spec.actions, table.argmin(axis=1), "Cheapest action"
        else:
            distinct, codes = encode(y)
            truths, title = sorted_labels(plain(distinct)), "True class"
            rows = positions(distinct, truths)[codes]
        parts, counts = np.zeros((2, len(truths), len(spec.actions)))
        np.add.at(parts, (rows, columns), chosen(table, columns) * weights / weights.sum())
        np.add.at(counts, (rows, columns), 1)
        return cls(parts, counts.astype(int), truths, spec.actions, title)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on new axes."""
        ax = axes_for(self, ax)
        reach = np.abs(self.costs).max() or 1.0
        has_benefits = self.costs.min() < 0
        colours = {"cmap": "RdBu_r" if has_benefits else "Reds", "vmin": -reach * has_benefits}
        self.im_ = ax.imshow(self.costs, vmax=reach, aspect="auto", **colours)
        ax.figure.colorbar(self.im_, ax=ax, label="Part of the mean cost")
        if max(self.costs.shape) <= _MOST_ANNOTATED:
            for row, column in np.argwhere(self.counts):
                cost = self.costs[row, column]
                text = f"{_short(cost)}\nn = {self.counts[row, column]}"
                colour = "white" if abs(cost) > 0.6 * reach else "black"
                ax.text(column, row, text, ha="center", va="center", color=colour, size="small")
        label_ticks(ax.xaxis, self.actions)
        label_ticks(ax.yaxis, self.truths)
        ax.set(
            xlabel="Chosen action",
            ylabel=self.row_title,
            title=f"Mean cost {_short(self.costs.sum())}",
        )
        return self


def _short(cost: float) -> str:
    return f"{cost:,.0f}" if abs(cost) >= 100 else f"{cost:.3g}"
