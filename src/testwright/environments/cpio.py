"""The `newc` archive format, which is the only one that the kernel unpacks."""

import os
import stat
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

MAGICS = (b"070701", b"070702")
_HEADER_SIZE = 110
_LONGEST_NAME = 4096
_TRAILER = "TRAILER!!!"


@dataclass(eq=False)
class Node:
    """A file, folder, link or device. Names that share a node are hard links."""

    mode: int
    content: bytes | Path = b""
    device: tuple[int, int] = (0, 0)

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)


class Header(NamedTuple):
    inode: int
    mode: int
    user: int = 0
    group: int = 0
    links: int = 1
    modified: int = 0
    size: int = 0
    disk_major: int = 0
    disk_minor: int = 0
    device_major: int = 0
    device_minor: int = 0
    name_size: int = 0
    checksum: int = 0


def members(archive: IO[bytes]) -> Iterator[tuple[str, Header]]:
    """Yield each member with `archive` at its content. Raises ValueError if it is damaged."""
    name = ""
    while block := archive.read(4):
        if not any(block):  # padding, after which another archive may follow
            continue
        block += archive.read(_HEADER_SIZE - 4)
        if not block.startswith(MAGICS) or len(block) < _HEADER_SIZE:
            raise ValueError("it is neither a tar archive nor a cpio archive in newc format")
        header = Header(*(int(block[at : at + 8], 16) for at in range(6, _HEADER_SIZE, 8)))
        if min(header) < 0 or header.name_size > _LONGEST_NAME:
            raise ValueError("a header is damaged")
        name = os.fsdecode(archive.read(header.name_size).partition(b"\0")[0])
        archive.read(-archive.tell() % 4)
        end = archive.tell() + header.size + -header.size % 4
        if name != _TRAILER:
            yield name, header
        archive.seek(end)
    if name != _TRAILER:
        raise ValueError("it is cut short")


def write(destination: Path, nodes: Mapping[str, Node]) -> None:
    """Write absolute paths in the given order, owned by root and with no dates."""
    links = Counter(nodes.values())
    inodes: dict[Node, int] = {}
    with destination.open("wb") as archive:
        for path, node in nodes.items():
            is_link = node in inodes and stat.S_ISREG(node.mode)
            header = Header(
                inode=inodes.setdefault(node, len(inodes) + 1),
                mode=node.mode,
                links=links[node],
                size=0 if is_link else node.size,
                device_major=node.device[0],
                device_minor=node.device[1],
            )
            # With the dot, a file that is named like the trailer does not end the archive.
            _write_member(archive, f".{path}", header, b"" if is_link else node.content)
        _write_member(archive, _TRAILER, Header(inode=0, mode=0), b"")


def _write_member(archive: IO[bytes], name: str, header: Header, content: bytes | Path) -> None:
    encoded = os.fsencode(name) + b"\0"
    fields = header._replace(name_size=len(encoded))
    archive.write(MAGICS[0] + b"".join(b"%08x" % field for field in fields) + encoded)
    archive.write(bytes(-archive.tell() % 4))
    if isinstance(content, Path):
        content = content.read_bytes()
    if len(content) != header.size:
        raise ValueError(f"{name[1:]} does not have the size that it had a moment ago")
    archive.write(content)
    archive.write(bytes(-archive.tell() % 4))
