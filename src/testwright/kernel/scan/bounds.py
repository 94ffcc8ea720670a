"""Buffer overflows: copies and indices, against the room that there is."""

import re
from collections.abc import Iterator

from testwright.kernel.change.lexer import split_words
from testwright.kernel.scan.amounts import Amount, Words, bare, call_of, shown
from testwright.kernel.scan.sites import Alarm, Place
from testwright.kernel.scan.values import is_from_outside, is_parameter, knowledge_of
from testwright.records.security import Access

_ALLOCATOR = re.compile(r"_*(devm_|sock_)?(kv?|v)[mz]alloc(_node|_user)?|krealloc|dma_alloc_\w+")
_SIZE_COMES_SECOND = ("devm_", "sock_", "krealloc", "dma_")
_READS_ALL = re.compile(r"memcpy(_toio)?|memmove|_*copy_to_\w+")
_MEASURES = {"strlen", "strnlen"}


def arguments_of(place: Place) -> list[Words]:
    return [bare(each) for each in split_words(place.site.words("arguments"), ",")]


def allocated_size(name: str, arguments: list[Words]) -> Words:
    position = int(name.startswith(_SIZE_COMES_SECOND))
    return arguments[position] if _ALLOCATOR.fullmatch(name) and position < len(arguments) else ()


def copied_length(name: str, arguments: list[Words]) -> Words:
    position = 1 if "nprintf" in name else 2
    takes_none = re.search("sprintf|strcpy|strcat|alloc|size", name)
    return () if takes_none or position >= len(arguments) else arguments[position]


def alarms_at(place: Place) -> Iterator[Alarm]:
    if place.site.kind in ("load", "store"):
        yield from _of_index(place)
    elif place.site.kind == "call":
        name, arguments = place.site.fields["function"], arguments_of(place)
        if length := copied_length(name, arguments):
            if "copy_to_" not in name:
                yield from _of_copy(place, name, arguments[0], length, "write")
            if _READS_ALL.fullmatch(name):
                yield from _of_copy(place, name, arguments[1], length, "read")
        elif name in ("strcpy", "strcat", "sprintf") and len(arguments) > 1:
            yield from _of_string(place, name, arguments)


def _of_index(place: Place) -> Iterator[Alarm]:
    array, index = bare(place.site.words("array")), bare(place.site.words("index"))
    access: Access = "write" if place.site.kind == "store" else "read"
    index = index[:-1] if index[-1:] == ("++",) else index
    fixed = None if is_parameter(array, place) else place.amounts.count_of(array)
    room = fixed or _allocated_count(array, place)
    rooms = [room] if room else []
    rooms += [Amount(0, {(how, "(", *array, ")"): 1}) for how in ("ARRAY_SIZE", "sizeof")]
    wanted, element = place.amounts.of(index) + Amount(1), f"{shown(array)}[{shown(index)}]"
    if _exceeds(wanted, rooms, place):
        message = f"{element} can lie past the end of {shown(array)}"
        yield Alarm("buffer-overflow/index-past-end", place.site.line, message, access)
    elif (fixed or _is_table(array, place)) and (loose := _unchecked(wanted, place, outside=True)):
        message = f"{element} uses {shown(loose)}, which comes from outside and has no upper bound"
        yield Alarm("buffer-overflow/unchecked-index", place.site.line, message, access)


def _of_copy(
    place: Place, name: str, buffer: Words, length: Words, access: Access
) -> Iterator[Alarm]:
    wanted, is_object = place.amounts.of(length), buffer[:1] == ("&",) and "[" not in buffer
    buffer = buffer[1:] if is_object else buffer
    own_size = place.amounts.of(("sizeof", "(", *buffer, ")"))
    is_array = bool(place.amounts.count_of(buffer)) and not is_parameter(buffer, place)
    # A member's address may stand for all that follows it in the struct.
    fixed = is_array or (is_object and len(buffer) == 1)
    allocated = None if is_object else _allocated_bytes(buffer, place)
    maybe_array = not place.amounts.type_of(buffer) and len(buffer) > 1 and not is_object
    rooms = [allocated] if allocated else [own_size] * (fixed or maybe_array)
    does = f"{name}() can {access} {shown(length)} bytes"
    if _exceeds(wanted, rooms, place):
        message = f"{does}, which is more than {shown(buffer)} holds"
        yield Alarm("buffer-overflow/length-past-end", place.site.line, message, access)
        return
    fixed |= bool(allocated and not allocated.variables)
    if (fixed or (maybe_array and access == "write" and not allocated)) and (
        loose := _unchecked(wanted, place, outside=not (fixed and "copy_" in name))
    ):
        message = f"{does} of {shown(buffer)}, and {shown(loose)} has no upper bound"
        yield Alarm("buffer-overflow/unchecked-length", place.site.line, message, access)


def _of_string(place: Place, name: str, arguments: list[Words]) -> Iterator[Alarm]:
    buffer, line = arguments[0], place.site.line
    if name == "sprintf":
        formats = re.findall(r"%[^%a-zA-Z]*[hlz]*[a-zA-Z]", "".join(arguments[1]).replace("%%", ""))
        texts = [text for how, text in zip(formats, arguments[2:], strict=False) if how == "%s"]
    else:
        texts = arguments[1:2]
    allocated = _allocated_bytes(buffer, place)
    fixed = None if is_parameter(buffer, place) else place.amounts.bytes_of(buffer)
    rooms = [each for each in (allocated, fixed) if each]
    for text in texts:
        literal = len(text) == 1 and text[0].startswith('"') and "\\" not in text[0]
        needed = (
            Amount(len(text[0]) - 1) if literal else Amount(1, {("strlen", "(", *text, ")"): 1})
        )
        if _exceeds(needed, rooms, place):
            message = (
                f"{name}() needs more room for {shown(text)} and its NUL than {shown(buffer)} has"
            )
            yield Alarm("buffer-overflow/length-past-end", line, message, "write")
        elif fixed and _may_be_long(text, fixed, place):
            message = (
                f"{name}() copies {shown(text)}, of any length, into the array {shown(buffer)}"
            )
            yield Alarm("buffer-overflow/unbounded-string", line, message, "write")


def _may_be_long(text: Words, room: Amount, place: Place) -> bool:
    if own := place.amounts.bytes_of(text):
        return not (own - room).terms and (own - room).number > 0
    measured = any(_MEASURES & {*step.words} and text[0] in step.words for step in place.before)
    return (is_parameter(text, place) or is_from_outside(text, place)) and not measured


def _allocation(pointer: Words, place: Place) -> tuple[str, list[Words]]:
    return call_of(knowledge_of(pointer, place).value) if pointer else ("", [])


def _allocated_bytes(pointer: Words, place: Place) -> Amount | None:
    size = allocated_size(*_allocation(pointer, place))
    return place.amounts.of(size) if size else None


def _allocated_count(pointer: Words, place: Place) -> Amount | None:
    name, arguments = _allocation(pointer, place)
    if re.fullmatch(r"(devm_)?kv?(calloc|malloc_array)", name) and len(arguments) > 2:
        count, each = arguments[name.startswith("devm_") :][:2]
        return place.amounts.of(count) if each[:1] == ("sizeof",) else None
    return _allocated_bytes(pointer, place) if place.amounts.element_bytes(pointer) == 1 else None


def _is_table(array: Words, place: Place) -> bool:
    """An array whose initialiser gives its length."""
    return len(array) == 1 and place.amounts.type_of(array)[-2:] == ("[", "]")


def _expanded(amount: Amount, place: Place) -> Amount:
    """With each variable replaced by what it was set to."""
    for variable in amount.variables:
        known = knowledge_of(variable, place)
        if known.value and not known.unclear:
            change = place.amounts.of(known.value) - Amount(0, {variable: 1})
            amount += change.times(amount.terms.get(variable, 0))
    return amount


def _exceeds(wanted: Amount, rooms: list[Amount], place: Place) -> bool:
    """Whether it does for certain, or each of the bounds on it lets it."""
    for room in rooms:
        for excess in (wanted - room, _expanded(wanted - room, place)):
            if not excess.terms:
                return excess.number > 0
        if len(wanted.variables) == 1 and (count := wanted.terms[wanted.variables[0]]) > 0:
            known, itself = knowledge_of(wanted.variables[0], place), wanted.variables[0]
            worst = [
                wanted + (e - Amount(0, {itself: 1})).times(count) - room for e in known.limits
            ]
            if worst and not known.unclear and all(not e.terms and e.number > 0 for e in worst):
                return True
    return False


def _unchecked(amount: Amount, place: Place, *, outside: bool) -> Words:
    for variable in amount.variables:
        if amount.terms[variable] > 0 and is_unbounded(variable, place, outside=outside):
            return variable
    return ()


def is_unbounded(variable: Words, place: Place, *, outside: bool, depth: int = 0) -> bool:
    """With `outside`, only if the value also comes from outside the kernel."""
    known = knowledge_of(variable, place)
    if not known.unchecked or {"&", "%", ">>", "?", "/"} & {*variable}:
        return False
    if known.value and depth < 3:
        sources = place.amounts.of(known.value).variables
        return any(is_unbounded(e, place, outside=outside, depth=depth + 1) for e in sources)
    return is_from_outside(variable, place) or (not outside and not call_of(variable)[0])
