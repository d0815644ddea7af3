"""Storage, threads, extras and scikit-learn's private API."""
