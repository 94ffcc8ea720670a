"""The names by which user space enters a kernel file: its system calls and command constants."""

import re
from collections.abc import Collection
from typing import NamedTuple

from testwright.kernel.change.outline import Definition, Outline

_SYSTEM_CALL = re.compile(r"\bSYSCALL_DEFINE\d\s*\(\s*(\w+)")
_COMMAND = re.compile(r"\bcase\s+([A-Z][A-Z0-9_]{3,})\s*:")


class Entries(NamedTuple):
    near: set[str]
    """Those that lead to the functions asked about."""
    far: set[str]


def entries_of(text: str, functions: Collection[str]) -> Entries:
    if not _SYSTEM_CALL.search(text) and not _COMMAND.search(text):
        return Entries(set(), set())
    defined = Outline(text).functions
    leading = {each.name for each in defined if each.name in functions}
    near = {name for each in defined if each.name in leading for name in _entries(each.code)}
    while callers := [e for e in defined if e.name not in leading and e.mentions & leading]:
        near.update(name for each in callers for name in _entries_to(leading, each))
        leading.update(each.name for each in callers)
    return Entries(near, _entries(text) - near)


def used_in(program: str, entries: Collection[str]) -> set[str]:
    def pattern(name: str) -> str:
        if name.isupper():
            return rf"\b{name}\b"
        return rf"\b(?:__NR_|SYS_|sys_){name}\b|\b{name}\("

    return {name for name in entries if name in program and re.search(pattern(name), program)}


def _entries(code: str) -> set[str]:
    return {*_SYSTEM_CALL.findall(code), *_COMMAND.findall(code)}


def _entries_to(callees: set[str], caller: Definition) -> set[str]:
    """Of a switch over commands, only those whose arm holds the call."""
    found = set(_SYSTEM_CALL.findall(caller.code))
    parts = _COMMAND.split(caller.code)
    labels = []
    for label, arm in zip(parts[1::2], parts[2::2], strict=True):
        labels.append(label)
        if arm.strip():
            found.update(labels if callees & set(re.findall(r"\w+", arm)) else [])
            labels = []
    return found
