"""A program: a few system calls, each with a tree of arguments."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from testwright.kernel.scenes.scene import DEFAULT_FOLDER

MOST_CALLS = 32
WORD = 8
PAGE = 4096
Path = tuple[int, ...]
"""The place of a node in a call: an argument's index, and then that of a field at each level."""


@dataclass(frozen=True, slots=True)
class Number:
    value: int
    width: int = WORD
    big_endian: bool = False
    label: str = field(default="", compare=False)
    """How it was written, if with names."""


@dataclass(frozen=True, slots=True)
class Use:
    """What an earlier call gave."""

    name: str
    width: int = WORD
    big_endian: bool = False
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Made:
    """Memory in which the call leaves something for later calls."""

    name: str
    width: int = 4


@dataclass(frozen=True, slots=True)
class Measure:
    what: Literal["size", "next_size", "own_size", "own_checksum"]
    width: int = WORD
    big_endian: bool = False
    unit: int = 1
    """It stands for `own_size // unit * times + offset`, and its group is padded to whole units."""
    times: int = 1
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Data:
    content: bytes


@dataclass(frozen=True, slots=True)
class Group:
    kind: Literal["pointer", "struct", "packed", "nlmsg", "attr", "frame"]
    fields: tuple["Node", ...]


Node = Number | Use | Made | Measure | Data | Group


@dataclass(frozen=True)
class Call:
    """Mutants share most of their calls, so what takes a walk to know is kept."""

    name: str
    arguments: tuple[Node, ...]
    result: str = ""

    def nodes(self) -> Iterator[tuple[Path, Node]]:
        return _walk((), self.arguments)

    def in_frames(self) -> Iterator[tuple[Path, Node]]:
        frame: Path | None = None
        for path, node in self.nodes():
            if frame and path[: len(frame)] == frame:
                yield path, node
            elif isinstance(node, Group) and node.kind == "frame":
                frame = path

    @functools.cached_property
    def sends_a_frame(self) -> bool:
        return any(self.in_frames())

    @functools.cached_property
    def uses(self) -> tuple[str, ...]:
        return tuple(node.name for _, node in self.nodes() if isinstance(node, Use))

    @functools.cached_property
    def makes(self) -> tuple[str, ...]:
        in_memory = tuple(node.name for _, node in self.nodes() if isinstance(node, Made))
        return (self.result, *in_memory) if self.result else in_memory

    @functools.cached_property
    def most_memory(self) -> int:
        """In bytes, with all that alignment could add."""
        return sum(
            len(node.content) if isinstance(node, Data) else 16 + PAGE * is_pointer(node)
            for _, node in self.nodes()
        )

    def at(self, path: Path) -> Node:
        node = self.arguments[path[0]]
        for index in path[1:]:
            assert isinstance(node, Group)
            node = node.fields[index]
        return node

    def with_nodes(self, path: Path, *nodes: Node) -> "Call":
        """With any number of nodes in the place of one."""
        return Call(self.name, _replaced(self.arguments, path, nodes), self.result)


@dataclass(frozen=True, slots=True)
class Program:
    calls: tuple[Call, ...]
    folder: str = DEFAULT_FOLDER
    name: str = field(default="", compare=False)

    def with_calls(self, index: int, *calls: Call) -> "Program":
        """With any number of calls in the place of one."""
        return replace(self, calls=(*self.calls[:index], *calls, *self.calls[index + 1 :]))

    @property
    def changes_settings(self) -> bool:
        """Whether it may write to the kernel's own files, which lasts until a restore."""
        return any("write" in call.name for call in self.calls) and any(
            isinstance(node, Data) and node.content.startswith((b"/proc/sys/", b"/sys/"))
            for call in self.calls
            if call.name.startswith("open")
            for _, node in call.nodes()
        )

    def maker_of(self, name: str, before: int) -> int | None:
        found = (i for i in reversed(range(before)) if name in self.calls[i].makes)
        return next(found, None)

    def needed_for(self, index: int) -> list[int]:
        """A call, and before it all that make what it uses."""
        needed = {index}
        for place in range(index, -1, -1):
            if place in needed:
                makers = (self.maker_of(name, place) for name in self.calls[place].uses)
                needed.update(maker for maker in makers if maker is not None)
        return sorted(needed)


def pointer(*fields: Node) -> Group:
    return Group("pointer", fields)


def is_pointer(node: Node) -> bool:
    return isinstance(node, Group) and node.kind == "pointer"


def pattern(size: int) -> bytes:
    """Letters, so that it will do as a name too; of a period that no block size divides."""
    return (b"abcdefghijklmnopqrstuvw" * (size // 23 + 1))[:size]


def _walk(above: Path, nodes: tuple[Node, ...]) -> Iterator[tuple[Path, Node]]:
    for index, node in enumerate(nodes):
        yield (*above, index), node
        if isinstance(node, Group):
            yield from _walk((*above, index), node.fields)


def _replaced(nodes: tuple[Node, ...], path: Path, new: tuple[Node, ...]) -> tuple[Node, ...]:
    index = path[0]
    if len(path) > 1:
        group = nodes[index]
        assert isinstance(group, Group)
        new = (Group(group.kind, _replaced(group.fields, path[1:], new)),)
    return (*nodes[:index], *new, *nodes[index + 1 :])
