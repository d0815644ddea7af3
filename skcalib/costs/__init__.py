"""Labels, cost matrices, the (n, K) cost table and cost metrics."""
