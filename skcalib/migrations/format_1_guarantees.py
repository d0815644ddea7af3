"""From format 1 to 2: certificates, scorers and CertifiedClassifier."""

from typing import Any


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
