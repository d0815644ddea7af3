"""Making estimated costs rank the actions exactly as some scores do."""

import numpy as np


def in_order_of(
    scores: np.ndarray, costs: np.ndarray, weights: np.ndarray | None = None, gap: float = 0.0
) -> np.ndarray:
    """The nearest costs that rise strictly as each row's scores fall.

    Actions that the two order differently get their mean cost, by the actions' `weights`: that is
    isotonic regression. Ties then move apart by `gap`, or else to the next float. Equal scores
    favour the earlier column, as `argmax` does.
    """
    order = np.argsort(-scores, axis=1, kind="stable")
    rising = np.take_along_axis(costs, order, axis=1)
    if (rows := (rising[:, 1:] < rising[:, :-1]).any(axis=1)).any():
        shares = np.ones(order[rows].shape) if weights is None else weights[order[rows]]
        rising[rows] = _isotonic(rising[rows], shares)
    for rank in range(1, rising.shape[1]):
        above = np.nextafter(rising[:, rank - 1] + gap, np.inf)
        np.maximum(rising[:, rank], above, out=rising[:, rank])
    ordered = np.empty_like(rising)
    np.put_along_axis(ordered, order, rising, axis=1)
    return ordered


def _isotonic(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the max over starts of the min over ends of the means between them."""
    fitted, totals = np.full_like(values, -np.inf), values * weights
    for start in range(values.shape[1]):
        means = totals[:, start:].cumsum(axis=1) / weights[:, start:].cumsum(axis=1)
        least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        np.maximum(fitted[:, start:], least, out=fitted[:, start:])
    return fitted
