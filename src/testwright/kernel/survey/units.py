"""What a finished build compiled, read from Kbuild's own records."""

import posixpath
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from testwright.environments.sandbox import Sandbox

_ARCHIVES = ("vmlinux.a", "lib/lib.a", "arch/*/lib/lib.a")


@dataclass(frozen=True)
class Unit:
    """One object file that went into the kernel or a module."""

    source: str
    """Relative to the tree; for generated source, to the build folder."""
    object: str
    command: str
    changed_inputs: frozenset[str]

    @property
    def compiler(self) -> list[str]:
        """The command, less its input, its output and what Kbuild runs after it."""
        words = shlex.split(self.command.partition(" -c -o ")[0])
        return [word for word in words if not word.startswith("-Wp,-M")]


def built_units(build: Path, changed_files: Collection[str], sandbox_kind: str) -> dict[str, Unit]:
    """By source. Leftovers of other configurations lie in the folder too, and are not listed."""
    return units_of(build, _linked_objects(build, sandbox_kind), changed_files)


def units_of(
    build: Path, objects: Collection[str], changed_files: Collection[str]
) -> dict[str, Unit]:
    names = {posixpath.basename(path) for path in changed_files}
    units = {}
    for path in objects:
        record = build / path
        record = record.with_name(f".{record.name}.cmd")
        text = record.read_text(errors="replace") if record.exists() else ""
        source = re.search(r"^source_\S+ := (\S+)", text, re.MULTILINE)
        if not source:
            continue
        command = text.partition("\n")[0].partition(" := ")[2]
        inputs = {_in_tree(source[1])}
        for name in names:
            inputs.update(map(_in_tree, _paths_named(name, text)))
        units[_in_tree(source[1])] = Unit(
            source=_in_tree(source[1]),
            object=path,
            command=command.replace("$(pound)", "#").replace("$$", "$"),
            changed_inputs=frozenset(inputs.intersection(changed_files)),
        )
    return units


def _paths_named(name: str, record: str) -> list[str]:
    """Found without a pattern search, since the records of one build fill tens of megabytes."""
    paths, end = [], record.find("\ndeps_")
    while (end := record.find(f"/{name} ", end + 1)) > 0:
        paths.append(record[record.rfind(" ", 0, end) + 1 : end + 1] + name)
    return paths


def _in_tree(path: str) -> str:
    return posixpath.normpath(path).removeprefix("../").removeprefix("/linux/")


def _linked_objects(build: Path, sandbox_kind: str) -> list[str]:
    sandbox = Sandbox(sandbox_kind, readable=[build])
    objects = []
    for pattern in _ARCHIVES:
        for archive in build.glob(pattern):
            members = sandbox.run(["ar", "t", archive.relative_to(build)], cwd=build, timeout=120)
            objects += members.stdout.decode().split()
    order = build / "modules.order"
    if order.exists() and "=m\n" in (build / ".config").read_text():
        for module in order.read_text().split():
            objects += (build / module).with_suffix(".mod").read_text().split()
    return [path for path in dict.fromkeys(map(posixpath.normpath, objects)) if ".." not in path]
