"""The command line.

Modules that define commands import all else inside those commands, so that --help stays quick.
"""

from testwright.cli.entry import main

__all__ = ["main"]
