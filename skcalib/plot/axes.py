"""What the displays share."""

from collections.abc import Iterable
from typing import Any

from skcalib.utils.extras import require


def axes_for(display: Any, ax: Any) -> Any:
    """The given axes or new ones, recorded on the display as `ax_` and `figure_`."""
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    display.ax_, display.figure_ = ax, ax.figure
    return ax


def label_ticks(axis: Any, labels: Iterable[Any]) -> None:
    """One tick for each label. Users' text stays text: "$5 to $9" is not a formula."""
    texts = [str(label) for label in labels]
    axis.set_ticks(range(len(texts)), texts, parse_math=False, usetex=False)
