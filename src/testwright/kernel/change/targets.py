"""Makes a change out of the functions that `kernel stress` is pointed at."""

import posixpath
import re
from collections.abc import Sequence

from testwright.errors import UsageError
from testwright.kernel.change.edits import Edit, Lines
from testwright.kernel.change.outline import Outline
from testwright.kernel.source import SourceTree


def edits_of(source: SourceTree, targets: Sequence[str]) -> dict[str, list[Edit]]:
    """By target, which is FILE or FILE:FUNCTION. Each function is as if it were new."""
    return {target: _edits_of(source, target) for target in targets}


def _edits_of(source: SourceTree, target: str) -> list[Edit]:
    path, _, name = target.partition(":")
    file = posixpath.normpath(path)
    if file not in source or not file.endswith(".c"):
        raise UsageError(
            f"--target {target!r} names no C file of the tree",
            "write it as FILE or FILE:FUNCTION, such as fs/eventfd.c:eventfd_write",
        )
    outline = Outline(source.text(file))
    functions = [
        each
        for each in outline.functions
        if name in ("", each.name, re.sub("^sys_", "", each.name))
    ]
    if not functions:
        raise UsageError(f"{file} defines no function {name}".strip(), "check the name")
    return [
        Edit(
            language="c",
            kind="function",
            name=each.name,
            names=[each.name],
            base=Lines(file=file),
            head=Lines(
                file=file,
                text={each.first: outline.raw_lines[each.first - 1]},
                span=(each.first, each.last),
            ),
        )
        for each in functions
    ]
