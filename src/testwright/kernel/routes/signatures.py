"""The system calls of a kernel, read from its table and its SYSCALL_DEFINE macros."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from testwright.environments.machine import KernelFacts
from testwright.kernel.change.lexer import code_lines, split_arguments
from testwright.kernel.options.source import Source
from testwright.kernel.routes.call_table import read_table
from testwright.kernel.routes.headers import included_by

# The word comes first, since a pattern that starts with a literal is found far sooner.
_DEFINITION = re.compile(r"SYSCALL_DEFINE(?<!\wSYSCALL_DEFINE)\d\s*\(")


class Parameter(NamedTuple):
    type: str
    name: str


class Signature(NamedTuple):
    name: str
    """As in the table."""
    number: int
    parameters: tuple[Parameter, ...]
    file: str


def read_signatures(
    source: Source, files: Collection[str], facts: KernelFacts
) -> dict[str, Signature]:
    """By name, the calls of the table that one of the built `files` defines."""
    defined: dict[str, tuple[tuple[Parameter, ...], str]] = {}
    for file, data in _with_included_c(source, files, facts.source_arch):
        if b"SYSCALL_DEFINE" in data:
            for entry, parameters in _definitions(data.decode(errors="replace")).items():
                defined[entry] = parameters, file
    return {
        row.name: Signature(row.name, row.number, *defined[row.entry])
        for row in read_table(source, facts)
        if row.entry in defined
    }


def _with_included_c(
    source: Source, files: Collection[str], arch: str
) -> Iterator[tuple[str, bytes]]:
    """The scheduler's calls, for one, are in C files that are built by being included."""
    included: set[str] = set()
    for file, data in source.read_many(sorted(path for path in files if path in source)):
        if b'.c"' in data:
            included.update(included_by(file, data.decode(errors="replace"), source.listing, arch))
        yield file, data
    yield from source.read_many(sorted(path for path in included if path.endswith(".c")))


def _definitions(text: str) -> dict[str, tuple[Parameter, ...]]:
    """Of several under #if, the last counts: the odd architectures come first, as for `clone`."""
    found = {}
    for match in _DEFINITION.finditer(text):
        line_start = text.rfind("\n", 0, match.start()) + 1
        in_comment = text.rfind("/*", 0, line_start) > text.rfind("*/", 0, line_start)
        if text[line_start : match.start()].strip() or in_comment:
            continue
        head = "\n".join(code_lines(text[match.end() - 1 : text.find("{", match.end())]))
        # Where 32-bit machines split a 64-bit argument in two, this macro stands for it.
        head = re.sub(r"SC_ARG64\((\w+)\)", r"u64, \1", head)
        name, *words = split_arguments(head, 0) or [""]
        found[f"sys_{name}"] = tuple(map(Parameter, words[::2], words[1::2]))
    return found
