"""Threads, extras and stored formats."""
