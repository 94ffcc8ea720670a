"""Reads `--cross-compile`."""

import os
import re
import shutil
from pathlib import Path

from testwright.environments.sandbox import SYSTEM_PATH
from testwright.errors import UsageError
from testwright.formats.names import shown

# Kbuild hands the prefix to make and to the shell unquoted.
_PLAIN = re.compile(r"[\w./+@~-]+", re.ASCII)


def located_prefix(prefix: str, *, llvm: bool) -> str:
    """`--cross-compile`, as a build in the sandbox must be given it."""
    # With clang, Kbuild takes only the target's name from it.
    if llvm and _PLAIN.fullmatch(prefix):
        return prefix
    compiler = os.path.expanduser(f"{prefix}gcc")  # noqa: PTH111
    found = shutil.which(compiler) or shutil.which(compiler, path=SYSTEM_PATH)
    if not found:
        raise UsageError(
            f"--cross-compile names no compiler: there is no program {shown(compiler)}",
            "give all that comes before gcc, such as /opt/sdk/bin/aarch64-linux-gnu-",
        )
    if found == shutil.which(Path(found).name, path=SYSTEM_PATH):
        located = Path(found).name.removesuffix("gcc")
    else:
        located = str(Path(found).parent.resolve() / Path(found).name).removesuffix("gcc")
    if not _PLAIN.fullmatch(located):
        raise UsageError(
            f"Kbuild cannot use the compiler {shown(found)}",
            "install it at a path of letters, digits and ./+@~-_ alone",
        )
    return located
