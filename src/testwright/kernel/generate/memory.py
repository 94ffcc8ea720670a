"""The memory behind a case's pointers, the same for the driver and for KUnit."""

import math
import re

from testwright.kernel.generate.interface import Field, Parameter, Scalar
from testwright.kernel.generate.slots import Case, Value, field_key

# Set in a case when the function wants more than its length arguments say.
ROOMY = "(roomy)"
# What follows a text's terminator. Zeros would hide a terminator that is missing.
FILL = "Z"
_ELEMENTS_WITHOUT_LENGTH = 256


def size_of(parameter: Parameter, case: Case) -> int:
    """In bytes. It is exact where a length argument gives it, so that KASAN sees an overrun."""
    content = case.get(parameter.name)
    text_size = len(content) + 1 if isinstance(content, str) else 0
    if parameter.role in ("object", "value"):
        return parameter.size * (8 if case.get(ROOMY) and parameter.size <= 64 else 1)
    if parameter.role == "cursor":
        return text_size
    if not parameter.lengths:
        if parameter.role == "buffer":
            return _ELEMENTS_WITHOUT_LENGTH * parameter.size
        return text_size + _ELEMENTS_WITHOUT_LENGTH * parameter.writable
    size = max(_bytes_in(parameter, name, case[name]) for name in parameter.lengths)
    if case.get(ROOMY):
        size = 4 * size + 64
    return max(size, text_size) if parameter.role == "text" and not parameter.writable else size


def _bytes_in(parameter: Parameter, length_name: str, length: Value) -> int:
    count = max(length, 0) if isinstance(length, int) else 0
    if re.search("bits", length_name) and parameter.role == "buffer":
        count = math.ceil(count / (8 * parameter.size))
    return count * parameter.size


def initial_bytes(parameter: Parameter, case: Case) -> bytes:
    size, content = size_of(parameter, case), case.get(parameter.name)
    if parameter.role in ("object", "value"):
        memory = 0
        for each in parameter.fields:
            number = number_of(each.scalar, case.get(field_key(parameter.name, each.path)))
            memory |= number % (1 << each.scalar.bits) << each.bit_offset
        return memory.to_bytes(size, "little")
    assert isinstance(content, str)
    if parameter.role == "buffer":
        return (content * math.ceil(size / len(content)))[:size].encode("latin-1")
    return (content[: max(size - 1, 0)] + "\0").ljust(size, FILL)[:size].encode("latin-1")


def read_field(field: Field, memory: bytes) -> int:
    start = field.bit_offset // 8
    return field.scalar.wrap(
        int.from_bytes(memory[start : start + 9], "little") >> field.bit_offset % 8
    )


def number_of(scalar: Scalar, value: Value) -> int:
    """Enumerators travel by name, since a patch may renumber them."""
    return scalar.enumerators.get(value, 0) if isinstance(value, str) else value or 0
