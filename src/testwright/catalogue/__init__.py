"""Capabilities wrapped as tools, and the built-in plans."""

from testwright.tool import Registry


def registry() -> Registry:
    from testwright.catalogue import kernel_check, kernel_coverage

    return Registry([*kernel_check.TOOLS, *kernel_coverage.TOOLS])
