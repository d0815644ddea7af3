"""Choosing alpha, landmarks, the metric and blend weights."""
