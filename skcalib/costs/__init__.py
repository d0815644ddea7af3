"""Statements of costs, reduced to one (n, K) table."""
