"""One reader for each kind of labelled input, in any container."""
