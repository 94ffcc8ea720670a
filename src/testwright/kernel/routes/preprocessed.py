"""Reads the declarations and the names of headers out of the preprocessor's output."""

import bisect
import itertools
import posixpath
import re
from dataclasses import dataclass
from typing import NamedTuple

from testwright.kernel.change.lexer import CHARACTER, STRING, split_arguments

MAIN_FILE = "constants.c"
_MARKER = re.compile(r'\n# (\d+) "([^"]*)"( 1)?.*')
_MACRO = re.compile(r"\n#define (\w+) (.*)")
_MACRO_LINE = re.compile(r"\n#(?:define|undef) .*")
_BRACE = re.compile(rf"[{{}}]|{STRING}|{CHARACTER}")
_NO_FUNCTION = re.compile(
    r"(\b(struct|union|enum)\s*__attribute__\s*\(\([^;{}]*\)\)|=\s*\([^()]*\))$"
)
_ENUM = re.compile(r"enum(?<!\wenum)\b(?:\s|\w|\(\(\w+\)\))*\{")
_ENUMERATOR = re.compile(r"\w+")
_GUARD = re.compile(r"\w*_H_*(INCLUDED_*)?")


class Place(NamedTuple):
    file: str
    owner: int
    """The line of the main file whose #include brought it."""


class Name(NamedTuple):
    name: str
    place: Place
    body: str


@dataclass(frozen=True)
class Preprocessed:
    lines: list[str]
    """The code, with each function cut down to its prototype."""
    places: list[Place]
    """Of each line."""
    names: list[Name]
    """Object-like macros and enum values."""
    speaking: set[str]
    """The files that gave anything at all."""


def read_preprocessed(output: str) -> Preprocessed:
    """`output` is that of `-E -dD`."""
    lines: list[str] = []
    places: list[Place] = []
    names: list[Name] = []
    speaking: set[str] = set()
    place, main_line = Place("", 0), 0
    parts = iter(_MARKER.split("\n" + output)[1:])
    for number, path, entered, text in zip(parts, parts, parts, parts, strict=True):
        owner = main_line if entered and place.file == MAIN_FILE else place.owner
        place = Place(posixpath.normpath(path).removeprefix("../"), owner)
        main_line = int(number) + text.count("\n")
        if not text.strip():
            continue
        macros = _MACRO.findall(text)
        if macros and place.file not in speaking and _GUARD.fullmatch(macros[0][0]):
            del macros[0]
        speaking.add(place.file)
        names += [Name(name, place, body.strip()) for name, body in macros]
        code = [line for line in _MACRO_LINE.sub("", text).split("\n") if line]
        lines += code
        places += [place] * len(code)
    lines = _without_bodies("\n".join(lines)).split("\n")
    return Preprocessed(lines, places, names + _enum_values(lines, places), speaking)


def _without_bodies(code: str) -> str:
    """Bodies take most of the compiler's time, and hold most of what a header fails on."""
    kept, done, depth, opening = [], 0, 0, 0
    for brace in _BRACE.finditer(code):
        if brace[0] == "{":
            opening = opening if depth else brace.start()
            depth += 1
        elif brace[0] == "}" and depth:
            depth -= 1
            head = "" if depth else code[max(done, opening - 120) : opening].rstrip()
            if head.endswith(")") and not _NO_FUNCTION.search(head):
                kept += [code[done:opening], ";", "\n" * code.count("\n", opening, brace.end())]
                done = brace.end()
    return "".join([*kept, code[done:]])


def _enum_values(lines: list[str], places: list[Place]) -> list[Name]:
    code = "\n".join(lines)
    ends = list(itertools.accumulate(len(line) + 1 for line in lines))
    return [
        Name(value[0], places[bisect.bisect(ends, enum.end() - 1)], value[0])
        for enum in _ENUM.finditer(code)
        for value in map(_ENUMERATOR.match, split_arguments(code, enum.end() - 1))
        if value
    ]
