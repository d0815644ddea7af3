"""From format 1 to 2: the boosted and ensemble estimators."""

from typing import Any


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
