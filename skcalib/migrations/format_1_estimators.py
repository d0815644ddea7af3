"""From format 1 to 2: what all estimators share."""

from typing import Any

from skcalib.estimators.base import CostSensitiveClassifier


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
    if isinstance(empty, CostSensitiveClassifier):
        state["class_prior"] = None
