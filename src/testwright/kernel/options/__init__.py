"""Which Kconfig options a file needs, and how to turn them on with their dependencies.

A *condition* is a string in Kconfig's expression syntax, over names without `CONFIG_`.
"""

from testwright.kernel.options.dotconfig import format_config, holds, parse_config
from testwright.kernel.options.file_conditions import (
    MakefileLines,
    build_condition,
    makefile_lines,
)
from testwright.kernel.options.kconfig_syntax import kconfig_lines
from testwright.kernel.options.resolution import Resolution, satisfy

__all__ = [
    "MakefileLines",
    "Resolution",
    "build_condition",
    "format_config",
    "holds",
    "kconfig_lines",
    "makefile_lines",
    "parse_config",
    "satisfy",
]
