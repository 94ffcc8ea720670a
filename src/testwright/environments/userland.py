"""The files that a guest starts with: the agent, busybox or the user's own root, and copies."""

import contextlib
import os
import posixpath
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Self

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from testwright.config import Settings
from testwright.environments import cpio
from testwright.environments.busybox import CURE, applets_of, busybox_program, find_busybox
from testwright.environments.cpio import Node
from testwright.environments.file_tree import READ_ERRORS, FileTree
from testwright.environments.libraries import add_libraries, read_linkage
from testwright.environments.machine import architecture_of
from testwright.environments.programs import built_once, compiled
from testwright.environments.toolchain import HOST, Toolchain
from testwright.errors import InfrastructureError, UsageError
from testwright.tool import Context

AGENT = "/testwright-agent"
WORK = "/work"

_AGENT_SOURCES = sorted((Path(__file__).parent / "agent").glob("*.[ch]"))
_NO_SHELL = Path(__file__).with_name("no_shell.c")
_NO_SHELL_COMMANDS = ["sh", "insmod", "sleep", "mount-scratch"]
_MOUNT_POINTS = ("/dev", "/proc", "/sys")
_CONSOLE_DEVICE = (5, 1)


@dataclass(frozen=True)
class Copy:
    """A file or folder of the host, and its absolute path in the guest."""

    source: Path
    target: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `SRC[:DEST]`. A DEST that is relative starts in /work."""
        source, colon, target = text.rpartition(":")
        if not colon or os.path.lexists(text):
            source, target = text, ""
        if not source:
            raise UsageError(f"the copy {text!r} names no file", "write it as SRC or SRC:DEST")
        path = Path(os.path.normpath(Path(source).absolute()))
        if not target or target.endswith("/"):
            target += path.name
        return cls(path, posixpath.normpath(posixpath.join(WORK, target)))


def validate(rootfs: Path | None, copies: Sequence[Copy], toolchain: Toolchain = HOST) -> None:
    """Raise the UsageError that `build_initramfs` would, without building anything."""
    tree = FileTree() if rootfs else _program_folders()
    _add_users_files(tree, rootfs, copies, toolchain)


def has_shell(settings: Settings, toolchain: Toolchain, rootfs: Path | None) -> bool:
    """Without one, a guest has only what no_shell.c offers."""
    return bool(rootfs or find_busybox(settings, toolchain.machine))


def require_shell(settings: Settings, toolchain: Toolchain, rootfs: Path | None, user: str) -> None:
    if not has_shell(settings, toolchain, rootfs):
        raise InfrastructureError(
            f"{user} needs a busybox for {toolchain.architecture}, and there is none", CURE
        )


def require_architecture(program: Path, toolchain: Toolchain) -> None:
    """Anything but a program of another architecture passes."""
    with _reading(program):
        linkage = read_linkage(program)
    if linkage and linkage.architecture != toolchain.architecture:
        raise UsageError(
            f"{str(program)!r} is for {linkage.architecture}, "
            f"and the guest is {toolchain.architecture}",
            f"build it with {toolchain.program('gcc')}",
        )


def build_initramfs(
    context: Context,
    destination: Path,
    *,
    rootfs: Path | None = None,
    copies: Sequence[Copy] = (),
    toolchain: Toolchain = HOST,
) -> None:
    tree = FileTree()
    with compiled(context, _AGENT_SOURCES, toolchain=toolchain) as program:
        agent = Node(stat.S_IFREG | 0o755, program.read_bytes())
    if rootfs is None:
        _add_commands(context, tree, toolchain)
    _add_users_files(tree, rootfs, copies, toolchain)
    tree.add(AGENT, agent)
    try:
        cpio.write(destination, tree.nodes)
    except ValueError as error:
        raise UsageError(str(error), "copy only ordinary files that nothing is writing") from error


def _program_folders() -> FileTree:
    """Scripts expect a program now here and now there, so these are all one folder."""
    tree = FileTree()
    tree.make_folder("/bin")
    for alias in ("/sbin", "/usr/bin", "/usr/sbin"):
        tree.add(alias, Node(stat.S_IFLNK | 0o777, b"/bin"))
    return tree


def _add_commands(context: Context, tree: FileTree, toolchain: Toolchain) -> None:
    making: contextlib.AbstractContextManager[Path]
    if found := find_busybox(context.settings, toolchain.machine):
        making = busybox_program(context, found, toolchain)
    else:
        making = compiled(context, [_NO_SHELL], toolchain=toolchain)
    with making as program:
        content = program.read_bytes()

    def pack(archive: Path) -> None:
        names = ["busybox", *applets_of(content)] if found else _NO_SHELL_COMMANDS
        if "sh" not in names:
            raise InfrastructureError(f"{found} is no busybox with a shell", "use another")
        base, node = _program_folders(), Node(stat.S_IFREG | 0o755, content)
        for name in names:
            # A kernel with sanitizers makes a hard link much faster than a symbolic one.
            base.add(f"/bin/{name}", node)
        base.add("/etc/passwd", Node(stat.S_IFREG | 0o644, b"root:x:0:0::/work:/bin/sh\n"))
        base.add("/etc/group", Node(stat.S_IFREG | 0o644, b"root:x:0:\n"))
        cpio.write(archive, base.nodes)

    with built_once(context, [content, Path(__file__).read_bytes()], pack) as archive:
        tree.add_cpio(archive)


def _add_users_files(
    tree: FileTree, rootfs: Path | None, copies: Sequence[Copy], toolchain: Toolchain
) -> None:
    if rootfs is not None:
        with _reading(rootfs):
            if rootfs.is_dir():
                tree.add_host_folder("/", rootfs)
            else:
                _require_regular(rootfs)
                tree.add_archive(rootfs)
        if not tree.nodes:
            raise UsageError(f"{str(rootfs)!r} is empty", "give a root file system with programs")
        _require_own_shell(tree, rootfs, toolchain)
    for folder in (*_MOUNT_POINTS, WORK):
        tree.make_folder(folder)
    tree.make_folder("/tmp", 0o1777)
    tree.add("/dev/console", Node(stat.S_IFCHR | 0o600, device=_CONSOLE_DEVICE))

    # Libraries come last, because a later copy may bring what an earlier one needs.
    copied = [(copy, _add_copy(tree, copy)) for copy in copies]
    names = {posixpath.basename(path) for path in tree.nodes}
    for copy, files in copied:
        for target, source in files:
            with _reading(source):
                linkage = read_linkage(source)
                if not linkage or linkage.architecture != toolchain.architecture:
                    # Any other may be meant as data, but the host's own is a slip.
                    if source == copy.source and read_linkage(source, HOST.machine):
                        require_architecture(source, toolchain)
                    continue
                found_nowhere = add_libraries(tree, target, source, toolchain.sysroots)
            missing = [name for name in found_nowhere if name not in names]
            # One odd program in a folder is no reason to refuse the rest.
            if missing and source == copy.source:
                raise UsageError(
                    f"{str(source)!r} needs {missing[0]!r}, which was not found",
                    "copy that to /usr/lib as well, or link the program statically",
                )


def _require_own_shell(tree: FileTree, rootfs: Path, toolchain: Toolchain) -> None:
    shell = tree.nodes.get(tree.resolve("/bin/sh"))
    content = shell.content if shell else b""
    with _reading(rootfs):
        content = content.read_bytes() if isinstance(content, Path) else content
    try:
        elf_machine = ELFFile(BytesIO(content))["e_machine"]
    except ELFError:
        return
    if elf_machine != toolchain.machine.elf_machine:
        raise UsageError(
            f"{str(rootfs)!r} is for {architecture_of(elf_machine) or elf_machine}, "
            f"and the guest is {toolchain.architecture}",
            "give a root file system of the guest's architecture",
        )


def _add_copy(tree: FileTree, copy: Copy) -> list[tuple[str, Path]]:
    target = copy.target
    with _reading(copy.source):
        if copy.source.is_dir():
            files = tree.add_host_folder(target, copy.source)
        else:
            _require_regular(copy.source)
            if tree.is_folder(target):
                target = posixpath.join(target, copy.source.name)
            tree.add_host_file(target, copy.source)
            files = [(target, copy.source)]
    for reserved in (*_MOUNT_POINTS, AGENT):
        if f"{tree.resolve(target)}/".startswith(f"{reserved}/"):
            raise UsageError(f"the guest needs {reserved} for itself", f"copy to {WORK} instead")
    return files


def _require_regular(path: Path) -> None:
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("it is neither a file nor a folder")


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        name = getattr(error, "filename", None) or path
        reason = getattr(error, "strerror", None) or error
        raise UsageError(
            f"cannot read {str(name)!r} for the guest: {reason}", "check the path and its content"
        ) from error
