"""The numbers of an architecture's system calls."""

import re
from typing import NamedTuple

from testwright.environments.machine import KernelFacts
from testwright.kernel.options.source import Source

_ROW = re.compile(r"^[ \t]*(\d+)[ \t]+(\w+)[ \t]+(\w+)[ \t]+(\w+)", re.MULTILINE)
# Before Linux 6.11, the architectures that share a table had it as macros.
_SHARED_HEADER = "include/uapi/asm-generic/unistd.h"
_NUMBER = re.compile(r"^#define (__NR(?:3264)?_(\w+))\s+(\d+)", re.MULTILINE)
_ENTRY = re.compile(r"^__(?:SYSCALL|SC_COMP|SC_(?:COMP_)?(3264))\(([^)]*)\)", re.MULTILINE)
_ALIAS = re.compile(r"^#define __NR_(\w+)\s+(__NR3264_\w+)", re.MULTILINE)
_ONLY_32_BIT = re.compile(r"\w*time64|sync_file_range2")
_OPTIONAL = {"renameat"}


class Row(NamedTuple):
    name: str
    number: int
    entry: str
    """The function, such as `sys_newstat` for `stat`."""


def read_table(source: Source, facts: KernelFacts) -> list[Row]:
    if facts.call_table in source:
        rows = _ROW.findall(source.text(facts.call_table))
        return [Row(name, int(n), entry) for n, abi, name, entry in rows if abi in facts.call_abis]
    if facts.call_table.startswith("arch/") or _SHARED_HEADER not in source:
        return []
    return [
        row
        for row in _rows_of_header(source.text(_SHARED_HEADER).replace("\\\n", ""))
        if not _ONLY_32_BIT.fullmatch(row.name)
        and (row.name not in _OPTIONAL or row.name in facts.call_abis)
    ]


def _rows_of_header(text: str) -> list[Row]:
    numbers = {macro: (name, int(number)) for macro, name, number in _NUMBER.findall(text)}
    # A call that differs by word size is named twice, and the 64-bit name comes first.
    names = {macro: name for name, macro in reversed(_ALIAS.findall(text))}
    rows = []
    for by_word_size, arguments in _ENTRY.findall(text):
        macro, *entries = (word.strip() for word in arguments.split(","))
        if macro in numbers and len(entries) > bool(by_word_size):
            name, number = numbers[macro]
            rows.append(Row(names.get(macro, name), number, entries[bool(by_word_size)]))
    return rows
