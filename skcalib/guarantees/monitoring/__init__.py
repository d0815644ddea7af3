"""Watching a deployed rule."""
