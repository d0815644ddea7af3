"""Feeding a stream of costs to a monitor."""

import numpy as np

from skcalib import CostMonitor, LoggedCosts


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


#: Each way to feed a monitor: whether it has a baseline, how outcomes go missing, and the log.
MODES = {
    "a baseline": (True, "error", None),
    "skipping outcomes that are missing at random": (False, "skip", None),
    "a baseline, and skipping": (True, "skip", None),
    "good outcomes missing, taken at their best": (False, "best", None),
    "a baseline, and the best": (True, "best", None),
    "a log's own rule": (False, "error", "own"),
    "another rule on a log": (False, "error", "other"),
    "a log's own rule, and a baseline": (True, "error", "own"),
    "another rule on a log, and a baseline": (True, "error", "other"),
}


def has_alarm(mode: str, seed: int, n_rows: int, rise: float = 0.0, batch: int = 200) -> bool:
    """Each rule is wrong half of the time, but the baseline or the threshold is less by `rise`."""
    (has_baseline, missing, logged), rng = MODES[mode], np.random.default_rng(seed)
    monitor = CostMonitor(0.0 if has_baseline else 0.5 - rise, missing=missing, max_cost=1)
    for _ in range(n_rows // batch):
        y, decisions, taken = rng.integers(2, size=(3, batch))
        decisions = taken if logged == "own" else decisions
        baseline = np.where(rng.random(batch) < 0.5 - rise, 1 - y, y)
        if logged:
            y = LoggedCosts(taken, taken != y, 0.5, actions=[0, 1])
        elif missing != "error":
            # Under "best", only the rows that were best anyway go missing: the hardest case.
            is_best = (y == decisions) & ((y != baseline) | (not has_baseline))
            y = np.where((rng.random(batch) < 0.3) & (is_best | (missing == "skip")), np.nan, y)
        if monitor.update(y, decisions, baseline=baseline if has_baseline else None).alarm_:
            return True
    return False
