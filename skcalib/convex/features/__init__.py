"""Linear, exact-kernel and Nyström features, as sums over blocks of rows."""
