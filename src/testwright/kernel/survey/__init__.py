"""Asks the compiler what a change does to the object code, and what can be called."""
