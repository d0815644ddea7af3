"""One algorithm a file. Each takes a `Problem` and returns a `Solution`."""
