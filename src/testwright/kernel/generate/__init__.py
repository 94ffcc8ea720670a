"""Makes test inputs from a signature, and KUnit source from their outcomes."""
