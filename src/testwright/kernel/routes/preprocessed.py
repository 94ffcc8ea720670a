"""Reads the names that headers define out of the preprocessor's output."""

import bisect
import itertools
import posixpath
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from testwright.kernel.change.lexer import split_arguments

MAIN_FILE = "constants.c"
_MARKER = re.compile(r'# (\d+) "([^"]*)"( 1)?')
_MACRO = re.compile(r"#(define|undef) (\w+)(\(?) ?(.*)")
_ENUM = re.compile(r"enum(?<!\wenum)\b(?:\s|\w|\(\(\w+\)\))*\{")
_ENUMERATOR = re.compile(r"\w+")
_GUARD = re.compile(r"\w*_H_*(INCLUDED_*)?")


class Name(NamedTuple):
    file: str
    owner: int
    """The line of the main file whose #include brought it."""
    body: str


@dataclass
class Preprocessed:
    """Made from the output of `-E -dD`."""

    lines: list[str] = field(default_factory=list)
    """The code alone."""
    places: list[tuple[str, int]] = field(default_factory=list)
    """For each line, its file and owner."""
    names: dict[str, Name] = field(default_factory=dict)
    """Object-like macros and enum values."""
    spoilers: list[tuple[str, int]] = field(default_factory=list)
    """The file of each name that a later #include took away or changed, and that #include."""
    speaking: set[str] = field(default_factory=set)
    """The files that gave anything at all."""


def read_preprocessed(output: str) -> Preprocessed:
    result = Preprocessed()
    file, owner, main_line = "", 0, 0
    for line in output.split("\n"):
        if marker := line.startswith("# ") and _MARKER.match(line):
            if file == MAIN_FILE and marker[3]:
                owner = main_line
            file = posixpath.normpath(marker[2]).removeprefix("../")
            main_line = int(marker[1]) if file == MAIN_FILE else main_line
        elif file == MAIN_FILE:
            main_line += 1
        elif line.strip():
            if macro := line.startswith("#") and _MACRO.match(line):
                _note_macro(result, macro, file, owner)
            else:
                result.lines.append(line)
                result.places.append((file, owner))
            result.speaking.add(file)
    _note_enums(result)
    return result


def _note_macro(result: Preprocessed, macro: re.Match[str], file: str, owner: int) -> None:
    directive, name, bracket, body = macro.groups()
    earlier = result.names.get(name)
    if earlier and earlier.body == body.strip():
        return
    if earlier and result.names.pop(name).owner != owner:
        result.spoilers.append((earlier.file, owner))
    is_guard = file not in result.speaking and _GUARD.fullmatch(name)
    if directive == "define" and not bracket and not is_guard:
        result.names[name] = Name(file, owner, body.strip())


def _note_enums(result: Preprocessed) -> None:
    code = "\n".join(result.lines)
    ends = list(itertools.accumulate(len(line) + 1 for line in result.lines))
    for enum in _ENUM.finditer(code):
        file, owner = result.places[bisect.bisect(ends, enum.end() - 1)]
        for value in filter(None, map(_ENUMERATOR.match, split_arguments(code, enum.end() - 1))):
            macro = result.names.get(value[0])
            if macro and macro.owner > owner and macro.body != value[0]:
                result.spoilers.append((file, macro.owner))
            result.names[value[0]] = Name(file, owner, value[0])
