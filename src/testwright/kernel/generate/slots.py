"""The values that make up one call, and the ordinary, boundary and error choices for each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from testwright.kernel.generate.interface import Parameter, Scalar
from testwright.kernel.generate.target import Hints, Target

Value = int | str | None
"""A number; an enumerator's name; text or bytes, one character a byte; or None for NULL."""
Case = dict[str, Value]
"""By slot: a parameter's name, with a field's path after it."""
InputClass = Literal["ordinary", "boundary", "error"]

LONGEST_BUFFER = 4096
_MOST_FIELDS_VARIED = 48
_ORDINARY_NUMBERS = (8, 12, 3, 16, 10, 100, 2, 7, 1000, 42)
_EDGE_BITS = (1, 2, 3, 4, 5, 6, 7, 8, 12, 15, 16, 24, 31, 32, 40, 48, 63)
_ORDINARY_LENGTHS = (8, 4, 16, 3, 12, 5, 32, 100)
_ORDINARY_TEXTS = (
    "hello",
    "42",
    "ab",
    "hello world",
    "0x1f",
    "a,b=c",
    "/usr/lib",
    "Hello",
    "1-3,5",
)
_BOUNDARY_TEXTS = ("", "a", "0", "1", "-1", "+7", "010", "42\n", "ab\n", " ab ", "\n", "a" * 64)
_ERROR_TEXTS = ("12x", "-", "0x", "9" * 24, "\xff\x80", "a\n\n", "%s\\", '"a')
_ORDINARY_BYTES = ("".join(chr((i * 73 + 41) % 256) for i in range(31)), "abcdefgh", "\x01\x02\x03")
_BOUNDARY_BYTES = ("\0", "\xff", "\x80", "\x7f", "a\0", "\x01" + "\0" * 15, "\0" * 7 + "\x80")


@dataclass
class Slot:
    key: str
    kind: Literal["number", "length", "choice", "text", "bytes"]
    ordinary: list[Value]
    boundary: list[Value] = field(default_factory=list)
    error: list[Value] = field(default_factory=list)
    scalar: Scalar | None = None
    rules: list[str] = field(default_factory=list)
    closed: bool = False
    """Only the listed values may be used."""

    @property
    def values(self) -> list[Value]:
        return [*self.ordinary, *self.boundary, *self.error]

    def allows(self, value: Value) -> bool:
        if self.closed or self.kind == "choice" or value is None:
            return value in self.values
        if isinstance(value, int):
            fits = self.scalar is not None and self.scalar.wrap(value) == value
            return fits and all(_obeys(value, rule) for rule in self.rules)
        return len(value) <= 512 and (bool(value) if self.kind == "bytes" else "\0" not in value)


def slots_of(target: Target) -> list[Slot]:
    hints, parameters = target.hints, target.interface.parameters
    slots = []
    for parameter in parameters:
        own = _own_slot(parameter, parameters, hints)
        if own:
            passed = [value for value in hints.passed.get(own.key, []) if value is not None]
            own.ordinary = _unique([*filter(own.allows, passed[:8]), *own.ordinary])
            # A new function has promised nothing about NULL, unless its documentation does.
            nullable = target.role != "new" or parameter.name in hints.may_be_null
            if parameter.is_pointer and nullable and parameter.name not in hints.never_null:
                own.error.append(None)
            if parameter.name in hints.only_passed and all(map(own.allows, passed)):
                own = Slot(own.key, own.kind, hints.passed[own.key], scalar=own.scalar, closed=True)
            slots.append(own)
        slots += [
            _integer_slot(field_key(parameter.name, each.path), each.scalar, hints, [])
            # Elements of long arrays come last, and those beyond the limit stay zero.
            for each in sorted(parameter.fields, key=lambda f: "[" in f.path)[:_MOST_FIELDS_VARIED]
            if not each.scalar.pointer
        ]
    return slots


def field_key(parameter_name: str, path: str) -> str:
    return parameter_name + path if path else f"*{parameter_name}"


def class_of(case: Case, slots: list[Slot]) -> InputClass:
    unusual = [slot for slot in slots if case[slot.key] not in slot.ordinary]
    if any(case[slot.key] in slot.error for slot in unusual):
        return "error"
    return "boundary" if unusual else "ordinary"


def around(numbers: Iterable[int]) -> Iterator[int]:
    for number in numbers:
        yield from (number, number - 1, number + 1)


def _own_slot(parameter: Parameter, parameters: list[Parameter], hints: Hints) -> Slot | None:
    name = parameter.name
    if parameter.scalar:
        rules = list(hints.rules.get(name, []))
        elements = [each.size for each in parameters if name in each.lengths]
        if elements:
            longest = LONGEST_BUFFER // max(elements)
            return _integer_slot(
                name, parameter.scalar, hints, [*rules, ">=-1", f"<={longest}"], length=True
            )
        return _integer_slot(name, parameter.scalar, hints, rules)
    if parameter.role in ("text", "cursor"):
        numerals = [str(number) for number in around([*hints.numbers[:8], 127, 255, 2**16, 2**32])]
        boundary = _unique([*_BOUNDARY_TEXTS, *hints.texts, *numerals, str(2**63), str(2**64 - 1)])
        return Slot(name, "text", list(_ORDINARY_TEXTS), boundary, list(_ERROR_TEXTS))
    if parameter.role == "buffer":
        mined = [text for text in hints.texts if text]
        return Slot(name, "bytes", list(_ORDINARY_BYTES), _unique([*_BOUNDARY_BYTES, *mined]))
    return Slot(name, "choice", [1]) if parameter.role == "object" else None


def _integer_slot(
    key: str, scalar: Scalar, hints: Hints, rules: list[str], *, length: bool = False
) -> Slot:
    if scalar.enumerators:
        return Slot(key, "choice", list(scalar.enumerators))
    slot = Slot(key, "length" if length else "number", [], scalar=scalar, rules=rules)
    powers = [1 << bit for bit in _EDGE_BITS if bit < scalar.bits]
    limits = [int(rule[2:]) for rule in rules if rule[1] == "="]
    edges = [0, 1, *around([*hints.numbers, *powers, *limits]), scalar.highest - 1, scalar.highest]
    negatives = [-1, -2, *(-abs(n) for n in (*_ORDINARY_NUMBERS[:3], *hints.numbers[:6]))]
    negatives += [scalar.lowest + 1, scalar.lowest]
    # The smallest first: once one is too large for a function, the rest are skipped.
    slot.boundary = _unique(sorted(n for n in edges if n >= 0 and slot.allows(n)))
    slot.error = _unique(sorted((n for n in negatives if n < 0 and slot.allows(n)), reverse=True))
    ordinary = _ORDINARY_LENGTHS if length else _ORDINARY_NUMBERS
    slot.ordinary = [n for n in ordinary if slot.allows(n)] or slot.boundary[:4] or [0]
    return slot


def _obeys(value: int, rule: str) -> bool:
    if rule == "nonzero":
        return value != 0
    if rule == "power-of-two":
        return value > 0 and value.bit_count() == 1
    return value >= int(rule[2:]) if rule.startswith(">=") else value <= int(rule[2:])


def _unique(values: Iterable[Value]) -> list[Value]:
    return list(dict.fromkeys(values))
