"""Finds faults in source that no guest has to reach, with Coccinelle."""
