"""Confidence bounds on a mean, for each way in which rows are drawn."""
