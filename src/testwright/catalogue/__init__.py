"""Capabilities wrapped as tools, and the built-in plans."""
