"""Cost metrics and scorers."""
