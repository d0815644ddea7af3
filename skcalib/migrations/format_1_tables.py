"""From format 1 to 2: how the tree estimators read columns."""

from typing import Any


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
