"""Cuts a C file into its top-level pieces by the kernel's layout: each starts at the margin.

`Outline` follows every bracket, and is too slow for the hundreds of files that a walk touches.
"""

import bisect
import functools
import re
from dataclasses import dataclass
from typing import Literal

from testwright.kernel.change.declarations import function_name, is_function_head
from testwright.kernel.change.lexer import CHARACTER, STRING, words_of

_COMMENT = re.compile(rf"{STRING}|{CHARACTER}|/(\*[^*]*+\*++(?:[^/][^*]*+\*++)*+/|/.*)")
_DIRECTIVE = re.compile(r"\n[ \t]*#[ \t]*(?:define[ \t]+(\w+))?(?:.*\\\r?\n)*+.*")
_MARGIN = re.compile(r"\n(?=[A-Za-z_])(?!\w+\s*:|__(?:acquires|releases|must_hold|cond_))")
_VARIABLE = re.compile(r"(\w+)\s*(?:\[[^=]*\]\s*)?(?:\b_\w+(?:\([^()]*\))?\s*)*=")
_AFTER_TYPE = re.compile(r"\n\} *(?:const +)?(\w+)[^=;\n]*=")
_STRUCT = re.compile(r"\bstruct\s+(\w+)")
_INVOCATION = re.compile(r"(?:(?:static|const)\s+)*(\w+)\s*\(")

Kind = Literal["function", "macro", "variable", "invocation", "other"]


@dataclass(frozen=True, eq=False)
class Piece:
    file: str
    kind: Kind
    name: str
    """As `Outline` names it. For an invocation, that of the macro."""
    text: str
    body: int = 0
    """Where in the text its head ends."""

    @property
    def head(self) -> str:
        return self.text[: self.body]

    @property
    def runs(self) -> bool:
        return self.kind in ("function", "macro")

    @property
    def local(self) -> bool:
        return self.kind == "macro" or "static" in (self.head or self.text).split()

    @property
    def struct(self) -> str:
        """The type of a variable or of its elements, or the type that the piece defines."""
        tag = _STRUCT.search(self.head)
        return tag[1] if tag else ""


class Pieces:
    def __init__(self, file: str, text: str) -> None:
        self._file = file
        self._macros: list[Piece] = []
        text = _COMMENT.sub(lambda match: " " if match[1] else match[0], "\n" + text)
        self._code = _DIRECTIVE.sub(self._take_macro, text)
        self._cut: dict[int, Piece] = {}

    def mentions(self, word: str) -> list[tuple[Piece, int]]:
        """Each place of a word outside strings, with its offset in the piece's text."""
        found = []
        for place in _places(self._code, word):
            index = bisect.bisect(self._starts, place) - 1
            found.append((self._piece(index), place - self._starts[index]))
        for macro in self._macros:
            if word in macro.text:
                found += [(macro, place) for place in _places(macro.text, word)]
        return found

    def defining(self, name: str) -> list[Piece]:
        """Several, if they stand in the branches of an #if."""
        word = re.sub("^(compat_)?sys_", "", name)
        pieces = (piece for each in (name, word) for piece, _ in self.mentions(each))
        return [p for p in dict.fromkeys(pieces) if p.name == name and p.kind != "invocation"]

    def _take_macro(self, directive: re.Match[str]) -> str:
        if directive[1]:
            body = directive.end(1) - directive.start()
            self._macros.append(Piece(self._file, "macro", directive[1], directive[0], body))
        return ""

    @functools.cached_property
    def _starts(self) -> list[int]:
        starts = [0]
        for margin in _MARGIN.finditer(self._code):
            # Otherwise the line before holds the type, or this one is in a list.
            before = self._code[max(0, margin.start() - 40) : margin.start()].rstrip()
            if not before or before[-1] in ";})":
                starts.append(margin.end())
        return [*starts, len(self._code)]

    def _piece(self, index: int) -> Piece:
        if index not in self._cut:
            text = self._code[self._starts[index] : self._starts[index + 1]]
            self._cut[index] = _read(self._file, text)
        return self._cut[index]


def _read(file: str, text: str) -> Piece:
    head, brace, _ = text.partition("{")
    if brace and is_function_head(words := words_of(head)):
        return Piece(file, "function", function_name(words), text, len(head))
    if invocation := _INVOCATION.match(text):
        return Piece(file, "invocation", invocation[1], text)
    if "=" in head and (variable := _VARIABLE.search(head)):
        return Piece(file, "variable", variable[1], text, variable.end())
    if variable := _AFTER_TYPE.search(text):
        return Piece(file, "variable", variable[1], text, variable.end())
    return Piece(file, "other", "", text, len(head))


def _places(text: str, word: str) -> list[int]:
    places, place = [], -1
    while (place := text.find(word, place + 1)) >= 0:
        around = text[place - 1 : place] + text[place + len(word) : place + len(word) + 1]
        if "_" in around or any(map(str.isalnum, around)):
            continue
        if not text.count('"', text.rfind("\n", 0, place) + 1, place) % 2:
            places.append(place)
    return places
