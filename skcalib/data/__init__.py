"""Training examples: their rows, columns, hashes, splits and holes."""
