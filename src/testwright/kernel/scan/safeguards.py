"""Bounds that a change takes away. These rules need no size, since base shows what was needed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from testwright.kernel.scan.amounts import Amount, Words, shown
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
    """What to raise if it has lost a safeguard. None if it plainly has one."""
    limits: Sequence[Amount] = ()


def lost(base: Iterable[Use], head: Iterable[Use]) -> list[Alarm]:
    earlier: dict[object, list[Use]] = {}
    for use in base:
        earlier.setdefault(use.key, []).append(use)
    alarms: dict[object, Alarm] = {}
    for use in head:
        before = earlier.get(use.key)
        if use.alarm and before and all(_is_weaker(use, old) for old in before):
            alarms.setdefault(use.key, use.alarm)
    return list(alarms.values())


def _is_weaker(new: Use, old: Use) -> bool:
    """It has no bound left, or no constant one, and none has taken its place."""
    if not new.limits:
        return bool(old.limits) or not old.alarm
    kept = all(each in old.limits for each in new.limits)
    return kept and any(not each.variables for each in old.limits)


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
                message = f"the size for {name}() is a product of {shown(count)} that may wrap"
                alarm = Alarm("integer-overflow/check-removed", site.line, message)
                yield Use((place.function.name, (), count), alarm)
        elif length := copied_length(name, arguments):
            buffer = arguments["copy_to_" in name]
            access = "read" if "copy_to_" in name else "unknown"
            yield from _bounded(place, buffer, length, "sizes a copy with", access)


def _bounded(place: Place, buffer: Words, value: Words, role: str, access: Access) -> Iterator[Use]:
    for variable in place.amounts.of(value).variables:
        key = (place.function.name, buffer, variable)
        known = knowledge_of(variable, place)
        # A plain local that nothing is seen to set may be the cursor of a loop that a macro writes.
        given = len(variable) > 1 or is_parameter(variable, place)
        given = given or is_from_outside(variable, place)
        fixed = any(not each.variables for each in known.limits)
        if known.limits:
            exposed = not (fixed or known.unclear)
        else:
            exposed = is_unbounded(variable, place, outside=False)
        if known.limits or (given and exposed):
            message = f"{shown(variable)} {role} {shown(buffer)}, and has lost an upper bound"
            alarm = Alarm("buffer-overflow/bound-removed", place.site.line, message, access)
            yield Use(key, alarm if given and exposed else None, known.limits)
