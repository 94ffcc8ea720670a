"""Makes ioctl calls with an argument of the shape that each command takes."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testwright.kernel.fuzz.commands import Command
from testwright.kernel.generate.ctype import CType
from testwright.kernel.programs import variants
from testwright.kernel.programs.language import number
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.program import (
    WORD,
    Call,
    Data,
    Group,
    Node,
    Number,
    Program,
    Use,
    pointer,
)
from testwright.kernel.programs.traits import gives_a_descriptor

_ADDRESS = re.compile(r"(^|_)(ptr|addr|address|buf|buffer|data|vec)$")
_DESCRIPTOR = re.compile(r"(^|_)fd$")
_OWN_SIZE = re.compile(r"(struct_?)?size|argsz")
_AMOUNT = re.compile(r"size|len|count|cnt|(^|_)(nr|num|n)(_|$)")
_FLAGS = re.compile(r"flag|mask|mode")
_RESERVED = re.compile(r"reserved|pad|unused|spare|rsv")
_MOST_ELEMENTS, _FLEXIBLE_ELEMENTS = 8, 2
_BUFFER, _LARGEST_STRUCT = 256, 16384


class Ioctls:
    def __init__(self, commands: Sequence[Command], library: Library, chance: random.Random):
        self.commands, self._library, self._chance = commands, library, chance
        self._leading = [each for each in commands if each.on_the_way] or commands

    def first_tries(self, programs: Sequence[Program]) -> Iterator[Program]:
        """The likeliest commands, on each kind of descriptor that these programs make."""
        makers = {
            tuple(program.calls[each] for each in program.needed_for(index)): program.folder
            for program in programs
            for index, call in enumerate(program.calls)
            if call.makes and gives_a_descriptor(call.name)
        }
        for calls, folder in makers.items() if self.commands else ():
            made = calls[-1].makes[-1]
            tries = (self.call(each, made, plain=True) for each in self._leading[:4])
            yield Program((*calls, *tries), folder)

    def all_on(self, program: Program, index: int) -> Iterator[Program]:
        """Each command and shape, on the descriptor and in the place of that ioctl."""
        descriptor = descriptor_of(program.calls[index])
        start = tuple(program.calls[:index])
        for command in self.commands if descriptor else ():
            for shape in command.shapes or [None]:
                for plain in (True, *[False] * (4 if command.on_the_way else 1)):
                    call = self.call(command, descriptor, shape, plain=plain)
                    yield replace(program, calls=(*start, call))

    def some_call(self, descriptor: str) -> Call:
        chance = self._chance
        command = chance.choice(self._leading if chance.random() < 0.5 else self.commands)
        return self.call(command, descriptor, chance.choice(command.shapes or [None]), plain=False)

    def call(
        self, command: Command, descriptor: str, shape: CType | None = None, *, plain: bool
    ) -> Call:
        """A `plain` argument is all zeros, which most handlers accept."""
        # A program is stored as text, and can use no name that the headers do not give.
        known = self._library.constants.values.get(command.name) == command.number
        shape = shape or next(iter(command.shapes), None)
        if shape and shape.size <= _LARGEST_STRUCT:
            argument: Node = pointer(_Filler(self._chance, descriptor, plain).value(shape, ""))
        elif plain or command.number >> 30 or self._chance.random() < 0.5:
            argument = pointer(Number(0 if plain else self._chance.randrange(4), 4), Number(0, 4))
        else:
            argument = Number(self._chance.randrange(4))
        request = number(command.number, label=command.name * known)
        return variants.fitted(Call("ioctl", (Use(descriptor), request, argument)))


def descriptor_of(call: Call) -> str:
    """The variable that an ioctl is made on, or nothing."""
    first = call.arguments[0] if call.name == "ioctl" and call.arguments else None
    return first.name if isinstance(first, Use) else ""


class _Filler:
    """A node for each member, so that mutations and comparisons find the fields."""

    def __init__(self, chance: random.Random, descriptor: str, plain: bool) -> None:
        self._chance, self._descriptor, self._plain = chance, descriptor, plain

    def value(self, kind: CType, name: str, whole: int = 0) -> Node:
        """`whole` is the size of the struct that it is the first member of."""
        if kind.kind == "integer":
            return self._integer(kind, name, whole)
        if kind.kind == "pointer":
            return pointer(Data(bytes(_BUFFER)))
        if kind.kind in ("struct", "union"):
            return self._members(kind)
        element = kind.target
        if not element or not element.size:
            return Data(bytes(kind.size))
        count = kind.size // element.size or _FLEXIBLE_ELEMENTS
        shown = 0 if element.size == 1 or _RESERVED.search(name) else min(count, _MOST_ELEMENTS)
        rest = Data(bytes((count - shown) * element.size))
        return Group("packed", (*(self.value(element, name) for _ in range(shown)), rest))

    def _members(self, kind: CType) -> Group:
        members = [each for each in kind.members if not each.bits]
        if kind.kind == "union" and members:
            members = [members[0] if self._plain else self._chance.choice(members)]
        fields: list[Node] = []
        end = 0
        for member in members:
            offset = member.bit_offset // 8
            fields += [Data(bytes(offset - end))] if offset > end else []
            fields.append(self.value(member.type, member.name, kind.size * (not offset)))
            end = offset + member.type.size
        is_open = members and not members[-1].type.size
        fields += [Data(bytes(kind.size - end))] if kind.size > end and not is_open else []
        return Group("packed", tuple(fields))

    def _integer(self, kind: CType, name: str, whole: int) -> Node:
        chance = self._chance
        if whole and _OWN_SIZE.fullmatch(name):
            return Number(whole, kind.size)
        if _DESCRIPTOR.search(name):
            return Use(self._descriptor, kind.size)
        if self._plain or _RESERVED.search(name) or chance.random() < 0.3:
            return Number(0, kind.size)
        if kind.size == WORD and _ADDRESS.search(name):
            elsewhere = Number(1 << chance.randrange(12, 48))
            return pointer(Data(bytes(_BUFFER))) if chance.random() < 0.6 else elsewhere
        if _FLAGS.search(name):
            return Number(1 << chance.randrange(6) | 1 << chance.randrange(6), kind.size)
        amounts = (1, _FLEXIBLE_ELEMENTS, 8, 64) if _AMOUNT.search(name) else (0, 1, 2)
        return number(chance.choice([*kind.enumerators.values()] or amounts), kind.size)
