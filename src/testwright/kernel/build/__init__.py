"""Configures and builds kernels from private copies of the source, and caches them."""
