"""The mutations of a check, and those for packets and ioctls."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testwright.kernel.fuzz.ioctls import Ioctls, descriptor_of
from testwright.kernel.fuzz.packets import Packets
from testwright.kernel.programs.language import number, signed
from testwright.kernel.programs.layout import lay_out_call
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.mutate import Mutator
from testwright.kernel.programs.program import Call, Data, Group, Measure, Number, Program

_OWN_SHARE = 0.7
_LARGEST_OFFSET = 8


class FuzzMutator(Mutator):
    def __init__(
        self, library: Library, chance: random.Random, ioctls: Ioctls, packets: Packets
    ) -> None:
        super().__init__(library, chance)
        self._ioctls, self._packets = ioctls, packets

    def mutated(self, program: Program, focus: Sequence[int]) -> Program:
        chance = self._chance
        index = chance.choice(focus or [0])
        call = program.calls[index]
        if chance.random() < _OWN_SHARE and call.sends_a_frame:
            for _ in range(chance.choice((1, 1, 2, 2, 3, 5))):
                call = self._in_a_frame(call)
            # A second packet meets what the first one left.
            calls = [program.calls[index], call][chance.random() > 0.1 :]
        elif chance.random() < _OWN_SHARE and (descriptor := descriptor_of(call)):
            calls = self._around_an_ioctl(program, index, descriptor)
        else:
            return super().mutated(program, focus)
        changed = program.with_calls(index, *calls)
        return changed if self._library.fits(changed) else program

    def _around_an_ioctl(self, program: Program, index: int, descriptor: str) -> list[Call]:
        chance, call = self._chance, program.calls[index]
        if self._ioctls.commands and chance.random() < 0.3:
            other = self._ioctls.some_call(descriptor)
            return chance.choice(([other], [other, call], [call, other], [call, other, call]))
        for _ in range(chance.choice((1, 1, 2, 3))):
            members = [(p, n) for p, n in call.nodes() if p[0] == 2 and isinstance(n, Number)]
            if members and chance.random() < 0.6:
                path, node = chance.choice(members)
                call = call.with_nodes(path, self._member(node))
                continue
            # With another descriptor or command it would be some other call.
            changed = self._changed(program.with_calls(index, call), index)
            call = changed if changed.arguments[:2] == call.arguments[:2] else call
        return [call]

    def _member(self, node: Number) -> Number:
        """A struct's members have no labels to tell flags, sizes and addresses apart."""
        chance, kind = self._chance, self._chance.random()
        if kind < 0.5:
            return self._number(node)
        flag = node.value ^ 1 << chance.randrange(8)
        magnitude = (1 << chance.randrange(8 * node.width)) - chance.randrange(2)
        return number(flag if kind < 0.75 else magnitude, node.width)

    def _in_a_frame(self, call: Call) -> Call:
        chance = self._chance
        fields = [(path, node) for path, node in call.in_frames() if not isinstance(node, Group)]
        if not fields or chance.random() < 0.35:
            return self._packets.restructured(call)
        # The deeper a field lies, the fewer other packets have tried it.
        ((path, node),) = chance.choices(fields, [len(path) ** 4 for path, _ in fields])
        if isinstance(node, Data):
            return call.with_nodes(path, *self._data(node, []))
        if isinstance(node, Measure) and node.what == "own_size":
            lie = node.times * chance.choice((-8, -4, -2, -1, 1, 2, 4, 8))
            return call.with_nodes(path, replace(node, offset=node.offset + lie))
        if not isinstance(node, Number):
            return call
        anything = number(chance.getrandbits(8 * node.width), node.width, node.big_endian)
        return call.with_nodes(path, anything if chance.random() < 0.2 else self._number(node))


def suggested_in_frames(call: Call, seen: int, wanted: int, size: int) -> Iterator[Call]:
    """A parser compared `seen` with `wanted`. The fields that are nearest to `seen` come first.

    A packet has too many small fields to try all that might be the source, as other calls do.
    """
    measures, found = lay_out_call(call).values, []
    for order, (path, node) in enumerate(call.in_frames()):
        if not isinstance(node, Number | Measure):
            continue
        value = node.value if isinstance(node, Number) else measures[path]
        # The compiler swaps the bytes of a constant, to save swapping the field.
        swapped = [(_swapped(seen, node.width), _swapped(wanted, node.width))] * node.big_endian
        for old, new in dict.fromkeys([(seen, wanted), *swapped]):
            distance = abs(signed(old - value, size))
            if distance <= _LARGEST_OFFSET * bool(value):
                step = signed(new - old, size)
                found += [
                    (distance, -order, path, _moved(node, each))
                    for each in (step, step + 1, step - 1)
                ]
    for *_, path, moved in sorted(found, key=lambda each: each[:2]):
        yield call.with_nodes(path, moved)


def _moved(node: Number | Measure, step: int) -> Number | Measure:
    if isinstance(node, Number):
        return number(node.value + step, node.width, node.big_endian)
    return replace(node, offset=node.offset + step) if node.what == "own_size" else node


def _swapped(value: int, width: int) -> int:
    return int.from_bytes(number(value, width).value.to_bytes(width, "little"), "big")
