"""Certificates, confidence bounds, scorers, cross-validation and the decomposition of regret."""
