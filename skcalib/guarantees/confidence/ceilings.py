"""Keeping importance-weighted costs under a ceiling, without bias (docs/theory-logs.md)."""

from typing import Any

import numpy as np

#: A ceiling is at most this many ranges above the largest cost, for each root of the sample's size.
#: A higher one widens a bound by itself, and a lower one through the variance that it forces.
_HEADROOM = 0.5


def pilot_size(n_units: int, n_actions: float) -> int:
    """The units set aside to choose a guess and a ceiling. More would cost more than they gain."""
    return int(min(np.sqrt(n_units * n_actions), n_units / 4))


def ceiling_for(guesses: np.ndarray, chances: np.ndarray, low: float, high: float, n: int) -> float:
    """The most that rows like these can weigh in at, unless that is too much for a sample of n."""
    guesses, chances = guesses[chances > 0], chances[chances > 0]
    needed = np.max(guesses + (high - guesses) / chances, initial=high)
    return float(min(needed, high + _HEADROOM * (high - low) * np.sqrt(n)))


def raised(guesses: Any, chances: np.ndarray, high: float, ceiling: float) -> np.ndarray:
    """The guesses, raised just enough that guess + (high − guess)/chance is within the ceiling."""
    odds = np.divide(chances, 1 - chances, out=np.zeros(len(chances)), where=chances < 1)
    return np.where(chances < 1, np.maximum(guesses, high - odds * (ceiling - high)), guesses)
