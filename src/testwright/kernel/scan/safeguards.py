"""Bounds that a change takes away. These rules need no size, since base shows what was needed."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from testwright.kernel.scan.amounts import Words, shown
from testwright.kernel.scan.arithmetic import factors_of, size_behind
from testwright.kernel.scan.bounds import allocated_size, arguments_of, copied_length, is_unbounded
from testwright.kernel.scan.sites import Alarm, Place
from testwright.kernel.scan.values import is_from_outside, is_parameter, knowledge_of
from testwright.records.security import Access

_SATURATES = re.compile(r"\w+(calloc|alloc_array)\w*|(array3?|struct|flex_array)_size|size_mul")


class Use(NamedTuple):
    """Of a variable as a length, an index or a count."""

    key: tuple[str, Words, Words]
    """The function, the buffer if there is one, and the variable."""
    alarm: Alarm | None
    """None if it is safeguarded."""


def lost(base: Iterable[Use], head: Iterable[Use]) -> list[Alarm]:
    was_safe: dict[object, bool] = {}
    for use in base:
        was_safe[use.key] = was_safe.get(use.key, True) and not use.alarm
    first = {use.key: use.alarm for use in reversed(list(head)) if use.alarm}
    return [alarm for key, alarm in first.items() if was_safe.get(key)]


def uses_at(place: Place) -> Iterator[Use]:
    site = place.site
    if site.kind in ("load", "store"):
        access: Access = "write" if site.kind == "store" else "read"
        yield from _bounded(place, site.words("array"), site.words("index"), "indexes", access)
    elif site.kind == "call":
        name, arguments = site.fields["function"], arguments_of(place)
        if _SATURATES.fullmatch(name):
            counts = [v for each in arguments for v in place.amounts.of(each).variables]
            yield from (Use((place.function.name, (), count), None) for count in counts)
        elif size := allocated_size(name, arguments):
            for count in factors_of(size_behind(size, place), place):
                message = f"the size for {name}() multiplies by {shown(count)}, no longer checked"
                alarm = Alarm("integer-overflow/check-removed", site.line, message)
                yield Use((place.function.name, (), count), alarm)
        elif length := copied_length(name, arguments):
            buffer = arguments["copy_to_" in name]
            access = "read" if "copy_to_" in name else "unknown"
            yield from _bounded(place, buffer, length, "is the length of a copy with", access)


def _bounded(place: Place, buffer: Words, value: Words, role: str, access: Access) -> Iterator[Use]:
    for variable in place.amounts.of(value).variables:
        key = (place.function.name, buffer, variable)
        given = is_parameter(variable[:1], place) or is_from_outside(variable, place)
        if knowledge_of(variable, place).limits:
            yield Use(key, None)
        elif given and is_unbounded(variable, place, outside=False):
            message = f"{shown(variable)} {role} {shown(buffer)}, and has lost its upper bound"
            yield Use(key, Alarm("buffer-overflow/bound-removed", place.site.line, message, access))
