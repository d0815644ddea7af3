"""A monitor's running cost and its evidence of a rise."""

from typing import Any, Self

import numpy as np

from skcalib.guarantees.monitoring.monitor import CostMonitor
from skcalib.plot.axes import axes_for

#: Rows are pooled into about this many steps, so that a recent rise shows through the noise.
_STEPS = 25


class CostMonitorDisplay:
    """The cost over time against the threshold, the evidence of a rise, and the alarm.

    Parameters
    ----------
    monitor : CostMonitor
        What to show.

    Attributes
    ----------
    ax_, evidence_ax_, figure_
        The matplotlib objects, after `plot`: cost on the left axis, and evidence on the right.
    """

    def __init__(self, monitor: CostMonitor) -> None:
        self.monitor = monitor

    @classmethod
    def from_monitor(cls, monitor: CostMonitor, *, ax: Any = None) -> Self:
        """Plot a monitor's history."""
        return cls(monitor).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on new axes."""
        monitor = self.monitor
        if not len(monitor.history_):
            raise ValueError("The monitor has seen no rows yet: call update first.")
        ax = axes_for(self, ax)
        rows, means, log_evidence = monitor.history_.T
        ends = np.unique(np.linspace(0, len(rows), _STEPS + 1).astype(int))
        edges = np.r_[0.0, rows][ends]
        totals = np.nan_to_num(np.r_[0.0, means][ends]) * edges
        ax.stairs(np.diff(totals) / np.diff(edges), edges, baseline=None, lw=2, label="Mean cost")
        ax.axhline(monitor.threshold, color="C0", linestyle="--", label="Threshold")
        needed = 1 / (1 - monitor.confidence)
        self.evidence_ax_ = right = ax.twinx()
        shown = np.exp(np.minimum(log_evidence, 3 * np.log(needed)))
        right.plot(np.r_[0, rows], np.r_[1, shown], color="C1", lw=1, label="Evidence of a rise")
        right.axhline(needed, color="C1", linestyle=":", label="Evidence for an alarm")
        right.set(yscale="log", ylim=(min(shown.min(), 1) / 2, needed**2), ylabel="Evidence")
        if monitor.alarm_row_ is not None:
            ax.axvline(monitor.alarm_row_, color="C3", label=f"Alarm at row {monitor.alarm_row_:,}")
        measure = "Cost of a row" + " above the baseline's" * monitor.has_baseline_
        ax.set(xlabel="Rows seen", ylabel=measure, xlim=(0, monitor.n_seen_))
        handles = [*ax.get_legend_handles_labels()[0], *right.get_legend_handles_labels()[0]]
        ax.legend(
            handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False
        )
        return self
