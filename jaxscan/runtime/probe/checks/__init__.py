"""The checks. Each takes a `Subject` and returns the first `Problem` it sees, or None."""
