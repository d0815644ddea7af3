"""Feeding a stream of costs to a monitor."""

import numpy as np

from skcalib import CostMonitor


def alarm_row(costs: np.ndarray, groups=None, batch: int = 100, **options) -> int | None:
    """When the alarm comes on a stream whose decisions cost this much, looking after each batch."""
    table = np.column_stack([costs, 0 * costs])
    monitor = CostMonitor(cost_matrix="precomputed", **options)
    for start in range(0, len(costs), batch):
        rows = slice(start, start + batch)
        monitor.update(
            table[rows],
            np.zeros(len(table[rows]), int),
            groups=None if groups is None else groups[rows],
        )
        if monitor.alarm_:
            break
    return monitor.alarm_row_
