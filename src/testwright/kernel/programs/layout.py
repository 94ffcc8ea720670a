"""Lays a program's arguments out in memory, at the addresses that they have in every run."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from testwright.kernel.programs.frames import checksum, seal
from testwright.kernel.programs.program import (
    PAGE,
    WORD,
    Call,
    Data,
    Group,
    Made,
    Measure,
    Node,
    Number,
    Program,
    Use,
    is_pointer,
)

ARENA = 0x2000_0000
ARENA_SIZE = 1024 * 1024
SLACK = 256
"""After each call's memory, to catch what the kernel writes beyond it."""
_SECTOR = 512
_MASK = 2**64 - 1


class Link(NamedTuple):
    """A value that is known only while the program runs. It is added to what is there."""

    kind: Literal["argument", "before", "after"]
    """Into an argument; into memory before the call; or out of memory after it."""
    name: str
    place: int
    """An argument's index, or an offset into the arena."""
    width: int = WORD
    big_endian: bool = False


class LaidCall(NamedTuple):
    arguments: list[int]
    start: int
    """Of its memory, in the arena."""
    memory: bytes
    links: list[Link]
    values: dict[tuple[int, ...], int]
    """What each measure came to, by its path."""


def lay_out(program: Program) -> list[LaidCall]:
    laid, start = [], 0
    for call in program.calls:
        laid.append(lay_out_call(call, start))
        start = end_of(laid[-1])
    return laid


def lay_out_call(call: Call, start: int = 0) -> LaidCall:
    writer = _Writer(start)
    blocks = writer.blocks_of(call.arguments, ())
    arguments = []
    for index, node in enumerate(call.arguments):
        if isinstance(node, Use):
            writer.links.append(Link("argument", node.name, index))
        arguments.append(writer.scalar(node, (index,), blocks) & _MASK)
    return LaidCall(arguments, start, bytes(writer.memory), writer.links, writer.values)


def end_of(call: LaidCall) -> int:
    return call.start + _rounded(len(call.memory), 16) + SLACK if call.memory else call.start


class _Piece(NamedTuple):
    content: bytearray
    alignment: int
    links: list[Link]


class _Writer:
    def __init__(self, start: int) -> None:
        self._start = start
        self.memory = bytearray()
        self.links: list[Link] = []
        self.values: dict[tuple[int, ...], int] = {}

    def blocks_of(self, nodes: Sequence[Node], path: tuple[int, ...]) -> dict[int, tuple[int, int]]:
        """Write what the pointers among `nodes` point to. The address and size of each."""
        blocks = {}
        for index, node in enumerate(nodes):
            if isinstance(node, Group) and is_pointer(node):
                piece = self._piece(node, (*path, index))
                # Direct I/O wants whole sectors at aligned addresses.
                whole = piece.content and not len(piece.content) % _SECTOR
                place = _rounded(self._start + len(self.memory), PAGE if whole else 16)
                self.memory += bytes(place - self._start - len(self.memory)) + piece.content
                self.links += [link._replace(place=link.place + place) for link in piece.links]
                blocks[index] = ARENA + place, len(piece.content)
        return blocks

    def scalar(self, node: Node, path: tuple[int, ...], blocks: dict[int, tuple[int, int]]) -> int:
        index = path[-1]
        if isinstance(node, Number):
            return node.value
        if isinstance(node, Use):
            return node.offset
        if isinstance(node, Measure):
            before = [size for i, (_, size) in blocks.items() if i < index][-1:]
            after = [size for i, (_, size) in blocks.items() if i > index][:1]
            self.values[path] = sum({"size": before, "next_size": after}.get(node.what, []))
            return self.values[path]
        return blocks[index][0] if index in blocks else 0

    def _piece(self, group: Group, path: tuple[int, ...]) -> _Piece:
        blocks = self.blocks_of(group.fields, path)
        netlink = group.kind in ("nlmsg", "attr")
        aligned = group.kind in ("pointer", "struct")
        content = bytearray({"nlmsg": 4, "attr": 2}.get(group.kind, 0))
        links: list[Link] = []
        own: list[tuple[int, Measure, int]] = []
        widest = 1
        for index, node in enumerate(group.fields):
            piece = self._field(node, (*path, index), blocks)
            if aligned or (netlink and isinstance(node, Group) and node.kind == "attr"):
                content += bytes(-len(content) % piece.alignment)
                widest = max(widest, piece.alignment)
            if isinstance(node, Measure) and node.what.startswith("own"):
                own.append((len(content), node, index))
            links += [link._replace(place=link.place + len(content)) for link in piece.links]
            content += piece.content
            if group.kind == "nlmsg" and index == 1:
                content += bytes(8)  # the sequence number and the port
        if netlink:
            width = 4 if group.kind == "nlmsg" else 2
            content[:width] = _packed(len(content), width)
            widest = 4
        content += bytes(-len(content) % max([widest, *(measure.unit for _, measure, _ in own)]))
        for place, measure, index in sorted(own, key=lambda each: each[1].what != "own_size"):
            size = len(content) // measure.unit * measure.times + measure.offset
            value = size if measure.what == "own_size" else checksum(content)
            content[place : place + measure.width] = _packed(
                value, measure.width, measure.big_endian
            )
            self.values[*path, index] = value
        if group.kind == "frame":
            seal(content)
        return _Piece(content, widest, links)

    def _field(
        self, node: Node, path: tuple[int, ...], blocks: dict[int, tuple[int, int]]
    ) -> _Piece:
        if isinstance(node, Data):
            return _Piece(bytearray(node.content), 1, [])
        if isinstance(node, Made):
            return _Piece(
                bytearray(node.width), node.width, [Link("after", node.name, 0, node.width)]
            )
        if isinstance(node, Group):
            if not is_pointer(node):
                return self._piece(node, path)
            return _Piece(_packed(blocks[path[-1]][0], WORD), WORD, [])
        content = _packed(self.scalar(node, path, blocks), node.width, node.big_endian)
        if isinstance(node, Use):
            return _Piece(
                content, node.width, [Link("before", node.name, 0, node.width, node.big_endian)]
            )
        return _Piece(content, node.width, [])


def _packed(value: int, width: int, big_endian: bool = False) -> bytearray:
    return bytearray(
        (value & (1 << 8 * width) - 1).to_bytes(width, "big" if big_endian else "little")
    )


def _rounded(size: int, unit: int) -> int:
    return size + -size % unit
