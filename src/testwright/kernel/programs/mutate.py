"""Changes a program at random."""

import random
from collections.abc import Sequence
from dataclasses import replace

from testwright.kernel.programs import variants
from testwright.kernel.programs.language import number
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.program import (
    Call,
    Data,
    Group,
    Measure,
    Node,
    Number,
    Program,
    Use,
)
from testwright.kernel.programs.traits import made_by

_MOST_RESULTS_KEPT = 400


class Mutator:
    def __init__(self, library: Library, chance: random.Random) -> None:
        self._library, self._chance = library, chance
        values = library.constants.values
        self._mined = [name for name in library.routes.constants if name in values][:40]
        self.compared: dict[int, None] = {}
        """Constants that the changed functions were seen to compare with."""
        self._by_variable: dict[str, list[tuple[Program, int]]] = {}
        self._by_call: dict[str, list[tuple[Program, int]]] = {}
        for example in library.examples:
            for index, call in enumerate(example.calls):
                self._by_call.setdefault(call.name, []).append((example, index))
                for name in call.uses:
                    self._by_variable.setdefault(name, []).append((example, index))
        calls = library.routes.calls
        self._on_the_way = sorted(calls.keys() & self._by_call.keys(), key=lambda n: (calls[n], n))

    def mutated(self, program: Program, focus: Sequence[int]) -> Program:
        """`focus` are the calls that came nearest to the change."""
        chance = self._chance
        for _ in range(chance.choice((1, 1, 1, 2, 2, 3))):
            near = [index for index in focus if index < len(program.calls)]
            index = chance.choice(
                near if near and chance.random() < 0.6 else range(len(program.calls))
            )
            kind = chance.random()
            if kind < 0.62:
                changed = program.with_calls(index, self._changed(program, index))
            elif kind < 0.86:
                changed = self._spliced(program, index + (chance.random() < 0.4))
            elif kind < 0.93:
                changed = program.with_calls(index, *[program.calls[index]] * chance.choice((2, 3)))
            else:
                changed = program.with_calls(chance.randrange(len(program.calls)))
            if is_sound(changed) and self._library.fits(changed):
                program = changed
        return program

    def _changed(self, program: Program, index: int) -> Call:
        chance, call = self._chance, program.calls[index]
        if not (nodes := list(call.nodes())):
            return call
        path, node = chance.choice(nodes)
        variables = [name for earlier in program.calls[:index] for name in earlier.makes]
        if isinstance(node, Group):
            if node.kind == "attr":
                return call.with_nodes(path, *[node] * chance.choice((0, 2)))
            if node.kind != "pointer" or chance.random() < 0.8:
                return self._changed(program, index) if node.fields else call
            return call.with_nodes(path, Number(chance.choice((0, variants.BAD_ADDRESS))))
        if isinstance(node, Measure) and chance.random() < 0.6:
            size = chance.choice((*variants.SIZES, 65536, chance.randrange(300)))
            return variants.resized(call, path, size) or call
        if isinstance(node, Data):
            return call.with_nodes(path, *self._data(node, variables))
        if (
            isinstance(node, Use | Number)
            and variables
            and chance.random() < (0.7 if isinstance(node, Use) else 0.04)
        ):
            return call.with_nodes(path, Use(chance.choice(variables), node.width))
        if isinstance(node, Use | Measure | Number):
            old = node if isinstance(node, Number) else Number(0, node.width, node.big_endian)
            return variants.fitted(call.with_nodes(path, self._number(old)))
        return call

    def _number(self, node: Number) -> Number:
        chance, constants = self._chance, self._library.constants
        names = constants.names_in(node.label)
        relatives = constants.family(chance.choice(names)) if names else []
        kind = chance.random()
        if (pool := relatives if kind < 0.65 else self._mined) and (relatives or kind > 0.85):
            name = chance.choice(pool)
            toggled = variants.is_flag(constants.values[name]) and chance.random() < 0.7
            return variants.named(node, name, self._library, toggled=toggled)
        value = chance.choice(
            (
                chance.choice(variants.BOUNDARIES),
                chance.choice([*self.compared][-_MOST_RESULTS_KEPT:] or [0])
                + chance.choice((0, 0, 1, -1)),
                chance.randrange(20),
                node.value + chance.randint(-8, 8),
                node.value ^ 1 << chance.randrange(min(8 * node.width, 32)),
                node.value * chance.choice((2, 16, 512)),
            )
        )
        return number(value, node.width, node.big_endian)

    def _data(self, node: Data, variables: list[str]) -> list[Node]:
        chance, content = self._chance, node.content
        kind = chance.random()
        if kind < 0.25 or not content:
            size = chance.choice((*variants.SIZES, len(content) + 1, max(len(content) - 1, 0)))
            return [variants.with_size(node, size)]
        width = chance.choice([each for each in (1, 4, 4, 8) if each <= len(content)])
        # Mostly near the start: the end of a roomy buffer is beyond what the kernel reads.
        place = chance.randrange(min(len(content) // width, chance.choice((4, 16, 256)))) * width
        old = Number(int.from_bytes(content[place : place + width], "little"), width)
        if kind < 0.35 and variables and width > 1:
            field: Node = Use(chance.choice(variables), width)
            parts = (Data(content[:place]), field, Data(content[place + width :]))
            return [Group("packed", tuple(each for each in parts if each != Data(b"")))]
        new = self._number(old).value.to_bytes(width, "little")
        return [Data(content[:place] + new + content[place + width :])]

    def _spliced(self, program: Program, index: int) -> Program:
        """With a call of an example before `index`: one on the same thing, or one on the way."""
        chance = self._chance
        at_hand = {name: call for call in program.calls[:index] for name in call.makes}
        related = [name for name in at_hand if name in self._by_variable]
        if related and (chance.random() < 0.7 or not self._on_the_way):
            example, place = chance.choice(self._by_variable[chance.choice(related)])
        elif self._on_the_way:
            nearest = self._on_the_way[: chance.choice((3, 10, 40))]
            example, place = chance.choice(self._by_call[chance.choice(nearest)])
        else:
            example = chance.choice(self._library.examples or [program])
            place = chance.randrange(len(example.calls))
        call, brought = example.calls[place], set()
        for path, node in call.nodes():
            if not isinstance(node, Use) or node.name in at_hand:
                continue
            maker = example.maker_of(node.name, place) or 0
            kind = made_by(example.calls[maker].name)
            alike = [name for name, each in at_hand.items() if kind and made_by(each.name) is kind]
            if alike and chance.random() < 0.7:
                call = call.with_nodes(path, replace(node, name=chance.choice(alike)))
            else:
                brought.update(example.needed_for(maker))
        added = (*(example.calls[each] for each in sorted(brought)), call)
        return replace(program, calls=(*program.calls[:index], *added, *program.calls[index:]))


def is_sound(program: Program) -> bool:
    """Whether each variable is made before it is used."""
    known: set[str] = set()
    for call in program.calls:
        if not known.issuperset(call.uses):
            return False
        known.update(call.makes)
    return True
