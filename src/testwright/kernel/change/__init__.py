"""Reads what a patch changes, from the source alone."""
