"""What the displays share."""

from collections.abc import Iterable
from typing import Any

from skcalib.utils.extras import require

#: Longer labels lose their middle, so that they leave room for the plot.
_LONGEST_LABEL = 60
#: The width of an average character at matplotlib's default size.
_CHARACTER_INCHES = 0.085


def axes_for(display: Any, ax: Any, size: tuple[float, float] | None = None) -> Any:
    """The given axes or new ones of at least `size` inches, recorded as `ax_` and `figure_`."""
    if ax is None:
        figure, ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")
        if size is not None:
            figure.set_size_inches(*map(max, size, figure.get_size_inches(), strict=True))
    display.ax_, display.figure_ = ax, ax.figure
    return ax


def label_inches(labels: Iterable[Any]) -> float:
    """About how wide the longest label is drawn."""
    return max(len(_shortened(label)) for label in labels) * _CHARACTER_INCHES


def label_ticks(axis: Any, labels: Iterable[Any]) -> None:
    """One tick for each label. Users' text stays text: "$5 to $9" is not a formula."""
    texts = [_shortened(label) for label in labels]
    ax, is_x = axis.axes, axis is axis.axes.xaxis
    style: dict[str, Any] = {"parse_math": False, "usetex": False}
    width = ax.bbox.width / ax.figure.dpi
    if is_x and label_inches(texts) * len(texts) > width - label_inches(texts):
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(range(len(texts)), texts)
    # Shared axes draw the same texts, each with properties of its own.
    for sibling in (ax.get_shared_x_axes() if is_x else ax.get_shared_y_axes()).get_siblings(ax):
        for tick in (sibling.xaxis if is_x else sibling.yaxis).get_major_ticks():
            tick.label1.update(style)
            tick.label2.update(style)


def _shortened(label: Any) -> str:
    text, half = str(label), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"
