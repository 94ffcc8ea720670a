"""Finds what a dynamically linked program needs by reading it. Nothing is run."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from testwright.environments.file_tree import FileTree
from testwright.environments.machine import load_machine

# The host's loader knows this folder from its cache, which a guest does not have.
_LOCAL_FOLDER = "/usr/local/lib"
_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")


@dataclass
class Linkage:
    needed: list[str] = field(default_factory=list)
    search_path: list[str] = field(default_factory=list)


def read_linkage(path: Path) -> Linkage | None:
    """None for anything but an ELF file of the guest's architecture."""
    linkage = Linkage()
    with path.open("rb") as stream:
        try:
            program = ELFFile(stream)
            if program["e_machine"] != load_machine().elf_machine:
                return None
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


def add_libraries(tree: FileTree, target: str, source: Path) -> list[str]:
    """Add the loader and libraries that the guest lacks, and return those not found."""
    system_folders = load_machine().library_folders
    system = [(folder, folder) for folder in system_folders] + [(system_folders[0], _LOCAL_FOLDER)]
    missing: list[str] = []
    pending: list[tuple[str, Path, list[tuple[str, str]]]] = [(target, source, [])]
    while pending:
        target, source, inherited = pending.pop()
        linkage = read_linkage(source) or Linkage()
        own = [
            (_expand(folder, posixpath.dirname(target)), _expand(folder, source.resolve().parent))
            for folder in linkage.search_path
        ] + inherited
        for name in linkage.needed:
            # Each place is a path in the guest, and the same file's path on the host.
            places = [
                (posixpath.join(guest, name), Path(host, name)) for guest, host in own + system
            ]
            if any(place in tree for place, _ in places):
                continue
            for place, library in places:
                # A program can name any file as its library; only real ones may leave the host.
                if library.is_file() and read_linkage(library):
                    tree.add_host_file(tree.resolve(place), library)
                    pending.append((place, library, own))
                    break
            else:
                missing.append(name)
    return missing


def _expand(folder: str, origin: str | Path) -> str:
    return _ORIGIN.sub(lambda _: str(origin), folder)
