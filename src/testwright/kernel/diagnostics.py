"""Reads the warnings and errors in the output of a kernel build, made under LC_ALL=C."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Diagnostic(BaseModel):
    model_config = ConfigDict(frozen=True)

    severity: Literal["warning", "error"]
    file: str | None
    line: int | None
    function: str | None
    message: str
    text: str


_PLACE = r"(?P<file>[^\s:]+|\{standard input\}|<[\w -]+>):(?P<line>\d+):(?:\d+:)?"
_LEVEL = r"(?:[Ff]atal |internal compiler )?(?P<level>[Ww]arning|[Ee]rror): "
_LINKER = r"(?:\S*[/-])?ld(?:\.\w+)?: "
_MAKE = r"g?make(?:\[\d+\])?: \*\*\* "

_COMPILER = re.compile(rf"{_PLACE} ?{_LEVEL}(?P<message>.*)")
# The line that opens a message; the first match applies. It is an error unless `level` differs.
_OPENERS = [
    _COMPILER,  # the assembler, and Kconfig's and make's warnings, look the same
    *map(
        re.compile,
        [
            rf"(?P<file>\S+\.o): {_LEVEL}"
            r"(?P<message>objtool: (?:(?P<function>\w+)[\w.]*(?:\(\)|\+0x))?.*)",
            rf"(?:{_LINKER})?(?P<data>\S+?\.o:)?(?:(?P<file>[^\s:(]+):)?(?:(?P<line>\d+):?)?"
            r"(?:\(\S+\):)? ?(?P<message>(?:undefined reference to|multiple definition of) .*)",
            r"(?P<level>WARNING|ERROR|FATAL): (?P<message>modpost: "
            r"(?:.*section mismatch in reference: (?P<function>\w+))?.*)",
            r"(?P<level>WARNING): (?P<message>unmet direct dependencies .*)",
            rf"{_PLACE} \*\*\* (?P<message>.*?)(?:\.  Stop\.)?$",
            r"(?P<file>[^\s:]*Kconfig[^\s:]*):(?P<line>\d+): (?P<message>.*)",
            rf"{_MAKE}(?P<message>(?!\[|Waiting for|Deleting).*?)(?:\.(?:  Stop\.)?)?$",
            rf"(?:(?:[^\s:]+|<[\w -]+>): ?)?{_LEVEL}(?P<message>.*)",
            rf"{_LINKER}(?P<message>(?!.*in function `|NOTE: |.*more undefined references).*)",
        ],
    ),
]
_ECHO = re.compile(rf"{_MAKE}(?P<message>\[.*\] .*)")

# Lines that come before a message, and say where it is.
_SCOPE = re.compile(
    r"(?:(?P<file>[^\s:]+): )?(?:In function '(?P<function>\w+)[\w.]*'[:,]|At top level:)$"
)
_INCLUDER = re.compile(r"(?:In file included|\s+|\s+inlined) from (?:'.*' at )?(?P<file>[^\s:]+):")
_LINKER_SCOPE = re.compile(rf"(?:{_LINKER})?(?P<object>\S+): in function `(?P<function>\w+)")

# Lines that come after one, and belong to it.
_SEQUEL = re.compile(
    rf"\s+\S|>>> |{_PLACE}(?: note: |\t)|\S+: note: |For a resolution refer to|subsection \""
)
_CARET = re.compile(r"[\s~]*\^[\s~^]*$")  # before version 17, clang's excerpts have no margin
_PROGRESS = re.compile(r"  [A-Z][A-Z0-9_]+(?: \[M\])? +\S+$")
_LLD_SOURCE = re.compile(r"^>>> \w+ (?:by|at) \S+ \((?P<file>[^\s:]+):(?P<line>\d+)\)", re.M)
_LLD_OBJECT = re.compile(r"^>>> +(?P<file>\S+\.o):\((?:(?P<function>\w+)|\.)", re.M)

_OUT_OF_BUILD_FOLDER = re.compile(r"(?<![^\s(])(?:\./)*\.\./(?=[\w./+-]+:(?:\d| In | At ))")
# What an unrelated edit changes in a message: offsets, frame sizes, numbered names and lines.
_UNSTABLE = re.compile(
    r"\+0x[0-9a-f]+|frame size (?:of |\()\d+|__(?:UNIQUE_ID|compiletime_assert)_\w+|:\d+"
)
_EXCERPT = re.compile(r"^ *\d+ \|(.*)", re.M)
_LINES_BEFORE_ECHO = 10


def parse_diagnostics(output: str) -> list[Diagnostic]:
    lines = [_OUT_OF_BUILD_FOLDER.sub("", line.rstrip()) for line in output.split("\n")]
    reader = _Reader()
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        reader.read(line, following)
    found = [_diagnostic(fields, text) for fields, text in reader.messages]
    if not any(each.severity == "error" for each in found):
        found += _first_failed_recipe(lines)
    return found


def new_warnings(base: Sequence[Diagnostic], head: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The warnings of head that base lacks, wherever their lines have moved."""
    old, candidates = _distinct_warnings(base), _distinct_warnings(head)
    # Pair those on unchanged source first, so that of several alike the added one is left.
    unpaired = Counter((_identity(each), _source(each)) for each in old)
    changed = []
    for warning in candidates:
        key = _identity(warning), _source(warning)
        unpaired[key] -= 1
        if unpaired[key] < 0:
            changed.append(warning)
    spare = Counter(identity for identity, _ in unpaired.elements())
    new: dict[object, Diagnostic] = {}
    for warning in changed:
        spare[_identity(warning)] -= 1
        if spare[_identity(warning)] < 0:
            # A macro warns at its own line, in every function that uses it.
            new.setdefault((warning.file, warning.line, warning.message), warning)
    return list(new.values())


def _distinct_warnings(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    distinct: dict[object, Diagnostic] = {}
    for each in diagnostics:
        if each.severity == "warning":
            distinct.setdefault((each.file, each.line, each.function, each.message), each)
    return list(distinct.values())


def _identity(warning: Diagnostic) -> tuple[str | None, str | None, str]:
    return warning.file, warning.function, _UNSTABLE.sub("", warning.message)


def _source(warning: Diagnostic) -> str:
    excerpt = _EXCERPT.search(warning.text)
    return excerpt[1].strip() if excerpt else ""


class _Reader:
    """Gathers each message's fields and lines."""

    def __init__(self) -> None:
        self.messages: list[tuple[dict[str, str], list[str]]] = []
        self._open = False
        self._preamble: list[str] = []
        # gcc and ld name a function once, for all the messages in it.
        self._unit = ""
        self._compiling: dict[str, str] = {}
        self._linking: dict[str, str] = {}

    def read(self, line: str, following: str) -> None:
        if _PROGRESS.match(line):  # a parallel job's line can land inside a message
            return
        if scope := _SCOPE.match(line):
            self._enter(scope["file"] or following.rpartition(" at ")[2].partition(":")[0])
            self._compiling = {"function": scope["function"]} if scope["function"] else {}
            self._preamble.append(line)
        elif includer := _INCLUDER.match(line):
            if "inlined" not in line:
                self._enter(includer["file"])
            self._preamble.append(line)
        elif scope := _LINKER_SCOPE.match(line):
            self._linking = _fields(scope)
            self._preamble.append(line)
        elif self._open and (_SEQUEL.match(line) or _CARET.match(following)):
            self.messages[-1][1].extend([*self._preamble, line])
            self._preamble = []
        else:
            opener = next(filter(None, (pattern.match(line) for pattern in _OPENERS)), None)
            if opener:
                self.messages.append((self._locate(opener), [*self._preamble, line]))
            self._open, self._preamble = opener is not None, []

    def _enter(self, file: str) -> None:
        if file.endswith((".c", ".S")) and file != self._unit:
            self._unit, self._compiling = file, {}

    def _locate(self, opener: re.Match[str]) -> dict[str, str]:
        fields = _fields(opener)
        file = fields.get("file", "")
        if opener.re is _COMPILER:
            self._enter(file)
            return self._compiling | fields if file.endswith((".c", ".h")) else fields
        if not fields["message"].startswith(("undefined reference", "multiple definition")):
            return fields
        if "data" in fields:  # ld names the object when the reference is in no function
            return {"file": fields["data"].removesuffix(":")} | fields
        if "/" not in file:
            # Without debug information ld knows a source's name, but only its object's folder.
            stem, suffix = posixpath.splitext(file)
            built = self._linking.get("object", "")
            same = posixpath.basename(built) == f"{stem}.o"
            fields["file"] = built.removesuffix(".o") + suffix if same else ""
        return self._linking | fields


def _fields(match: re.Match[str] | None) -> dict[str, str]:
    return {name: text for name, text in match.groupdict().items() if text} if match else {}


def _diagnostic(fields: dict[str, str], lines: list[str]) -> Diagnostic:
    text = "\n".join(lines)
    fields = _fields(_LLD_OBJECT.search(text)) | _fields(_LLD_SOURCE.search(text)) | fields
    file = _in_tree(fields.get("file", ""))
    return Diagnostic(
        severity="warning" if fields.get("level", "").lower() == "warning" else "error",
        file=file,
        line=int(fields["line"]) if file and "line" in fields else None,
        function=fields.get("function"),
        message=fields.get("message", ""),
        text=text,
    )


def _in_tree(path: str) -> str | None:
    if not path or path.startswith(("{", "<")) or re.fullmatch(r"/.*/cc\w{6}\.s", path):
        return None  # the compiler's own scratch input
    if path.startswith("/"):  # debug information puts the build folder in front
        path = path.split("/../", 1)[-1]
    return posixpath.normpath(path).removeprefix("../")


def _first_failed_recipe(lines: list[str]) -> list[Diagnostic]:
    """make's echo of a failure, with what came before it. Later echoes are from its parents."""
    for index, line in enumerate(lines):
        if echo := _ECHO.match(line):
            before = [each for each in lines[:index] if each and not _PROGRESS.match(each)]
            return [_diagnostic(_fields(echo), [*before[-_LINES_BEFORE_ECHO:], line])]
    return []
