"""Displays in scikit-learn's style. Drawing needs matplotlib: the `plot` extra."""

from skcalib.plot.bounds import BoundsDisplay
from skcalib.plot.breakdown import CostBreakdownDisplay
from skcalib.plot.calibration import CalibrationFunctionDisplay
from skcalib.plot.limits import LimitCostDisplay
from skcalib.plot.monitor import CostMonitorDisplay

__all__ = [
    "BoundsDisplay",
    "CalibrationFunctionDisplay",
    "CostBreakdownDisplay",
    "CostMonitorDisplay",
    "LimitCostDisplay",
]
