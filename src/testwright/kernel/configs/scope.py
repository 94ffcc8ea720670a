"""What has to be compiled for a change: its parts, and the files through which they are seen."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

from pydantic import BaseModel

from testwright.kernel.change import guards
from testwright.kernel.change.analysis import Change
from testwright.kernel.change.edits import Edit, Language
from testwright.kernel.change.outline import Outline
from testwright.kernel.configs.search import OPTION, c_files, options_in
from testwright.kernel.options import build_condition, makefile_lines
from testwright.kernel.options.expression import parse, render
from testwright.kernel.options.kbuild import Kbuild, is_makefile
from testwright.kernel.options.logic import all_of, any_of
from testwright.kernel.options.source import read_texts
from testwright.kernel.sides import Side
from testwright.kernel.source import SourceTree

_MOST_USERS = 8
_MOST_INCLUDERS = 3
_MOST_NAMES = 30
_CONDITIONAL = re.compile(r"\s*#\s*(if|el|endif)")
_DECLARED = re.compile(r"(\w+)\s*(?:\)?\(|\[.*\]\s*;|:\s*\d+\s*;|[;=]|,\s*$)")


class Part(BaseModel):
    """The changed lines of a file that are compiled together or not at all."""

    file: str
    line: int | None
    language: Language
    condition: str
    """What it needs of the options, as far as that can be read."""
    branch: tuple[int, int] | None = None
    """The innermost #if around it in head."""
    guards: list[str] = []
    """The options that the #if lines around it test."""
    deleted: bool = False
    """Then head has no line to show that it was compiled, and the condition must do."""
    units: list[str] = []
    """The sources through which it is compiled."""


class Scope(BaseModel):
    parts: list[Part] = []
    units: dict[str, str] = {}
    """The condition of each source to compile, the changed ones first."""
    files: list[str] = []
    """The changed ones, on both sides."""

    @property
    def wanted(self) -> str:
        """Holds where some part is compiled."""
        return _either(part.condition for part in self.parts if part.condition != "n")


def scope_of(change: Change, sources: Mapping[Side, SourceTree], srcarch: str) -> Scope:
    head, kbuild = sources["head"], Kbuild(sources["head"], srcarch)
    scope = Scope(files=list(dict.fromkeys([*change.files, *change.renames.values()])))
    by_file: dict[str, list[Edit]] = {}
    for edit in change.edits:
        by_file.setdefault(edit.file, []).append(edit)
    users: dict[str, str] = {}
    for file, edits in by_file.items():
        language = edits[0].language
        if language in ("kconfig", "makefile"):
            units = dict(_governed(kbuild, edits[0]))
            condition = _either(edits[0].conditions)
            scope.parts.append(_whole(edits[0], condition, units))
        elif language == "other" or file not in head:
            # A deleted source shows only in the link.
            units = {}
            scope.parts.append(_whole(edits[0], "y", units))
        else:
            outlines = {
                side: Outline(source.text(path) if path in source else "")
                for side, source in sources.items()
                for path in [change.path_on(side, file)]
            }
            if own := _own_condition(kbuild, file):
                scope.units[file] = own
                units = {file: own}
            else:
                units = dict(_users(kbuild, file, _changed_names(edits, outlines)))
            unknown = "y" if language == "header" else build_condition(head, file, srcarch) or "n"
            condition = _either(units.values()) if units else unknown
            scope.parts += _parts(edits, outlines, condition, list(units))
        users |= units
    scope.units |= users
    return scope


def _either(conditions: Iterable[str]) -> str:
    given = [parse(each) for each in conditions]
    return render(any_of(*given)) if given else "y"


def _whole(edit: Edit, condition: str, units: Iterable[str]) -> Part:
    return Part(
        file=edit.file,
        line=edit.line,
        language=edit.language,
        condition=condition,
        deleted=True,
        units=list(units),
    )


def _own_condition(kbuild: Kbuild, file: str) -> str | None:
    """None unless it is compiled by itself, and not only included."""
    stem, extension = posixpath.splitext(file)
    if extension == ".h":
        return None
    target = f"{stem}.o"
    condition = kbuild.condition(target, search=False)
    if condition == "n":
        condition = kbuild.condition(target, search=True)
    return None if condition == "n" else render(condition)


def _parts(
    edits: list[Edit], outlines: Mapping[Side, Outline], built: str, units: list[str]
) -> list[Part]:
    parts: dict[object, Part] = {}
    branches = {side: guards.branches(outline.lines) for side, outline in outlines.items()}
    for edit in edits:
        side: Side = "head" if edit.head.text else "base"
        for line in edit.on(side).text or [1]:
            around = guards.enclosing(branches[side], line)
            if _CONDITIONAL.match(outlines[side].lines[line - 1]):
                around = around[:-1]  # the directive is read whichever way it goes
            needs = [built, *(each.condition for each in around if each.condition)]
            part = Part(
                file=edit.file,
                line=line,
                language=edit.language,
                condition=render(all_of(*map(parse, needs))),
                branch=(around[-1].first, around[-1].last) if around and side == "head" else None,
                guards=options_in(" ".join(needs[1:])),
                deleted=side == "base" and any(each.condition for each in around),
                units=units,
            )
            parts.setdefault((part.condition, part.branch, part.deleted), part)
    return list(parts.values())


def _changed_names(edits: list[Edit], outlines: Mapping[Side, Outline]) -> list[str]:
    """What a header declares differently now, including all behind a changed #if."""
    names: list[str] = []
    for side, outline in outlines.items():
        branches = guards.branches(outline.lines)
        for edit in edits:
            lines = list(edit.on(side).text)
            moved = [each for each in branches if each.first in lines or each.last in lines]
            for line in [*lines, *(n for each in moved for n in range(each.first, each.last))]:
                owner = outline.at(line)
                if owner and owner.kind in ("function", "macro"):
                    names.append(owner.name)
                elif owner:
                    names += _DECLARED.findall(outline.lines[line - 1])[:1]
    # A short, plain word would be found in every file.
    return [name for name in dict.fromkeys(names) if "_" in name or len(name) > 6][:_MOST_NAMES]


def _users(kbuild: Kbuild, file: str, names: list[str]) -> Iterator[tuple[str, str]]:
    """A few sources that use what changed in an included file, and a few that include it."""
    public = re.match(r"(arch/\w+/)?include/", file)
    within = "" if public else posixpath.dirname(posixpath.dirname(file))
    written = file[public.end() :].removeprefix("uapi/") if public else posixpath.basename(file)
    written = written.replace("asm-generic/", "asm/")
    includes = re.compile(rb'include\s*["<](\S*/)?%b[">]' % re.escape(written).encode())
    words = [name.encode() for name in names]
    uses = re.compile(rb"\b(%b)\b" % b"|".join(words))
    room = {"user": _MOST_USERS if words else 0, "includer": _MOST_INCLUDERS}
    seen: set[str] = set()
    for path, text in c_files(kbuild.source, kbuild.srcarch, file, within):
        if room["user"] and any(word in text for word in words) and uses.search(text):
            role = "user"
        elif room["includer"] and written.encode() in text and includes.search(text):
            role = "includer"
        else:
            continue
        condition = render(kbuild.condition(f"{path[:-2]}.o", search=False))
        # Files under other options show more than further ones under the same.
        if condition != "n" and (condition not in seen or room[role] > _MOST_USERS // 2):
            seen.add(condition)
            room[role] -= 1
            yield path, condition
        if not any(room.values()):
            return


def _governed(kbuild: Kbuild, edit: Edit) -> Iterator[tuple[str, str]]:
    """Some of the sources that changed lines of a Kconfig file or makefile decide on."""
    source = kbuild.source
    options = {name for condition in edit.conditions for name in options_in(condition)}
    if edit.language == "kconfig":
        named = list(_objects_under(kbuild, options))
    elif edit.file in source:
        named = makefile_lines(source, edit.file, edit.head.text, kbuild.srcarch).objects
        named += _objects_of(kbuild, f"{posixpath.dirname(edit.file)}/", options)
    else:
        return
    files = [f"{name[:-2]}{end}" for name in named for end in (".c", ".S") if name[-2:] == ".o"]
    for file in [each for each in dict.fromkeys(files) if each in source][:_MOST_USERS]:
        if condition := _own_condition(kbuild, file):
            yield file, condition


def _objects_under(kbuild: Kbuild, options: set[str]) -> Iterator[str]:
    makefiles = filter(is_makefile, kbuild.source.listing)
    for path, text in read_texts(kbuild.source, makefiles).items():
        if options.intersection(OPTION.findall(text)):
            for target in _objects_of(kbuild, f"{posixpath.dirname(path)}/", options):
                yield from _objects_of(kbuild, target, options) if target[-1] == "/" else [target]


def _objects_of(kbuild: Kbuild, folder: str, options: set[str]) -> list[str]:
    """What a folder builds or enters under any of the options."""
    return [
        target
        for each, entered in next(kbuild.surroundings(folder, search=False))
        if each.path == folder
        for target, built in each.builds.items()
        if options.intersection(options_in(render(all_of(entered, built))))
    ]
