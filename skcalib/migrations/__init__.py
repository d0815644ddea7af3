"""Bringing the state of a stored object from an earlier format up to today's."""

from collections.abc import Callable
from typing import Any

from skcalib.migrations import (
    format_1_convex,
    format_1_estimators,
    format_1_guarantees,
    format_1_tables,
    format_1_trees,
)

State = dict[str, Any]
#: For each format, the steps that lead to the next. Each changes the state of the kinds it knows.
_STEPS: dict[int, list[Callable[[Any, State], None]]] = {
    1: [
        format_1_estimators.migrate,
        format_1_convex.migrate,
        format_1_tables.migrate,
        format_1_trees.migrate,
        format_1_guarantees.migrate,
    ]
}


def migrate(empty: Any, state: State, number: int) -> State:
    """The state that the `empty` object had in format `number`, as today's code reads it."""
    for earlier, steps in _STEPS.items():
        for step in steps if earlier >= number else ():
            step(empty, state)
    return state
