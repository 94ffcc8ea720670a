"""What a revision changes, and which options its kernel needs."""

import re
from pathlib import PurePosixPath

from pydantic import BaseModel

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import SOURCE_ARCH
from testwright.kernel.change import suites
from testwright.kernel.change.edits import Edit, Lines, edits_between, language_of
from testwright.kernel.change.outline import Outline
from testwright.kernel.maintainers import Maintainers
from testwright.kernel.options import build_condition, kconfig_lines, makefile_lines
from testwright.kernel.sides import SIDES, Side
from testwright.kernel.source import Revision, Snapshot, SourceTree

_NEVER_IN_THE_KERNEL = re.compile(rf"arch/(?!{SOURCE_ARCH}/|Kconfig)|tools/(?!objtool/)|.*\.dtsi?$")
_MOST_INCLUDERS_READ = 600


class Change(BaseModel):
    revision: Revision
    files: list[str]
    renames: dict[str, str]
    """The base's path of each renamed file, by its path in head."""
    subsystems: dict[str, str]
    """By file."""
    edits: list[Edit]
    """Those that a build for this architecture can hold."""
    foreign_edits: list[Edit]
    test_files: dict[str, str]
    """The tree's KUnit files, each with the changed file that it tests."""
    wishes: dict[Side, list[str]]
    """Conditions on the configuration, the most important first."""
    file_conditions: dict[str, str]

    def snapshot(self, side: Side) -> Snapshot:
        return self.revision.base if side == "base" else self.revision.head

    def path_on(self, side: Side, path: str) -> str:
        return self.renames.get(path, path) if side == "base" else path

    def subsystem_of(self, file: str) -> str:
        """For a file that the patch does not touch, that of the first one that it does."""
        return self.subsystems.get(file) or self.subsystems[self.edits[0].file]


def analyse(builder: Builder, revision: Revision) -> Change:
    sources = {"base": builder.source(revision.base), "head": builder.source(revision.head)}
    files, renames, edits = [], {}, []
    for changed in sources["base"].changed_files(sources["head"]):
        path = changed.new_path or changed.old_path or ""
        paths: dict[Side, str] = {"base": changed.old_path or path, "head": path}
        files.append(path)
        if paths["base"] != path:
            renames[path] = paths["base"]
        texts = {s: sources[s].text(paths[s]) if paths[s] in sources[s] else "" for s in SIDES}
        found = edits_between(paths, texts)
        # Whatever still names a file that is gone stops building, even if it held no code.
        if not found and changed.old_path not in (None, changed.new_path):
            found = _removal(paths)
        edits += found

    native = [edit for edit in edits if not _NEVER_IN_THE_KERNEL.match(edit.file)]
    head = sources["head"]
    maintainers = Maintainers(head.text("MAINTAINERS") if "MAINTAINERS" in head else "")
    change = Change(
        revision=revision,
        files=files,
        renames=renames,
        subsystems={file: maintainers.subsystem(file) for file in files},
        edits=native,
        foreign_edits=[edit for edit in edits if _NEVER_IN_THE_KERNEL.match(edit.file)],
        test_files=suites.select(head, _public_names(native, head)) if native else {},
        wishes={},
        file_conditions={},
    )
    for side in SIDES:
        change.wishes[side] = _wishes(change, side, sources[side])
    return change


def _removal(paths: dict[Side, str]) -> list[Edit]:
    if language_of(paths["base"]) == "documentation":
        return []
    base, head = (Lines(file=paths[side]) for side in SIDES)
    return [Edit(language=language_of(paths["head"]), base=base, head=head)]


def _public_names(edits: list[Edit], source: SourceTree) -> dict[str, set[str]]:
    """By file, what changed and the functions of that file which use it."""
    names: dict[str, set[str]] = {}
    for edit in edits:
        if edit.is_c and edit.file in source:
            names.setdefault(edit.file, set()).update(edit.names)
    for file, known in names.items():
        functions = Outline(source.text(file)).functions
        while users := {f.name for f in functions if f.mentions & known} - known:
            known |= users
    return names


def _wishes(change: Change, side: Side, source: SourceTree) -> list[str]:
    for_files, for_lines = [], []
    for edit in change.edits:
        lines = edit.on(side)
        if lines.file not in source:
            continue
        if edit.language == "kconfig":
            owners = kconfig_lines(source.text(lines.file), lines.text).values()
            symbols = [symbol for each in owners for symbol in each or ()]
            edit.conditions = list(dict.fromkeys(edit.conditions + symbols))
        elif edit.language == "makefile":
            for line in lines.text:
                if condition := makefile_lines(source, lines.file, [line], SOURCE_ARCH).condition:
                    edit.conditions = list(dict.fromkeys([*edit.conditions, condition]))
        elif edit.language != "other":
            if lines.file not in change.file_conditions or side == "head":
                change.file_conditions[lines.file] = _file_condition(source, edit, lines.file)
            for_files.append(change.file_conditions[lines.file])
    for edit in change.edits:
        for_lines += edit.conditions
    for_tests = [
        build_condition(source, path, SOURCE_ARCH) or "y"
        for path in change.test_files
        if path in source
    ]
    return [wish for wish in dict.fromkeys(for_files + for_lines + for_tests) if wish != "y"]


def _file_condition(source: SourceTree, edit: Edit, path: str) -> str:
    if edit.language != "header":
        return build_condition(source, path, SOURCE_ARCH) or "y"
    includers = _likely_includers(source, path)
    conditions = [build_condition(source, includer, SOURCE_ARCH) for includer in includers[:3]]
    return next((condition for condition in conditions if condition), "y")


def _likely_includers(source: SourceTree, header: str) -> list[str]:
    """C files that include a header: its namesakes first, then those beside it."""
    path = PurePosixPath(header)
    stem = path.stem.replace("-", "_")
    folder = re.sub(r"^include/(uapi/)?(linux/?)?", "", str(path.parent))
    public = header.startswith("include/")
    ranked = []
    for candidate in source.listing:
        if not candidate.endswith(".c") or _NEVER_IN_THE_KERNEL.match(candidate):
            continue
        place, _, name = candidate[:-2].replace("-", "_").rpartition("/")
        beside = bool(folder) and f"/{folder.replace('-', '_')}/" in f"/{place}/"
        if name == stem or place.endswith(f"/{stem}") or (beside and not public):
            ranked.append((name != stem, not beside, candidate.count("/"), candidate))
    candidates = [candidate for *_, candidate in sorted(ranked)[:_MOST_INCLUDERS_READ]]
    include = re.compile(rb'#\s*include\s*[<"](?:.*/)?%b[">]' % re.escape(path.name).encode())
    found = {file for file, content in source.read_many(candidates) if include.search(content)}
    return [candidate for candidate in candidates if candidate in found]
