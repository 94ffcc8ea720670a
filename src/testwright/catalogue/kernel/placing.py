"""What a kernel is built for and booted with, where the flags leave that open."""

import os
from pathlib import Path

from testwright.environments.machine import HOST_ARCHITECTURE, load_machine
from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.kernel import architecture, needs
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.change.edits import language_of
from testwright.kernel.device_trees.sources import is_of_boards
from testwright.kernel.source import Revision, Snapshot, open_source
from testwright.records.platform import Platform
from testwright.tool import Context

_BLOB_MAGIC = bytes.fromhex("d00dfeed")
_LARGEST_BLOB = 2 * 2**20  # arm64 takes no more


def pick_architecture(
    revision: Revision, options: BuildOptions, context: Context
) -> tuple[str, list[str]]:
    """That of the changed files under `arch/`, with notes for the user."""
    if any(each.startswith(("CC=", "CROSS_COMPILE=")) for each in options.make_arguments):
        return HOST_ARCHITECTURE, []
    with (
        open_source(revision.base, context.cache) as base,
        open_source(revision.head, context.cache) as head,
    ):
        paths = (each.new_path or each.old_path or "" for each in base.changed_files(head))
        files = [path for path in paths if language_of(path) != "documentation"]
        # The code of one architecture needs a kernel, but the device trees of any do not.
        code = [path for path in files if not is_of_boards(path)]
        names = architecture.of_files(code) or architecture.of_files(files)
        if options.defconfig and options.defconfig.endswith("_defconfig"):
            names = [name for name in names if _defconfig(name, options.defconfig) in head]
    for name in names:
        missing = [need for need in needs.for_architecture(name) if not need.present()]
        if not missing:
            picked = f"The change is under arch/{load_machine(name).kernel.source_arch}"
            worth_saying = name != HOST_ARCHITECTURE and bool(code)
            return name, [f"{picked}, so it is tested on {name}."] * worth_saying
        if name == names[-1] and architecture.of_files(code):
            cure = needs.install_command(missing)
            return HOST_ARCHITECTURE, [f"To test the change on {name}, run `{cure}`."]
    return HOST_ARCHITECTURE, []


def _defconfig(name: str, target: str) -> str:
    return f"arch/{load_machine(name).kernel.source_arch}/configs/{target}"


def device_tree_of(given: Path, tree: Path, context: Context) -> str:
    """`--dtb`, as `Platform.dtb`. A source is compiled for each side, and a patch may add it."""
    if given.suffix == ".dts":
        place = given if given.exists() and not (tree / given).exists() else tree / given
        inside = os.path.relpath(place.resolve(), tree.resolve())
        if inside.startswith("../"):
            raise UsageError(
                f"--dtb {shown(given)} is outside the tree", "compile it, and give the .dtb"
            )
        return inside
    try:
        with given.open("rb") as stream:
            blob = stream.read(_LARGEST_BLOB + 1)
    except OSError as error:
        cause = f"--dtb cannot read {shown(given)}: {error.strerror}"
        raise UsageError(cause, "check the path") from None
    cure = "give a .dtb, or a .dts of the tree"
    if not blob.startswith(_BLOB_MAGIC) or int.from_bytes(blob[4:8]) > given.stat().st_size:
        raise UsageError(f"--dtb {shown(given)} is no whole device tree blob", cure)
    if len(blob) > _LARGEST_BLOB:
        raise UsageError(f"--dtb {shown(given)} is larger than 2 MiB", cure)
    return context.artifacts.put(blob)


def require_dts(platform: Platform, tree: Path, head: Snapshot | None, context: Context) -> None:
    if not (platform.dtb and platform.dtb.endswith(".dts")):
        return
    if head:
        with open_source(head, context.cache) as source:
            present = platform.dtb in source
    else:
        present = (tree / platform.dtb).is_file()
    if not present:
        raise UsageError(f"the tree has no {shown(platform.dtb)}", "give --dtb from the tree's top")
