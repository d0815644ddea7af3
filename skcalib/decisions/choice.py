"""The cheapest action on each row, among those that are available there."""

from typing import Any

import numpy as np


def cheapest(costs: np.ndarray, actions: np.ndarray, available: Any = None) -> np.ndarray:
    """The column of least cost on each row; `available` is a user's mask over the `actions`."""
    if available is not None:
        costs = np.where(available, costs, np.inf)
    return costs.argmin(axis=1)
