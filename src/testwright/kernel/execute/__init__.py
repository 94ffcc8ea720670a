"""Boots both sides, runs the tests on each, and finds where they differ."""
