"""Runs programs in guests: the search, injected faults, leak scans and schedules."""
