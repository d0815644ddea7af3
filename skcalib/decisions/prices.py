"""Prices under which nearly every row finds room. Their errors cost `capacity.py` only time.

Costs are (K, n), and the first action has room for all rows.
"""

import numpy as np

# Sweeps are cheap, and enough unless rows pass from one full action to another.
_SWEEPS = 3
# The smoothing falls by this factor whenever Newton's method has nearly converged.
_COOLING = 4.0
_MOST_STEPS = 100


def rough_prices(costs: np.ndarray, room: np.ndarray) -> np.ndarray:
    """A price for each action, at least 0."""
    prices, taken = np.zeros(len(room)), costs.argmin(axis=0)
    for action in list(range(1, len(room))) * _SWEEPS:
        rows = np.flatnonzero(taken == action)
        if (overflow := len(rows) - room[action]) > 0:
            priced = costs[:, rows] + prices[:, None]
            staying, priced[action] = priced[action].copy(), np.inf
            loss = priced.min(axis=0) - staying
            leaving = np.argpartition(loss, overflow - 1)[:overflow]
            if loss[leaving[-1]] == np.inf:  # The capacity cannot be met.
                return prices
            prices[action] += loss[leaving[-1]]
            taken[rows[leaving]] = priced[:, leaving].argmin(axis=0)
    is_settled = (np.bincount(taken, minlength=len(room)) - room).clip(0).sum() <= len(room)
    return prices if is_settled else _newton(costs - costs.min(axis=0), room, prices)


def _newton(costs: np.ndarray, room: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Newton's method on the dual, smoothed by a softmax whose temperature falls."""
    temperature, before = float(costs.mean(where=costs < np.inf)) or 1.0, np.inf
    for _ in range(_MOST_STEPS):
        shares = costs + prices[:, None]
        shares -= shares.min(axis=0)
        # Single precision is twice as fast, as long as it meets no denormal numbers.
        shares = np.exp(np.maximum(shares * (-1 / temperature), -30.0), dtype=np.float32)
        shares /= shares.sum(axis=0)
        load, overlap = shares.sum(axis=1, dtype=float), shares @ shares.T
        free = (prices > 0) | (load > room)
        free[0] = False
        overflow, undecided = (load - room)[free], load.sum() - np.trace(overlap)
        if np.abs(overflow).sum() <= max(undecided / 50, len(room)):
            # Rows that stay undecided as the temperature falls are ties.
            if undecided < 4 * len(room) or 0.99 * before < undecided < 0.9 * load.sum():
                break
            temperature, before = temperature / _COOLING, undecided
        else:
            # The damping keeps each step within a few temperatures.
            damped = np.diag(load + np.abs(overflow).max() / _COOLING) - overlap
            step = np.linalg.solve(damped[np.ix_(free, free)], overflow)
            prices[free] = np.maximum(prices[free] + temperature * step, 0.0)
    return prices
