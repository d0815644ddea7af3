"""False alarms and delays of CostMonitor, beside MAPIE's RiskMonitoring.

Run as: python -m benchmarks.monitor
"""

import numpy as np
from joblib import Parallel, delayed

from benchmarks.common import arguments, publish, table
from tests.worlds.streams import MODES, alarm_row, has_alarm

STREAMS, STREAM_ROWS = 1000, 20_000
RISES = 40
#: Name: the costs of a stream whose mean is exactly the threshold, and the monitor's options.
CALM = {
    "Errors at a rate of 0.12": (lambda rng: rng.random(STREAM_ROWS) < 0.12, {"threshold": 0.12}),
    "Log-normal costs less a benefit of 1": (
        lambda rng: rng.lognormal(size=STREAM_ROWS) - 1,
        {"threshold": np.exp(0.5) - 1, "min_cost": -1},
    ),
}


def mapies_alarm_row(errors: np.ndarray, threshold: float) -> int:
    """With a look after every row. It spends half of `test_level` online, so it gets 10%."""
    from mapie.exchangeability_testing import RiskMonitoring

    monitor = RiskMonitoring("accuracy", test_level=0.1, threshold=threshold, warn=False)
    monitor.update(errors.astype(int), np.zeros(len(errors), dtype=int))
    alarms = np.flatnonzero(monitor.online_risk_lower_bound_sequence_history > threshold)
    return int(alarms[0]) + 1 if alarms.size else len(errors)


def delays(good_rows: int, rng) -> list:
    chances = np.repeat([0.1, 0.2], [good_rows, 2500 + good_rows // 2])
    streams = [rng.random(len(chances)) < chances for _ in range(RISES)]
    ours = np.median([alarm_row(each, batch=1, threshold=0.12) for each in streams]) - good_rows
    theirs = np.median([mapies_alarm_row(each, 0.12) for each in streams]) - good_rows
    return [good_rows, float(ours), float(theirs), float(theirs / ours)]


def false_alarms_in(mode: str) -> list[str]:
    alarms = [has_alarm(mode, seed, STREAM_ROWS // 2) for seed in range(STREAMS // 2)]
    return [mode.capitalize(), f"{np.mean(alarms):.1%}"]


if __name__ == "__main__":
    out, rng = arguments(__doc__, data=False).out, np.random.default_rng(0)
    false_alarms = [
        [
            name,
            f"{np.mean([alarm_row(draw(rng), **options) is not None for _ in range(STREAMS)]):.1%}",
        ]
        for name, (draw, options) in CALM.items()
    ]
    publish(
        out,
        "monitor",
        "Monitoring",
        f"False alarms at 95% confidence, in {STREAMS:,} streams of {STREAM_ROWS:,} rows whose "
        "expected cost is exactly the threshold, with a look after every 100 rows:",
        table(["Stream", "False alarms"], false_alarms),
        f"The same in each mode, in {STREAMS // 2} streams of {STREAM_ROWS // 2:,} rows with a "
        "look after every 200:",
        table(["With", "False alarms"], Parallel(-1)(map(delayed(false_alarms_in), MODES))),
        f"Rows from a rise in the error rate (0.1 to 0.2, threshold 0.12) to the alarm; medians of "
        f"{RISES} streams, with a look after every row and both at a 5% chance of a false alarm:",
        table(
            ["Good rows first", "CostMonitor", "MAPIE's RiskMonitoring", "Times quicker"],
            [delays(good_rows, rng) for good_rows in (0, 5000)],
        ),
    )
