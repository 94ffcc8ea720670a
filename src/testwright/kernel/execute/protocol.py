"""Requests to the call driver and its replies. build/driver/driver.c is the other end."""

import struct
from enum import IntEnum

from testwright.kernel.generate.cases import Comparison
from testwright.kernel.generate.interface import Parameter, Scalar
from testwright.kernel.generate.memory import initial_bytes, number_of, read_field
from testwright.kernel.generate.notation import string_literal
from testwright.kernel.generate.slots import Case, field_key
from testwright.kernel.generate.target import Target
from testwright.kernel.generate.thunks import thunk_name
from testwright.kernel.generate.trial import ELSEWHERE, RESULT, Outcome
from testwright.kernel.sides import Side

DEVICE = "/sys/kernel/debug/testwright"
_ARGUMENTS, _BLOCKS, _LINKS = 16, 32, 32
_IN_ARGUMENTS = 2**32 - 1
_REQUEST = struct.Struct(f"<4I256s{_ARGUMENTS}Q{_BLOCKS}I{3 * _LINKS}I")
_COMPARISON = struct.Struct("<QQII")
_REPLY = struct.Struct(f"<Q{_BLOCKS}Q256sII4096s{128 * _COMPARISON.size}s")
_ERROR_POINTERS = range(2**64 - 4095, 2**64)


class Operation(IntEnum):
    CALL = 0
    CALL_FOR_TEXT = 1
    RUN_SUITE = 2
    LIST_SUITES = 3
    NOTHING = 4


def plain_request(operation: Operation, name: str = "") -> bytes:
    return _pack(operation, name, [], [], [])


def listed_suites(reply: bytes) -> list[str]:
    return reply[_REPLY.size :].decode(errors="replace").splitlines()


def comparisons_in(outcome: Outcome) -> list[Comparison]:
    return [Comparison(*each) for each in _COMPARISON.iter_unpack(outcome.comparisons)]


class Call:
    """One case for one side."""

    def __init__(self, target: Target, side: Side, parameters: list[Parameter], case: Case) -> None:
        self._interface = target.interfaces[side]
        # Each block with the parameter that it belongs to; a cursor has a second, the pointer.
        self._blocks: list[tuple[Parameter, bool, bytes]] = []
        arguments, links = [], []
        for index, parameter in enumerate(parameters):
            value = case.get(parameter.name, 0)
            arguments.append(number_of(parameter.scalar, value) % 2**64 if parameter.scalar else 0)
            if parameter.role in ("integer", "constant") or value is None:
                continue
            self._blocks.append((parameter, False, initial_bytes(parameter, case)))
            if parameter.role == "cursor":
                self._blocks.append((parameter, True, bytes(8)))
                links += [len(self._blocks) - 1, 0, len(self._blocks) - 2]
            links += [_IN_ARGUMENTS, 8 * index, len(self._blocks) - 1]
        if returned := self._interface.returned_struct:
            place = returned.model_copy(update={"name": RESULT, "writable": True})
            self._blocks.append((place, False, bytes(returned.size)))
            links += [_IN_ARGUMENTS, 8 * len(parameters), len(self._blocks) - 1]
        for index, variable in enumerate(self._interface.variables, len(parameters) + 1):
            self._blocks.append((variable, False, bytes(variable.size)))
            links += [_IN_ARGUMENTS, 8 * index, len(self._blocks) - 1]
        operation = Operation.CALL_FOR_TEXT if self._interface.returns_text else Operation.CALL
        contents = [content for *_, content in self._blocks]
        self.request = _pack(operation, thunk_name(target), arguments, contents, links)

    def outcome(self, reply: bytes) -> Outcome:
        result, *self._addresses, text, count, _, edges, comparisons = _REPLY.unpack_from(reply)
        values: dict[str, int | str] = {}
        if scalar := self._interface.result:
            values[RESULT] = self._meaning(scalar, scalar.wrap(result))
            if self._interface.returns_text and values[RESULT] == ELSEWHERE and b"\0" in text[:-1]:
                values[RESULT] = string_literal(text.partition(b"\0")[0].decode("latin-1"))
        offset = _REPLY.size
        for parameter, is_cursor, before in self._blocks:
            after, offset = reply[offset : offset + len(before)], offset + len(before)
            if not parameter.writable:
                continue
            if is_cursor:
                values[f"*{parameter.name}"] = self._place(int.from_bytes(after, "little"))
            elif parameter.role in ("object", "value"):
                for each in parameter.fields:
                    meaning = self._meaning(each.scalar, read_field(each, after))
                    itself = parameter.role == "value"
                    key = (
                        parameter.name + each.path
                        if itself
                        else field_key(parameter.name, each.path)
                    )
                    values[key] = meaning
            else:
                values[parameter.name] = after.decode("latin-1")
        return Outcome(
            values=values, edges=edges, comparisons=comparisons[: count * _COMPARISON.size]
        )

    def _meaning(self, scalar: Scalar, number: int) -> int | str:
        if scalar.pointer:
            return self._place(number)
        return next((name for name, value in scalar.enumerators.items() if value == number), number)

    def _place(self, address: int) -> str:
        """Addresses differ from build to build, and offsets into the arguments do not."""
        if not address:
            return "NULL"
        if address in _ERROR_POINTERS:
            return f"ERR_PTR({address - 2**64})"
        for (parameter, is_cursor, content), start in zip(
            self._blocks, self._addresses, strict=False
        ):
            if 0 <= address - start <= len(content) and parameter.is_pointer and not is_cursor:
                return f"{parameter.name} + {address - start}"
        return ELSEWHERE


def _pack(
    operation: Operation, name: str, arguments: list[int], blocks: list[bytes], links: list[int]
) -> bytes:
    def padded(numbers: list[int], count: int) -> list[int]:
        return numbers + [0] * (count - len(numbers))

    return _REQUEST.pack(
        *(operation, len(blocks), len(links) // 3, 0, name.encode()[:254]),
        *padded(arguments, _ARGUMENTS),
        *padded([len(block) for block in blocks], _BLOCKS),
        *padded(links, 3 * _LINKS),
    ) + b"".join(blocks)
