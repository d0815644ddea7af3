"""Linear and kernel models: one convex problem, and the choices that lead to it."""
