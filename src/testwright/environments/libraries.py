"""Finds what a dynamically linked program needs by reading it. Nothing is run."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from testwright.environments.file_tree import FileTree
from testwright.environments.machine import Machine, architecture_of, load_machine

# The host's loader knows this folder from its cache, which a guest does not have.
_LOCAL_FOLDER = "/usr/local/lib"
_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")


@dataclass
class Linkage:
    architecture: str
    needed: list[str] = field(default_factory=list)
    search_path: list[str] = field(default_factory=list)


def read_linkage(path: Path, machine: Machine | None = None) -> Linkage | None:
    """None for anything but an ELF file of that architecture, or else of any that guests have."""
    with path.open("rb") as stream:
        try:
            program = ELFFile(stream)
            architecture = architecture_of(program["e_machine"])
            if not architecture or (machine and machine.architecture != architecture):
                return None
            linkage = Linkage(architecture)
            for segment in program.iter_segments():
                if isinstance(segment, InterpSegment):
                    linkage.needed.append(segment.get_interp_name())
                elif isinstance(segment, DynamicSegment):
                    for tag in map(vars, segment.iter_tags()):
                        if "needed" in tag:
                            linkage.needed.append(tag["needed"])
                        elif folders := tag.get("runpath") or tag.get("rpath"):
                            linkage.search_path += folders.split(":")
        except (ELFError, ValueError, OverflowError):
            return None
    return linkage


def add_libraries(
    tree: FileTree, target: str, source: Path, sysroots: Sequence[Path] = ()
) -> list[str]:
    """Add the loader and libraries that the guest lacks, and return those not found."""
    if not (program := read_linkage(source)):
        return []
    machine = load_machine(program.architecture)
    roots, folders = [*sysroots, *map(Path, machine.library_roots)], machine.library_folders
    system = [(folder, str(root / folder[1:])) for root in roots for folder in folders]
    system.append((folders[0], _LOCAL_FOLDER))
    missing: list[str] = []
    pending: list[tuple[str, Path, list[tuple[str, str]]]] = [(target, source, [])]
    while pending:
        target, source, inherited = pending.pop()
        linkage = read_linkage(source) or Linkage(machine.architecture)
        own = [
            (_expand(folder, posixpath.dirname(target)), _expand(folder, source.resolve().parent))
            for folder in linkage.search_path
        ] + inherited
        for name in linkage.needed:
            # Each place is a path in the guest, and the same file's path on the host.
            places = [
                (posixpath.join(guest, name), Path(host, name)) for guest, host in own + system
            ]
            if name.startswith("/"):
                inside = posixpath.normpath(name).lstrip("/")
                places = [(name, root / inside) for root in roots]
            if any(place in tree for place, _ in places):
                continue
            for place, library in places:
                # A program can name any file as its library; only real ones may leave the host.
                if library.is_file() and read_linkage(library, machine):
                    tree.add_host_file(tree.resolve(place), library)
                    pending.append((place, library, own))
                    break
            else:
                missing.append(name)
    return missing


def _expand(folder: str, origin: str | Path) -> str:
    return _ORIGIN.sub(lambda _: str(origin), folder)
