"""Weighs what was built and run, and gives the verdict."""
