"""The cheapest decisions for a batch when some actions can be taken only so many times.

This is a transportation problem with many rows and few actions. A general solver takes minutes on
100,000 rows, so it is solved through its dual: a price for each action. Throughout, every row has
its cheapest action at those prices, and only a full action has a price. Once no action is over its
capacity, these are the conditions for optimality.
"""

import heapq
from itertools import product

import numpy as np

from skcalib.inputs.labels import plain

# Raising prices one at a time is vectorised, but stalls when rows tie between two full actions.
# Sweeps go on while each removes this share of the overflow.
_LEAST_PROGRESS = 0.02


def within_capacity(costs: np.ndarray, capacity: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The column of each row, at the least total cost. Infinite costs are never chosen."""
    scarce, plentiful = (np.flatnonzero(m) for m in (capacity < len(costs), capacity >= len(costs)))
    if not len(scarce):
        return costs.argmin(axis=1)
    # The plentiful actions count as one, which comes first so that it wins the ties.
    fallback = costs[:, plentiful].min(axis=1, initial=np.inf)
    merged = np.vstack([fallback, costs.T[scarce]])
    room = np.r_[len(costs), capacity[scarce]].astype(np.intp)
    assignment = _Assignment(merged, room, [None, *plain(actions[scarce])])
    assignment.raise_prices()
    assignment.reroute_overflow()
    columns = scarce[assignment.columns - 1]
    if len(rest := np.flatnonzero(assignment.columns == 0)):
        columns[rest] = plentiful[costs[np.ix_(rest, plentiful)].argmin(axis=1)]
    return columns


class _Assignment:
    """Rows at their cheapest priced action, for (K, n) costs."""

    def __init__(self, costs: np.ndarray, room: np.ndarray, names: list[object]) -> None:
        self.costs, self.room, self.names = costs, room, names
        self.prices = np.zeros(len(costs))
        self.columns = costs.argmin(axis=0)

    def overflow(self) -> np.ndarray:
        """Rows above each action's capacity; negative where there is room."""
        return np.bincount(self.columns, minlength=len(self.room)) - self.room

    def raise_prices(self) -> None:
        """Raise each overfull action's price until exactly its overflow prefers another."""
        before = np.inf
        while 0 < (total := self.overflow().clip(0).sum()) <= (1 - _LEAST_PROGRESS) * before:
            before = total
            for action in range(1, len(self.room)):
                rows = np.flatnonzero(self.columns == action)
                if (excess := len(rows) - self.room[action]) <= 0:
                    continue
                priced = self.costs[:, rows] + self.prices[:, None]
                staying, priced[action] = priced[action].copy(), np.inf
                loss = priced.min(axis=0) - staying
                # Among ties, the earlier rows keep the action.
                leaving = len(rows) - 1 - np.argsort(loss[::-1], kind="stable")[:excess]
                if loss[leaving[-1]] == np.inf:
                    raise self._too_small([action])
                self.prices[action] += loss[leaving[-1]]
                self.columns[rows[leaving]] = priced[:, leaving].argmin(axis=0)

    def reroute_overflow(self) -> None:
        """Successive shortest paths: pass each extra row on, by the cheapest chain of moves."""
        overflow = self.overflow()
        total, n_actions = overflow.clip(0).sum(), len(overflow)
        if total == 0:
            return
        # moves[a][b] is a heap of the rows at a, by what it costs to move them to b.
        moves: list[list[list[tuple[float, int]]]] = [[[] for _ in overflow] for _ in overflow]
        for source, target in product(range(1, n_actions), range(n_actions)):
            rows = np.flatnonzero(self.columns == source)
            loss = self.costs[target, rows] - self.costs[source, rows]
            order = np.argsort(loss)[: total * (source != target)]
            moves[source][target] = list(
                zip(loss[order].tolist(), rows[order].tolist(), strict=True)
            )
        extra, prices, columns = overflow.tolist(), self.prices.tolist(), self.columns.tolist()
        for start in np.repeat(range(n_actions), overflow.clip(0)).tolist():
            action, came_from = self._nearest_room(start, moves, extra, prices, columns)
            extra[start] -= 1
            extra[action] += 1
            while action != start:
                source, row = came_from[action]
                columns[row] = action
                if action:
                    paid = self.costs[:, row].tolist()
                    for target, heap in enumerate(moves[action]):
                        heapq.heappush(heap, (paid[target] - paid[action], row))
                action = source
        self.columns = np.array(columns)

    def _nearest_room(
        self,
        start: int,
        moves: list[list[list[tuple[float, int]]]],
        extra: list[int],
        prices: list[float],
        columns: list[int],
    ) -> tuple[int, dict[int, tuple[int, int]]]:
        """Dijkstra's search over the actions. It raises `prices` so that the path costs nothing."""
        distance = [np.inf] * len(extra)
        distance[start] = 0.0
        visited: list[int] = []
        unvisited, came_from = list(range(len(extra))), {}
        while True:
            action = min(unvisited, key=distance.__getitem__)
            if distance[action] == np.inf:
                raise self._too_small(visited)
            if extra[action] < 0:
                break
            unvisited.remove(action)
            visited.append(action)
            for target in unvisited:
                heap = moves[action][target]
                while heap and columns[heap[0][1]] != action:
                    heapq.heappop(heap)
                if heap:
                    reach = distance[action] + heap[0][0] + prices[target] - prices[action]
                    if reach < distance[target]:
                        distance[target], came_from[target] = reach, (action, heap[0][1])
        for full in visited:
            prices[full] += distance[action] - distance[full]
        return action, came_from

    def _too_small(self, full: list[int]) -> ValueError:
        stuck = np.isinf(np.delete(self.costs, full, axis=0)).all(axis=0).sum()
        return ValueError(
            f"capacity is too small: {stuck:,} rows can only take an action among "
            f"{[self.names[action] for action in sorted(full)]}, which have room for "
            f"{self.room[full].sum():,}."
        )
