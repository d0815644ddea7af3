"""Bounds on the cost above the best rule's."""
