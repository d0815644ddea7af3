"""Where the cost comes from: the confusion matrix times the costs."""

from typing import Any, Self

import numpy as np

from skcalib.costs.spec import CostSpec
from skcalib.costs.table import chosen
from skcalib.inputs.labels import encode, plain, positions, sorted_labels
from skcalib.metrics.logged import LogRecord
from skcalib.metrics.record import Record
from skcalib.plot.axes import axes_for, label_inches, label_ticks

#: Beyond this many rows or columns, the cells are too small for text.
_MOST_ANNOTATED = 12
#: Width and height of a cell with text and of one without, and the room around them, in inches.
_ANNOTATED_CELL, _BARE_CELL, _MARGINS = (0.75, 0.45), (0.35, 0.35), (1.8, 1.0)
_LARGEST_FIGURE = 30.0
_TIE = "(tie)"


class CostBreakdownDisplay:
    """Each (truth, action) pair's part of the mean cost, with its number of rows.

    When `y` is a cost table, a row's cheapest action stands in for its truth, and rows with no
    single cheapest action are shown apart. Holes are charged as in `expected_cost`.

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
        class_prior: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot a fitted model's cost on these rows, under its own costs and prior by default."""
        stated = cost_matrix, costs, sample_weight, class_prior
        return cls.of_record(y, *Record.of_model(estimator, X, y, *stated)).plot(ax)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        cost_matrix: Any = None,
        costs: Any = None,
        sample_weight: Any = None,
        class_prior: Any = None,
        X: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot the cost of predictions; the arguments are those of `expected_cost`."""
        stated = cost_matrix, costs, sample_weight, class_prior, X
        return cls.of_record(y_true, *Record.of_decisions(y_true, y_pred, *stated)).plot(ax)

    @classmethod
    def of_record(
        cls, y: Any, spec: CostSpec, table: np.ndarray, record: Record | LogRecord
    ) -> Self:
        """The display, not yet drawn."""
        if isinstance(record, LogRecord):
            raise ValueError("A log shows no truth or cheapest action to break the cost down by.")
        charged, columns, weights, _ = record
        if spec.outcomes is None:
            (truths, rows), title = _cheapest_actions(table, spec.actions), "Cheapest action"
        else:
            distinct, codes = encode(y)
            truths, title = sorted_labels(plain(distinct)), "True class"
            rows = positions(distinct, truths)[codes]
        parts, counts = np.zeros((2, len(truths), len(spec.actions)))
        np.add.at(parts, (rows, columns), chosen(charged, columns) * weights / weights.sum())
        np.add.at(counts, (rows, columns), 1)
        return cls(parts, counts.astype(int), truths, spec.actions, title)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on new axes."""
        is_annotated = max(self.costs.shape) <= _MOST_ANNOTATED
        cells = np.multiply(_ANNOTATED_CELL if is_annotated else _BARE_CELL, self.costs.shape[::-1])
        labels = label_inches(self.truths), label_inches(self.actions) / np.sqrt(2)
        ax = axes_for(self, ax, tuple(np.minimum(cells + labels + _MARGINS, _LARGEST_FIGURE)))
        reach = np.abs(self.costs).max() or 1.0
        has_benefits = self.costs.min() < 0
        colours = {"cmap": "RdBu_r" if has_benefits else "Reds", "vmin": -reach * has_benefits}
        self.im_ = ax.imshow(self.costs, vmax=reach, aspect="auto", **colours)
        ax.figure.colorbar(self.im_, ax=ax, label="Part of the mean cost")
        if is_annotated:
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


def _cheapest_actions(table: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels of the rows of the plot, and the one that each row of the table belongs to."""
    measured = np.where(np.isnan(table), np.inf, table)
    is_least = measured == measured.min(axis=1, keepdims=True)
    is_tied = is_least.sum(axis=1) > 1
    labels = np.array([*plain(actions), _TIE], dtype=object) if is_tied.any() else actions
    return labels, np.where(is_tied, len(actions), is_least.argmax(axis=1))


def _short(cost: float) -> str:
    return f"{cost:,.0f}" if abs(cost) >= 100 else f"{cost:.3g}"
