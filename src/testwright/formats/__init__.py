"""Interchange formats for test results."""
