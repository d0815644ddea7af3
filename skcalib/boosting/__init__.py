"""Boosted trees: objectives, growth and stopping."""
