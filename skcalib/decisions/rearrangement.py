"""Making estimated costs rank the actions exactly as some scores do."""

import numpy as np


def in_order_of(scores: np.ndarray, costs: np.ndarray, gap: float = 0.0) -> np.ndarray:
    """Each row's costs, reassigned so that they rise strictly as its scores fall.

    Where the two agree already, only ties move: by `gap`, or else to the next float. Equal scores
    favour the earlier column, as `argmax` does.
    """
    rising = np.sort(costs, axis=1)
    for rank in range(1, rising.shape[1]):
        above = np.nextafter(rising[:, rank - 1] + gap, np.inf)
        np.maximum(rising[:, rank], above, out=rising[:, rank])
    rearranged = np.empty_like(rising)
    np.put_along_axis(rearranged, np.argsort(-scores, axis=1, kind="stable"), rising, axis=1)
    return rearranged
