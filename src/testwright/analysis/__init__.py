"""Reasoning about results that serves every subject."""
