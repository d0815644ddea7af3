"""Simulations with known truth, which the tests and the benchmarks share."""
