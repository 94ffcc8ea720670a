"""Puts a newer system call in the place of one that an architecture never had."""

from collections.abc import Container, Mapping
from dataclasses import replace

from testwright.kernel.programs import language
from testwright.kernel.programs.program import Call
from testwright.kernel.programs.traits import traits

_MOST_ARGUMENTS = 6


def as_offered(call: Call, offered: Container[str], constants: Mapping[str, int]) -> Call:
    """The call itself, if the kernel has it or has nothing like it."""
    pattern = traits().equivalents.get(call.name)
    if call.name in offered or not pattern or pattern.partition("(")[0] not in offered:
        return call
    arguments = [*map(language.show_argument, call.arguments), *["0"] * _MOST_ARGUMENTS]
    try:
        (newer,) = language.parse(pattern.format(*arguments), constants, call.uses).calls
    except language.Malformed:  # a pattern reckons with an argument that is no number
        return call
    return replace(newer, result=call.result)
