"""A check's result, for people to read."""
