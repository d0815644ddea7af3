"""The cheapest decisions for a batch when some actions can be taken only so many times.

This is a transportation problem with many rows and few actions. A general solver takes minutes on
100,000 rows, so it is solved through its dual: a price for each action. Decisions are optimal when
every row has its cheapest action at those prices, none is over its capacity, and only full ones
have a price.
"""

from contextlib import suppress
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from skcalib.decisions.prices import rough_prices
from skcalib.inputs.labels import plain

# With up to this much room for each action, scipy's assignment of rows to places is quicker.
_FEW_PLACES = 8


def within_capacity(costs: np.ndarray, capacity: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The column of each row, at the least total cost. Infinite costs are never chosen."""
    scarce, plentiful = (np.flatnonzero(m) for m in (capacity < len(costs), capacity >= len(costs)))
    if not len(scarce):
        return costs.argmin(axis=1)
    # The plentiful actions count as one, which comes first so that it wins the ties.
    fallback = costs[:, plentiful].min(axis=1, initial=np.inf)
    merged = np.vstack([fallback, costs.T[scarce]])
    room = np.r_[len(costs), capacity[scarce]].astype(np.intp)
    taken, places = None, np.repeat(np.arange(len(room)), room * np.isfinite(merged).any(axis=1))
    if len(costs) <= len(places) <= _FEW_PLACES * len(room):
        with suppress(ValueError):  # It is infeasible, and the flow below says why.
            taken = places[linear_sum_assignment(merged[places].T)[1]]
            taken[merged[taken, np.arange(len(costs))] == fallback] = 0
    if taken is None:
        taken = _Flow(merged, room, rough_prices(merged, room)).solve(plain(actions[scarce]))
    columns = scarce[taken - 1]
    if len(rest := np.flatnonzero(taken == 0)):
        columns[rest] = plentiful[costs[np.ix_(rest, plentiful)].argmin(axis=1)]
    return columns


class _Flow:
    """Successive shortest paths over the actions and a sink, from any prices.

    Each action passes rows to the sink, up to its room; one with a price passes exactly that.
    """

    def __init__(self, costs: np.ndarray, room: np.ndarray, prices: np.ndarray) -> None:
        self.costs, self.room, self.sink = costs, room, len(room)
        self.taken = (costs + prices[:, None]).argmin(axis=0)
        counts = np.bincount(self.taken, minlength=len(room))
        self.passed = np.where(prices > 0, room, np.minimum(counts, room))
        self.surplus = np.r_[counts - self.passed, self.passed.sum() - len(self.taken)]
        self.prices = np.r_[prices, 0.0]
        #: The least that it costs to move a row from each node to each other.
        self.moves = np.full((len(room) + 1, len(room) + 1), np.inf)

    def solve(self, names: list[object]) -> np.ndarray:
        """The action of each row. `names` are those of the scarce actions."""
        path = list(range(self.sink))
        while self.surplus.any():
            for action in set(path) - {self.sink}:
                self._price_moves(action)
            path = self._shortest_path(names)
            movers = [self._movers(*step) for step in pairwise(path)]
            # Rows that tie all go at once.
            count = min(self.surplus[path[0]], -self.surplus[path[-1]], *map(len, movers))
            self.surplus[[path[0], path[-1]]] += -count, count
            for (source, target), rows in zip(pairwise(path), movers, strict=True):
                if self.sink in (source, target):
                    self.passed[min(source, target)] += count if target == self.sink else -count
                else:
                    self.taken[rows[-count:]] = target  # The earlier rows keep their action.
        return self.taken

    def _price_moves(self, action: int) -> None:
        costs = self.costs.compress(self.taken == action, axis=1)
        self.moves[action, :-1] = (costs - costs[action]).min(axis=1, initial=np.inf)
        self.moves[action, -1] = 0.0 if self.passed[action] < self.room[action] else np.inf
        self.moves[-1, action] = 0.0 if self.passed[action] else np.inf

    def _movers(self, source: int, target: int) -> np.ndarray | range:
        """The rows that can take this step at its least cost."""
        if source == self.sink:
            return range(self.passed[target])
        if target == self.sink:
            return range(self.room[source] - self.passed[source])
        rows = np.flatnonzero(self.taken == source)
        return rows[
            self.costs[target, rows] - self.costs[source, rows] == self.moves[source, target]
        ]

    def _shortest_path(self, names: list[object]) -> list[int]:
        """From a surplus to a shortfall, by Dijkstra. Prices rise so that the path is free."""
        distance = np.where(self.surplus > 0, 0.0, np.inf)
        is_open, came_from = np.ones(len(distance), bool), np.full(len(distance), -1)
        while True:
            node = int(np.where(is_open, distance, np.inf).argmin())
            if not is_open[node] or distance[node] == np.inf:
                raise self._too_small(np.flatnonzero(~is_open), names)
            if self.surplus[node] < 0:
                break
            is_open[node] = False
            reach = distance[node] + np.maximum(
                self.moves[node] + self.prices - self.prices[node], 0
            )
            came_from[reach < distance] = node
            distance = np.minimum(distance, reach)
        self.prices += np.maximum(distance[node] - distance, 0.0)
        path = [node]
        while came_from[path[-1]] >= 0:
            path.append(int(came_from[path[-1]]))
        return path[::-1]

    def _too_small(self, full: np.ndarray, names: list[object]) -> ValueError:
        stuck = np.isinf(np.delete(self.costs, full, axis=0)).all(axis=0).sum()
        return ValueError(
            f"capacity is too small: {stuck:,} rows can only take an action among "
            f"{[names[action - 1] for action in full]}, which have room for "
            f"{self.room[full].sum():,}."
        )
