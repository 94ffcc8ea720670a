"""Turns the difference of two files into edits: the changed lines of one definition each."""

import re
import tempfile
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel

from testwright import process
from testwright.kernel.change import guards
from testwright.kernel.change.lexer import significant_lines
from testwright.kernel.change.outline import Kind, Outline
from testwright.kernel.options import kconfig_lines
from testwright.kernel.sides import SIDES, Side

Language = Literal["c", "header", "assembly", "kconfig", "makefile", "documentation", "other"]

_DOCUMENTATION = re.compile(
    r"(Documentation|LICENSES)/.*|.*\.(rst|md)|MAINTAINERS|CREDITS|COPYING|\.mailmap"
    r"|(.*/)?(README[^/]*|TODO|\.gitignore)"
)
_LANGUAGES: dict[str, Language] = {".c": "c", ".h": "header", ".S": "assembly"}


class Lines(BaseModel):
    """An edit's part of one side."""

    file: str
    text: dict[int, str] = {}
    span: tuple[int, int] | None = None
    """The first and last line of the definition, if this side has it."""


class Edit(BaseModel):
    language: Language
    kind: Kind = "other"
    name: str = ""
    names: list[str] = []
    base: Lines
    head: Lines
    conditions: list[str] = []
    """What the options must be for these lines to count, in Kconfig's syntax."""

    def on(self, side: Side) -> Lines:
        return self.base if side == "base" else self.head

    @property
    def sides(self) -> list[Side]:
        """Those with changed lines."""
        return [side for side in SIDES if self.on(side).text]

    @property
    def file(self) -> str:
        return self.head.file

    @property
    def line(self) -> int | None:
        return min(self.head.text or self.base.text, default=None)

    @property
    def is_c(self) -> bool:
        return self.language in ("c", "header")

    @property
    def fingerprint(self) -> list[list[str]]:
        """What the edit does, whichever line it has moved to."""
        return [[" ".join(line.split()) for line in self.on(s).text.values()] for s in SIDES]


def language_of(path: str) -> Language:
    name = PurePosixPath(path).name
    if name.startswith("Kconfig"):
        return "kconfig"
    if _DOCUMENTATION.fullmatch(path):
        return "documentation"
    if name.startswith(("Makefile", "Kbuild")):
        return "makefile"
    return _LANGUAGES.get(PurePosixPath(path).suffix, "other")


def edits_between(paths: dict[Side, str], texts: dict[Side, str]) -> list[Edit]:
    """Empty when only comments, layout or documentation changed."""
    language = language_of(paths["head"])
    if language == "documentation":
        return []
    if language in ("c", "header"):
        return _c_edits(language, paths, texts)
    significant = {side: _significant(language, texts[side]) for side in SIDES}
    changed = _changed(significant)
    if language != "other" and not any(changed.values()):
        return []
    base, head = (
        Lines(file=paths[side], text={line: significant[side][line] for line in changed[side]})
        for side in SIDES
    )
    return [Edit(language=language, base=base, head=head)]


def _c_edits(language: Language, paths: dict[Side, str], texts: dict[Side, str]) -> list[Edit]:
    outlines = {side: Outline(texts[side]) for side in SIDES}
    branches = {side: guards.branches(outlines[side].lines) for side in SIDES}
    changed = _changed({side: significant_lines(outlines[side].lines) for side in SIDES})

    def conditions_at(side: Side, line: int) -> tuple[str, ...]:
        around = guards.enclosing(branches[side], line)
        return tuple(branch.condition for branch in around if branch.condition)

    # A name may be defined in several branches of an #ifdef.
    edits: dict[tuple[Kind, str, tuple[str, ...]], Edit] = {}
    for side in SIDES:
        outline = outlines[side]
        for line in changed[side]:
            definition = outline.at(line)
            kind, name = (definition.kind, definition.name) if definition else ("other", "")
            edit = edits.setdefault(
                (kind, name, conditions_at(side, definition.first if definition else line)),
                Edit(
                    language=language,
                    kind=kind,
                    name=name,
                    base=Lines(file=paths["base"]),
                    head=Lines(file=paths["head"]),
                ),
            )
            edit.on(side).text[line] = outline.raw_lines[line - 1]
            wanted = [*conditions_at(side, line), *guards.run_time_conditions(outline, line)]
            edit.conditions = list(dict.fromkeys(edit.conditions + wanted))
            if definition and name:
                edit.on(side).span = (definition.first, definition.last)
                edit.names = sorted({*edit.names, *definition.names})

    for (kind, name, conditions), edit in edits.items():
        for side in SIDES:
            namesakes = [d for d in outlines[side].definitions if (d.kind, d.name) == (kind, name)]
            twins = [d for d in namesakes if conditions_at(side, d.first) == conditions]
            if name and twins and not edit.on(side).span:
                edit.on(side).span = (twins[0].first, twins[0].last)
    return list(edits.values())


def _significant(language: Language, text: str) -> dict[int, str]:
    if language == "assembly":
        return significant_lines(Outline(text).lines)
    lines = dict(enumerate(text.split("\n"), 1)) if text else {}
    if language == "kconfig":
        owners = kconfig_lines(text, lines)
        return {
            number: line.strip() for number, line in lines.items() if owners[number] is not None
        }
    if language == "makefile":
        # A comment or blank line ends a continued line, and a continued comment swallows code.
        return {
            number: line
            for number, line in lines.items()
            if not re.fullmatch(r"\s*(#.*)?(?<!\\)", line)
            or lines.get(number - 1, "").endswith("\\")
        }
    return lines


def _changed(lines: dict[Side, dict[int, str]]) -> dict[Side, list[int]]:
    """The numbers of the lines that only one side has."""
    with tempfile.TemporaryDirectory() as folder:
        for side in SIDES:
            text = "".join(f"{line}\n" for line in lines[side].values())
            Path(folder, side).write_text(text, errors="surrogateescape")
        diff = process.run(["diff", "--text", *SIDES], cwd=Path(folder), timeout=600).stdout
    numbers = {side: list(lines[side]) for side in SIDES}
    changed: dict[Side, list[int]] = {"base": [], "head": []}
    for hunk in re.finditer(rb"^(\d+)(?:,(\d+))?([acd])(\d+)(?:,(\d+))?$", diff, re.MULTILINE):
        if hunk[3] != b"a":
            changed["base"] += numbers["base"][int(hunk[1]) - 1 : int(hunk[2] or hunk[1])]
        if hunk[3] != b"d":
            changed["head"] += numbers["head"][int(hunk[4]) - 1 : int(hunk[5] or hunk[4])]
    return changed
