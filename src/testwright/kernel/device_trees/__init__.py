"""Compiles the device trees that a change touches. It needs no kernel and no cross compiler."""
