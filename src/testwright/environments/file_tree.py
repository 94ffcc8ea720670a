"""A guest's files, gathered from folders and archives without unpacking anything on the host."""

import bz2
import gzip
import lzma
import os
import posixpath
import stat
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from testwright.environments import cpio
from testwright.environments.cpio import Node
from testwright.errors import UsageError

SIZE_LIMIT = 256 * 2**20
PAGE = 4096
READ_ERRORS = (OSError, EOFError, ValueError, tarfile.TarError, lzma.LZMAError, zlib.error)

_MOST_LINKS = 40
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_TAR_TYPES = {
    tarfile.DIRTYPE: stat.S_IFDIR,
    tarfile.SYMTYPE: stat.S_IFLNK,
    tarfile.CHRTYPE: stat.S_IFCHR,
    tarfile.BLKTYPE: stat.S_IFBLK,
    tarfile.FIFOTYPE: stat.S_IFIFO,
}


class FileTree:
    """Nodes by absolute path, each after its folder. No path in it leads through a link."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self._size = 0

    def resolve(self, path: str) -> str:
        """Follow symbolic links as the guest would."""
        resolved, pending, links = "/", path.split("/"), 0
        while pending:
            step = posixpath.normpath(posixpath.join(resolved, pending.pop(0)))
            node = self.nodes.get(step)
            if node and stat.S_ISLNK(node.mode) and isinstance(node.content, bytes):
                if (links := links + 1) > _MOST_LINKS:
                    raise UsageError(f"{path!r} is a loop of links in the guest", "remove one")
                target = os.fsdecode(node.content)
                pending[:0] = target.split("/")
                step = "/" if target.startswith("/") else resolved
            resolved = step
        return resolved

    def is_folder(self, path: str) -> bool:
        resolved = self.resolve(path)
        node = self.nodes.get(resolved)
        return resolved == "/" or (node is not None and stat.S_ISDIR(node.mode))

    def __contains__(self, path: str) -> bool:
        return self.resolve(path) in self.nodes

    def make_folder(self, path: str, permissions: int = 0o755) -> str:
        """Make it and its parents unless they exist, and return where it really is."""
        resolved = self.resolve(path)
        if not self.is_folder(resolved):
            if resolved in self.nodes:
                raise UsageError(
                    f"{path!r} must be a folder in the guest, but is a file", "move that file"
                )
            self.make_folder(posixpath.dirname(resolved))
            self._count(PAGE)
            self.nodes[resolved] = Node(stat.S_IFDIR | permissions)
        return resolved

    def add(self, path: str, node: Node) -> None:
        """Folders merge, and a file takes the place of an earlier one."""
        if stat.S_ISDIR(node.mode):
            self.make_folder(path, stat.S_IMODE(node.mode))
            return
        folder, name = posixpath.split(path)
        place = posixpath.normpath(posixpath.join(self.make_folder(folder), name))
        if place == "/" or (place in self.nodes and stat.S_ISDIR(self.nodes[place].mode)):
            raise UsageError(
                f"{path!r} is a folder in the guest, so a file cannot go there", "rename the file"
            )
        self._count(PAGE)
        self.nodes[place] = node

    def add_host_file(self, path: str, source: Path) -> None:
        with source.open("rb") as readable:
            facts = os.fstat(readable.fileno())
        self._count(facts.st_size)
        self.add(path, Node(facts.st_mode, source))

    def add_host_folder(self, path: str, source: Path) -> list[tuple[str, Path]]:
        """Copy a folder, with links kept as links. Returns its regular files, here and there."""
        files: list[tuple[str, Path]] = []
        by_inode: dict[tuple[int, int], str] = {}
        pending = [(path, source)]
        while pending:
            target, origin = pending.pop()
            facts = origin.stat() if origin == source else origin.lstat()
            if stat.S_ISREG(facts.st_mode):
                first = by_inode.setdefault((facts.st_dev, facts.st_ino), target)
                if first == target:
                    self.add_host_file(target, origin)
                else:
                    self.add(target, self.nodes[self.resolve(first)])
                files.append((target, origin))
            elif stat.S_ISLNK(facts.st_mode):
                self.add(target, Node(facts.st_mode, os.readlink(os.fsencode(origin))))  # noqa: PTH115
            else:
                device = (os.major(facts.st_rdev), os.minor(facts.st_rdev))
                self.add(target, Node(facts.st_mode, device=device))
            if stat.S_ISDIR(facts.st_mode):
                children = sorted(origin.iterdir(), reverse=True)
                pending += [(posixpath.join(target, child.name), child) for child in children]
        return files

    def add_archive(self, source: Path) -> None:
        with _OPENERS.get(source.suffix, open)(source, "rb") as archive:
            is_cpio = archive.read(6) in cpio.MAGICS
        if is_cpio:
            self.add_cpio(source)
        elif tarfile.is_tarfile(source):
            self._add_tar(source)
        else:
            raise ValueError("it is neither a tar archive nor a cpio archive in newc format")

    def add_cpio(self, source: Path) -> None:
        linked: dict[tuple[int, int, int], Node] = {}
        with _OPENERS.get(source.suffix, open)(source, "rb") as archive:
            for name, header in cpio.members(archive):
                self._count(header.size)
                node = Node(header.mode, device=(header.device_major, header.device_minor))
                if header.links > 1 and stat.S_ISREG(header.mode):
                    identity = (header.disk_major, header.disk_minor, header.inode)
                    node = linked.setdefault(identity, node)
                node.content = archive.read(header.size) or node.content
                self.add(f"/{name}", node)

    def _add_tar(self, source: Path) -> None:
        seen: dict[str, Node] = {}
        with tarfile.open(source) as archive:
            for member in archive:
                self._count(member.size)
                mode = _TAR_TYPES.get(member.type, stat.S_IFREG) | stat.S_IMODE(member.mode)
                node = Node(mode, os.fsencode(member.linkname), (member.devmajor, member.devminor))
                if member.islnk():
                    if member.linkname not in seen:
                        raise ValueError(f"{member.name!r} is a hard link to nothing")
                    node = seen[member.linkname]
                elif member.isreg() and (content := archive.extractfile(member)):
                    node.content = content.read()
                seen[member.name] = node
                self.add(f"/{member.name}", node)

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > SIZE_LIMIT:
            raise UsageError(
                f"the guest's files take more than {SIZE_LIMIT // 2**20} MiB",
                "give it a smaller root file system or fewer copies",
            )
