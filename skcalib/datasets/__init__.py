"""Generators whose conditional costs are known, for checking bounds against the truth."""

from skcalib.datasets.generators import make_gaussian_mixture, make_lee_lin_wahba

__all__ = ["make_gaussian_mixture", "make_lee_lin_wahba"]
