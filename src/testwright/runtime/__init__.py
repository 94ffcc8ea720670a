"""Runs plans of tools durably."""
