"""The scikit-learn estimators: thin shells over the solvers."""
