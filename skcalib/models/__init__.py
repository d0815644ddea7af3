"""Walking through, running and fitting any model."""
