"""Rows, hashes, folds, columns and the training set."""
