"""What a revision changes, and which options its kernel needs."""

import itertools
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import BaseModel

from testwright.environments.machine import HOST_ARCHITECTURE
from testwright.kernel.architecture import folder_of
from testwright.kernel.build.builder import Builder
from testwright.kernel.change import suites
from testwright.kernel.change.edits import Edit, Lines, edits_between, language_of
from testwright.kernel.change.outline import Outline
from testwright.kernel.change.targets import edits_of
from testwright.kernel.device_trees.sources import BINDINGS, Sources, blob_of
from testwright.kernel.maintainers import Maintainers
from testwright.kernel.options import build_condition, kconfig_lines, makefile_lines
from testwright.kernel.options.includers import includers
from testwright.kernel.options.source import Source
from testwright.kernel.scenes.catalogue import choose, options_of
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.stored import store_scenes
from testwright.kernel.sides import SIDES, Side
from testwright.kernel.source import Revision, Snapshot, SourceTree, graft

_NEVER_IN_THE_KERNEL = re.compile(r"tools/(?!objtool/)|arch/\w+/boot/dts/|.*\.dtsi?$")
_PUBLIC_FOLDER = re.compile(r"(arch/\w+/)?include(/uapi)?(/linux|/asm(-generic)?)?(/|$)")
_CORE_FOLDERS = ("lib", "kernel", "mm")
_MOST_INCLUDERS_READ = 600
_MOST_INCLUDERS_TRIED = 12
_LINK = "120000"


class Change(BaseModel):
    revision: Revision
    architecture: str = HOST_ARCHITECTURE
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
    scenes: str = ""
    """The key of those to set."""
    targets: dict[str, list[int]] = {}
    """If nothing changed, and functions are only to be stressed: the edits that stand for each."""

    booted_dts: str | None = None
    """The guests' device tree, if the change touches it. They then boot, even with no edits."""

    def snapshot(self, side: Side) -> Snapshot:
        return self.revision.base if side == "base" else self.revision.head

    def path_on(self, side: Side, path: str) -> str:
        return self.renames.get(path, path) if side == "base" else path


def analyse(
    builder: Builder,
    revision: Revision,
    scenes: Sequence[Scene] = (),
    targets: Sequence[str] = (),
    dtb: str | None = None,
) -> Change:
    """`scenes` are those to choose from, and `dtb` is as in `Platform`."""
    sources = {"base": builder.source(revision.base), "head": builder.source(revision.head)}
    files, renames, edits = [], {}, []
    for changed in sources["base"].changed_files(sources["head"]):
        path = changed.new_path or changed.old_path or ""
        paths: dict[Side, str] = {"base": changed.old_path or path, "head": path}
        files.append(path)
        if paths["base"] != path:
            renames[path] = paths["base"]
        contents = {s: sources[s].read(paths[s]) if paths[s] in sources[s] else b"" for s in SIDES}
        # Changed lines are stored as JSON, which has no room for bytes that are not UTF-8.
        texts = {side: contents[side].decode(errors="backslashreplace") for side in SIDES}
        found = edits_between(paths, texts)
        # A file matters by being there, even with no code: a Kbuild hides the Makefile beside it.
        modes = {sources[side].listing.get(paths[side], "").partition(" ")[0] for side in SIDES}
        if not found and (changed.old_path != changed.new_path or _LINK in modes):
            found = _whole_file(paths)
        edits += found

    by_target = {}
    for target, found in edits_of(sources["head"], targets).items():
        by_target[target] = list(range(len(edits), len(edits) + len(found)))
        edits += found
        files += {found[0].file} - {*files}

    arch = builder.options.source_arch
    head = sources["head"]
    foreign = {file for file in files if _is_foreign(file, arch)}
    foreign |= _only_for_device_trees([e.file for e in edits], head)
    native = [edit for edit in edits if edit.file not in foreign]
    maintainers = Maintainers(head.text("MAINTAINERS") if "MAINTAINERS" in head else "")
    change = Change(
        revision=revision,
        architecture=builder.options.architecture,
        files=files,
        renames=renames,
        subsystems={file: maintainers.subsystem(file) for file in files},
        edits=native,
        foreign_edits=[edit for edit in edits if edit.file in foreign],
        test_files=suites.select(head, _public_names(native, head))
        if native and not targets
        else {},
        wishes={},
        file_conditions={},
        targets=by_target,
    )
    if blob := dtb and blob_of(dtb):
        inputs = {path for each in sources.values() for path in Sources(each).inputs_of([blob])}
        change.booted_dts = dtb if any(edit.file in inputs for edit in edits) else None
    chosen = choose(scenes, {edit.file for edit in native if edit.is_c})
    if chosen:
        change.scenes = store_scenes(builder.context.artifacts, chosen)
    for side in SIDES:
        wishes = _wishes(change, side, sources[side], arch)
        change.wishes[side] = list(dict.fromkeys([*wishes, *options_of(chosen)]))
    return change


def _is_foreign(path: str, arch: str) -> bool:
    return folder_of(path) not in (None, arch) or bool(_NEVER_IN_THE_KERNEL.match(path))


def _only_for_device_trees(files: Sequence[str], head: SourceTree) -> set[str]:
    """The headers of bindings that nothing else includes."""
    names = {file.removeprefix("include/") for file in files if file.startswith(BINDINGS)}
    used = head.mentioned(names, ["*.[chS]", ":!arch/*/boot/dts/*"]) if names else set()
    return {f"include/{name}" for name in names - used}


def _whole_file(paths: dict[Side, str]) -> list[Edit]:
    if all(language_of(path) == "documentation" for path in paths.values()):
        return []
    base, head = (Lines(file=paths[side]) for side in SIDES)
    return [Edit(language=language_of(paths["head"]), base=base, head=head)]


def _public_names(edits: list[Edit], source: SourceTree) -> dict[str, set[str]]:
    """By file, the names by which other files reach what changed."""
    names: dict[str, set[str]] = {}
    for edit in edits:
        if edit.is_c and edit.file in source:
            names.setdefault(edit.file, set()).update(edit.names)
    return {file: _leading_to(known, file, source.text(file)) for file, known in names.items()}


def _leading_to(changed: set[str], file: str, text: str) -> set[str]:
    outline = Outline(text)
    users: dict[str, list[str]] = {}
    for definition in outline.definitions:
        if definition.kind in ("function", "macro"):
            for name in definition.mentions:
                users.setdefault(name, []).append(definition.name)
    found, pending = set(changed), list(changed)
    while pending:
        new = set(users.get(pending.pop(), ())) - found
        found |= new
        pending += new
    if file.endswith(".h"):
        return found
    return found & {each.name for each in outline.functions if not each.static}


def _wishes(change: Change, side: Side, source: SourceTree, arch: str) -> list[str]:
    by_file: dict[str, str] = {}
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
                if condition := makefile_lines(source, lines.file, [line], arch).condition:
                    edit.conditions = list(dict.fromkeys([*edit.conditions, condition]))
        elif edit.language != "other" and lines.file not in by_file:
            by_file[lines.file] = file_condition(source, lines.file, arch)
    change.file_conditions.update(by_file)
    for_lines = [condition for edit in change.edits for condition in edit.conditions]
    for_tests = [
        build_condition(source, path, arch) or "y" for path in change.test_files if path in source
    ]
    wishes = dict.fromkeys([*by_file.values(), *for_lines, *for_tests])
    return [wish for wish in wishes if wish != "y"]


def file_condition(source: Source, path: str, arch: str) -> str:
    """When a file is compiled. For a header it is a guess, from the files that it belongs to."""
    if graft.is_grafted(path):
        return graft.OPTION
    if not path.endswith(".h"):
        return build_condition(source, path, arch) or "y"
    found = includers(source, path, _likely_includers(source, path, arch))
    tried = [file for file, _ in itertools.islice(found, _MOST_INCLUDERS_TRIED)]
    header = PurePosixPath(path)
    built = {file: need for file in tried if (need := build_condition(source, file, arch))}
    own = [need for file, need in built.items() if PurePosixPath(file).stem == header.stem]
    if built:
        return own[0] if own else min(built.values(), key=len)
    if _PUBLIC_FOLDER.match(path):
        return "y"
    return build_condition(source, f"{header.parent}/", arch) or "y"


def _likely_includers(source: Source, header: str, arch: str) -> list[str]:
    """The C files that a header may belong to, the likeliest first."""
    path = PurePosixPath(header.replace("-", "_"))
    public = _PUBLIC_FOLDER.match(header)
    folder = header[public.end() if public else 0 :].rpartition("/")[0].replace("-", "_")
    folder = folder.partition("/include")[0]
    ranked, strangers = [], []
    for candidate in source.listing:
        if not candidate.endswith(".c") or _is_foreign(candidate, arch):
            continue
        place, _, name = candidate[:-2].replace("-", "_").rpartition("/")
        beside = bool(folder) and f"/{folder}/" in f"/{place}/"
        in_its_folder = f"/{place}".endswith(f"/{path.stem}")
        in_the_core = place in _CORE_FOLDERS or place.startswith(("lib/", "arch/"))
        at_home = beside or in_the_core or f"/{path.stem}/" in f"/{place}/"
        rank = (name != path.stem, not beside, candidate.count("/"), candidate)
        if not public:
            ranked += [rank] * beside
        elif in_its_folder or (name == path.stem and at_home):
            ranked.append(rank)
        elif name == path.stem:
            strangers.append(rank)
    # Where several drivers have a cache.c, linux/cache.h belongs to none of them.
    ranked += strangers if len(strangers) == 1 else []
    return [candidate for *_, candidate in sorted(ranked)[:_MOST_INCLUDERS_READ]]
