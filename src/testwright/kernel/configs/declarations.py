"""Finds the options that guard what changed lines use: declarations, members and definitions.

It reads the source and runs no compiler, so it only proposes which options to vary.
"""

import functools
import posixpath
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from testwright.kernel.change import guards
from testwright.kernel.change.lexer import code_lines
from testwright.kernel.change.outline import Outline
from testwright.kernel.configs.search import OPTION, c_files
from testwright.kernel.options import build_condition
from testwright.kernel.options.expression import render
from testwright.kernel.options.includers import includes
from testwright.kernel.options.source import Source

_MEMBER = (
    r"^[ \t]+(?!return\b)\w[\w \t*]*[ \t*(]({})\b[ \t]*(?:\[.*\]|:[ \t]*\d+|\)\(.*|__\w+.*)?[;,]"
)
_DECLARATION = (
    r"^(?:[ \t]*#[ \t]*define[ \t]+({0})\b"
    r"|(?:\w[\w \t*]*[ \t*])?({0})[ \t]*[(\[;={{]"
    r"|(?:static[ \t]+)?(?:DECLARE|DEFINE)_\w+\((?:.*[ \t,])?({0})[,)]"
    r"|[ \t]+(?=[A-Z])({0})[ \t]*(?:,|=.*,)[ \t]*$)"
)
_DEFINITION = (
    r"^(?!static|extern)(?:\w[\w \t*]*[ \t*])?({})[ \t]*(?:\([^;{{}}]*\)[^;{{}}]*\{{|[\[;=]|__)"
)


class Site(NamedTuple):
    name: str
    file: str
    line: int
    options: tuple[str, ...]
    """Those that the #if lines around it test."""
    code: str


class Files:
    """The source as this module reads it. Each file is read once."""

    def __init__(self, source: Source, srcarch: str) -> None:
        self.source = source
        self.srcarch = srcarch
        self.text = functools.cache(source.text)
        self.outline = functools.cache(lambda path: Outline(self.text(path)))
        self._lines = functools.cache(lambda path: code_lines(self.text(path)))
        self._branches = functools.cache(lambda path: guards.branches(self._lines(path)))
        self._includes = functools.cache(lambda path: list(includes(self.text(path))))

    def branch_at(self, path: str, line: int) -> tuple[guards.Branch, ...]:
        return tuple(guards.enclosing(self._branches(path), line))

    def options_at(self, path: str, line: int) -> tuple[str, ...]:
        around = self.branch_at(path, line)
        texts = (f"{each.directive} {_prefixed(each.condition or '')}" for each in around)
        return tuple(dict.fromkeys(OPTION.findall(" ".join(texts))))

    def headers(self, file: str) -> dict[str, str]:
        """All that a file may include, with the guard of an #include that each needs, or y."""
        reached: dict[str, str] = {}
        waiting = deque([(file, "y")])
        while waiting:
            path, guard = waiting.popleft()
            if path in reached:
                continue
            reached[path] = guard
            for written, needs in self._includes(path):
                if header := self._locate(written, path):
                    # Whatever can be reached without a further guard is reached first.
                    if needs == "y":
                        waiting.appendleft((header, guard))
                    else:
                        waiting.append((header, render(needs)))
        return reached

    def declarations(self, names: Collection[str], paths: Iterable[str]) -> list[Site]:
        return self._sites(_DECLARATION, names, paths)

    def members(self, names: Collection[str], paths: Iterable[str]) -> list[Site]:
        return self._sites(_MEMBER, names, paths)

    def definitions(self, names: Collection[str], near: str) -> Iterator[tuple[Site, str]]:
        """Where each of these functions and variables is, and when that file is built."""
        missing = {name: name.encode() for name in names}
        for path, data in c_files(self.source, self.srcarch, near) if names else ():
            for site in self._sites(_DEFINITION, _at_margin(missing, data), [path]):
                if condition := build_condition(self.source, path, self.srcarch):
                    missing.pop(site.name, None)
                    yield site, condition
            if not missing:
                return

    def _sites(self, form: str, names: Collection[str], paths: Iterable[str]) -> list[Site]:
        sites = []
        for path in paths if names else ():
            if not (present := [name for name in names if name in self.text(path)]):
                continue
            pattern = re.compile(form.format("|".join(sorted(present))), re.MULTILINE)
            if not pattern.search(self.text(path)):
                continue
            code = "\n".join(self._lines(path))
            for match in pattern.finditer(code):
                line = code.count("\n", 0, match.start()) + 1
                name = next(filter(None, match.groups()))
                sites.append(Site(name, path, line, self.options_at(path, line), match[0]))
        return sites

    def _locate(self, written: str, includer: str) -> str | None:
        own = f"arch/{self.srcarch}/include"
        folders = (own, "include", f"{own}/uapi", "include/uapi", posixpath.dirname(includer))
        places = [posixpath.normpath(f"{folder}/{written}") for folder in folders]
        places.append(f"include/{written}".replace("/asm/", "/asm-generic/"))
        return next((place for place in places if place in self.source), None)


def _prefixed(condition: str) -> str:
    return re.sub(r"\b(?=\w)", "CONFIG_", condition)


def _at_margin(names: dict[str, bytes], data: bytes) -> list[str]:
    """Those on some line that is not indented. It spares a pattern search in every caller."""
    found = []
    for name, word in names.items():
        place = data.find(word)
        while place >= 0:
            start = data.rfind(b"\n", 0, place) + 1
            if data[start : start + 1].isalpha() or data[start : start + 1] == b"_":
                found.append(name)
                break
            place = data.find(word, place + 1)
    return found
