"""The options that a change depends on, the likeliest to break it first."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from testwright.kernel.change.analysis import Change
from testwright.kernel.change.edits import Edit
from testwright.kernel.change.lexer import identifiers
from testwright.kernel.configs.declarations import Files, Site
from testwright.kernel.configs.scope import Scope
from testwright.kernel.configs.search import OPTION, options_in
from testwright.kernel.options.kconfig import Kconfig
from testwright.kernel.sides import SIDES, Side
from testwright.kernel.source import SourceTree

_MEMBER_USE = re.compile(r"(?:->|\.)\s*([A-Za-z_]\w*)")
_MOST_FILES = 30
_MOST_NAMES = 80


class Risk(IntEnum):
    MISSING = 0
    """With some value, something that the change uses is not there."""
    TESTED = 1
    BUILDS = 2
    VARIES = 3
    """Something that it uses has several forms, such as a stub."""
    REMOTE = 4


class Suspect(NamedTuple):
    risk: int
    option: str
    why: str


def suspects(
    change: Change, scope: Scope, sources: Mapping[Side, SourceTree], kconfig: Kconfig
) -> list[Suspect]:
    files = {side: Files(source, kconfig.srcarch) for side, source in sources.items()}
    found = [each for edit in change.edits for each in _near(edit, files)]
    for unit, condition in scope.units.items():
        risk = Risk.BUILDS if unit in change.files else Risk.VARIES
        found += _all(risk, options_in(condition), f"builds {unit}")
    changed = dict.fromkeys(edit.file for edit in change.edits if edit.is_c and edit.head.text)
    for file in list(changed)[:_MOST_FILES]:
        found += _Uses(file, change, files, kconfig).suspects()
    best: dict[str, Suspect] = {}
    for each in sorted(found, key=lambda each: each.risk):
        option = kconfig.options.get(each.option)
        if option and option.kind in ("bool", "tristate"):
            best.setdefault(each.option, each)
    return list(best.values())


def _all(risk: int, options: Iterable[str], why: str) -> list[Suspect]:
    return [Suspect(risk, option, why) for option in options]


def _near(edit: Edit, files: Mapping[Side, Files]) -> Iterator[Suspect]:
    for condition in edit.conditions:
        yield from _all(Risk.TESTED, options_in(condition), f"guards changed lines of {edit.file}")
    for side in reversed(SIDES):
        lines, tree = edit.on(side), files[side]
        text = "\n".join(lines.text.values())
        named = options_in(text) if edit.language == "kconfig" else OPTION.findall(text)
        yield from _all(Risk.TESTED, named, f"is named on changed lines of {edit.file}")
        if not edit.is_c or not lines.text:
            continue
        for line in lines.text:
            around = tree.options_at(lines.file, line)
            yield from _all(Risk.TESTED, around, f"guards changed lines of {edit.file}")
        if lines.span and edit.kind != "type":
            body = tree.outline(lines.file).lines[lines.span[0] - 1 : lines.span[1]]
            yield from _all(
                Risk.BUILDS, OPTION.findall(" ".join(body)), f"is tested in {edit.name}"
            )
        if lines.file.endswith(".c"):
            yield from _other_uses(tree, lines.file, edit, side)


def _other_uses(tree: Files, file: str, edit: Edit, side: Side) -> Iterator[Suspect]:
    """What is defined or no longer used here may have its other uses behind an #if."""
    outline = tree.outline(file)
    own = {each.name for each in outline.definitions if each.kind in ("function", "variable")}
    before, after = (identifiers(" ".join(edit.on(each).text.values())) for each in SIDES)
    names = own & (before - after if side == "base" else set(edit.names) & after)
    for number, line in enumerate(outline.lines if names else (), 1):
        for name in sorted(names & identifiers(line)):
            yield from _all(Risk.TESTED, tree.options_at(file, number), f"guards a use of {name}")


class _Uses:
    """What the new lines of one file use."""

    def __init__(
        self, file: str, change: Change, files: Mapping[Side, Files], kconfig: Kconfig
    ) -> None:
        self._file, self._tree, self._kconfig = file, files["head"], kconfig
        edits = [edit for edit in change.edits if edit.file == file]
        lines = self._tree.outline(file).lines
        self._code = "\n".join(lines[number - 1] for edit in edits for number in edit.head.text)
        old = change.path_on("base", file)
        # What the file used before has been built with these options for a long time.
        known = files["base"].outline(old).lines if old in files["base"].source else []
        self._familiar = identifiers("\n".join(known))
        self._headers = self._tree.headers(file)

    def suspects(self) -> list[Suspect]:
        members = self._first(_MEMBER_USE.findall(self._code))
        names = self._first(identifiers(_MEMBER_USE.sub("", self._code)))
        declared = _by_name(self._tree.declarations(names, self._headers))
        found = [each for sites in declared.values() for each in self._of_declarations(sites)]
        for sites in _by_name(self._tree.members(members, self._headers)).values():
            found += self._of_members(sites)
        elsewhere = [
            name
            for name, sites in declared.items()
            if name not in self._familiar and any(map(self._is_defined_elsewhere, sites))
        ]
        for site, condition in self._tree.definitions(elsewhere, self._file):
            stubbed = len(declared[site.name]) > 1
            for option in [*options_in(condition), *site.options]:
                known = self._kconfig.options.get(option)
                # A stub seldom stands in for a module, which built-in code cannot call.
                safe = stubbed and not (known and known.kind == "tristate")
                why = f"guards the definition of {site.name} in {site.file}"
                found.append(Suspect(Risk.VARIES if safe else Risk.MISSING, option, why))
        return found

    def _first(self, names: Iterable[str]) -> list[str]:
        plain = {name for name in names if name.isascii()}
        return sorted(plain, key=lambda name: (name in self._familiar, name))[:_MOST_NAMES]

    def _is_defined_elsewhere(self, site: Site) -> bool:
        own = ("#", "static", "struct", "union", "enum", "typedef", "\t", " ")
        a_struct_is_returned = site.code.startswith(own[2:5]) and site.code.endswith("(")
        return site.file != self._file and (a_struct_is_returned or not site.code.startswith(own))

    def _of_declarations(self, sites: list[Site]) -> Iterator[Suspect]:
        name = sites[0].name
        # A macro of its own name, or a prototype, in the same branch is no second form.
        forms = {self._tree.branch_at(site.file, site.line) for site in sites}
        risk = Risk.VARIES if len(forms) > 1 else Risk.MISSING
        if name in self._familiar and sites[0].file != self._file:
            risk = Risk.VARIES if risk == Risk.MISSING else Risk.REMOTE
        for site in sites:
            yield from _all(risk, site.options, f"guards the declaration of {name} in {site.file}")
        if all(self._headers[site.file] != "y" for site in sites):
            guard = options_in(self._headers[sites[0].file])
            yield from _all(risk, guard, f"guards the #include that brings in {name}")

    def _of_members(self, sites: list[Site]) -> Iterator[Suspect]:
        text = self._tree.text(self._file)
        for site in sites:
            owner = self._tree.outline(site.file).at(site.line) if site.options else None
            if not owner or owner.kind != "type":
                continue
            # With no types at hand, a member of a common name may be of another struct.
            likely = f"struct {owner.name}" in text or all(each.options for each in sites)
            likely |= owner.name == "task_struct" and "current" in self._code
            if likely:
                risk = Risk.TESTED if site.name in self._familiar else Risk.MISSING
                why = f"guards the member {site.name} of struct {owner.name}"
                yield from _all(risk, site.options, why)


def _by_name(sites: list[Site]) -> dict[str, list[Site]]:
    grouped: dict[str, list[Site]] = {}
    for site in sites:
        grouped.setdefault(site.name, []).append(site)
    return grouped
