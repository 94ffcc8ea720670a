"""The variants of one call that are tried in full: its boundaries, and what comparisons suggest."""

from collections.abc import Iterator
from dataclasses import replace

from testwright.kernel.programs.language import LARGEST_DATA, number, signed
from testwright.kernel.programs.layout import lay_out_call
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.program import (
    Call,
    Data,
    Group,
    Measure,
    Node,
    Number,
    Path,
    Program,
    Use,
    is_pointer,
    pattern,
    pointer,
)
from testwright.kernel.programs.traits import gives_a_descriptor

_SMALL_BOUNDARIES = (0, 1, -1, 2, -2, 255, 256, 4095, 4096, 4097, 65535, 65536)
BOUNDARIES = (*_SMALL_BOUNDARIES, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63 - 1, 2**63)
SIZES = (0, 1, 3, 7, 8, 9, 63, 64, 65, 255, 256, 257, 4095, 4096, 4097, 8193)
BAD_ADDRESS = 0x0FFF_F000
_STRANGERS = ('stranger = memfd_create("other", 0)', 'stranger = openat(-100, ".", 0, 0)')
# With root as the saved user, it can come back to tidy up.
_DROP_PRIVILEGES = Call("setresuid", (Number(65534), Number(65534), Number(0)))
_REGAIN_PRIVILEGES = Call("setresuid", (Number(0),) * 3)
_MOST_RELATIVES = 24
_MOST_FLAG_BITS = 32
_LARGEST_OFFSET = 64
_MOST_MATCHES = 4
_LARGEST_SEARCHED = 1024


def boundaries(call: Call, library: Library) -> Iterator[Call]:
    """Each changes one thing: first to a constant of the changed code, then from the top down."""
    parameters = library.signatures[call.name].parameters
    for path, node in call.nodes():
        for name in library.constants.names_in(node.label)[:1] if isinstance(node, Number) else ():
            assert isinstance(node, Number)
            for relative in filter(library.constants.family(name).__contains__, library.nearby):
                yield fitted(call.with_nodes(path, named(node, relative, library)))
    for path, node in sorted(call.nodes(), key=lambda each: len(each[0])):
        name = parameters[path[0]].name if len(path) == 1 and path[0] < len(parameters) else ""
        for other in _boundaries_of(node, library, holds_flags="flag" in name):
            yield fitted(call.with_nodes(path, other))
        if isinstance(node, Group) and node.kind == "attr":
            yield call.with_nodes(path)
            yield call.with_nodes(path, node, node)
        if isinstance(node, Measure) and node.what == "size":
            yield from filter(None, (resized(call, path, size) for size in SIZES))


def suggested(call: Call, seen: int, wanted: int, size: int, library: Library) -> Iterator[Call]:
    """The kernel compared `seen` with `wanted`. These put the one where the other may come from."""
    mask = (1 << 8 * size) - 1
    measures = lay_out_call(call).values
    for path, node in call.nodes():
        if isinstance(node, Data):
            yield from (call.with_nodes(path, each) for each in _in_data(node, seen, wanted, size))
        if not isinstance(node, Number | Measure):
            continue
        value = node.value if isinstance(node, Number) else measures.get(path, 0)
        # The kernel may have added a header's length, or rounded, before it compared.
        offset = signed(seen - value, min(size, node.width))
        if abs(offset) > _LARGEST_OFFSET or (offset and not value):
            continue
        aimed = signed(wanted & mask, size) - offset
        label = node.label if isinstance(node, Number) else ""
        for each in (aimed,) if label and not offset else (aimed, aimed + 1, aimed - 1):
            new = number(each, node.width, node.big_endian)
            if name := library.constants.name_of(each & mask, label, library.routes.constants):
                new = number(library.constants.values[name], node.width, node.big_endian, name)
            if not (offset and label):
                yield resized(call, path, each) or fitted(call.with_nodes(path, new))


def in_other_company(program: Program, index: int, library: Library) -> Iterator[Program]:
    """With a call made twice, which shows a kept lock; by a stranger; or on a stranger's file."""
    call = program.calls[index]
    yield program.with_calls(index, call, call)
    yield unprivileged(program, index)
    yield replace(program, calls=(_DROP_PRIVILEGES, *program.calls, _REGAIN_PRIVILEGES))
    makers = {name: each.name for each in program.calls[:index] for name in each.makes}
    places = [
        (path, node)
        for path, node in call.nodes()
        if isinstance(node, Use) and gives_a_descriptor(makers.get(node.name, ""))
    ]
    # The first is what the call is made on, and with another it would not get here.
    for path, node in places[1:3]:
        for text in _STRANGERS:
            used = call.with_nodes(path, replace(node, name="stranger"))
            yield program.with_calls(index, *library.parse(text).calls, used)


def unprivileged(program: Program, index: int) -> Program:
    """With one call made by a user who has no capability, and owns nothing."""
    return program.with_calls(index, _DROP_PRIVILEGES, program.calls[index], _REGAIN_PRIVILEGES)


def fitted(call: Call) -> Call:
    """An ioctl's number tells how much memory its argument needs."""
    if call.name != "ioctl" or len(call.arguments) < 3 or not isinstance(call.arguments[1], Number):
        return call
    size, argument = call.arguments[1].value >> 16 & 0x3FFF, call.arguments[2]
    if not size:
        return call
    if not (isinstance(argument, Group) and is_pointer(argument)):
        return call.with_nodes((2,), pointer(Data(bytes(size))))
    lacking = size - len(lay_out_call(Call("", (argument,))).memory)
    if lacking <= 0:
        return call
    return call.with_nodes((2,), pointer(*argument.fields, Data(bytes(lacking))))


def resized(call: Call, path: Path, size: int) -> Call | None:
    """If `path` is the size of a plain buffer: with that buffer longer or shorter."""
    if call.at(path) not in (Measure("size"), Measure("size", 4)) or not 0 <= size <= LARGEST_DATA:
        return None
    for index in reversed(range(path[-1])):
        sibling = call.at((*path[:-1], index))
        if isinstance(sibling, Group) and is_pointer(sibling):
            if len(sibling.fields) != 1 or not isinstance(sibling.fields[0], Data):
                return None
            return call.with_nodes((*path[:-1], index, 0), with_size(sibling.fields[0], size))
    return None


def with_size(data: Data, size: int) -> Data:
    if not any(data.content):
        return Data(bytes(size))
    ends_text = data.content.endswith(b"\0") and size > 0
    body = data.content.rstrip(b"\0") if ends_text else data.content
    filled = pattern(size) if body == pattern(len(body)) else (body + pattern(size))[:size]
    return Data(filled[:-1] + b"\0" if ends_text else filled)


def named(node: Number, name: str, library: Library, *, toggled: bool = False) -> Number:
    """With a constant in its place, or with that flag turned on or off."""
    value = library.constants.values[name]
    if not toggled or not node.value:
        return number(value, node.width, node.big_endian, name)
    before = node.label or hex(node.value)
    if node.value & value:
        rest = [part for part in before.split(" | ") if part != name]
        label = " | ".join(rest) if len(rest) == before.count(" | ") else ""
        return number(node.value & ~value, node.width, node.big_endian, label)
    return number(node.value | value, node.width, node.big_endian, f"{before} | {name}")


def is_flag(value: int) -> bool:
    return value > 0 and value.bit_count() == 1


def _boundaries_of(node: Node, library: Library, *, holds_flags: bool) -> Iterator[Node]:
    if isinstance(node, Number):
        values = library.constants.values
        names = library.constants.names_in(node.label)
        mined = [name for name in library.routes.constants if name in values]
        relatives = [each for name in names for each in library.constants.family(name)]
        relatives.sort(key=lambda each: each not in mined)
        flags = holds_flags or len(names) > 1 or all(is_flag(values[each]) for each in relatives)
        for name in dict.fromkeys([*relatives[:_MOST_RELATIVES], *mined[:4]]):
            yield named(node, name, library, toggled=flags and is_flag(values[name]))
        if holds_flags:
            bits = (node.value ^ 1 << bit for bit in range(_MOST_FLAG_BITS))
            yield from (number(each, node.width, node.big_endian) for each in bits)
        plain = (0, -1) if names or holds_flags else (*BOUNDARIES, node.value + 1, node.value - 1)
        yield from (number(each, node.width, node.big_endian) for each in plain)
    elif isinstance(node, Measure) and node.what != "own_checksum":
        yield from (number(each, node.width, node.big_endian) for each in (0, 1, -1, 2**31))
    elif isinstance(node, Use):
        yield number(-1, node.width)
        yield replace(node, offset=1)
    elif isinstance(node, Data) and node.content.endswith(b"\0") and any(node.content):
        yield from (with_size(node, size) for size in (1, 17, 256, 257, 4097))
    elif isinstance(node, Data) and 0 < len(node.content) <= _LARGEST_SEARCHED:
        yield from (Data(bytes([byte]) * len(node.content)) for byte in (0, 1, 0xFF))
    elif is_pointer(node):
        yield from (Number(0), Number(BAD_ADDRESS))


def _in_data(data: Data, seen: int, wanted: int, size: int) -> Iterator[Data]:
    content = data.content
    if len(content) > _LARGEST_SEARCHED:
        return
    old, new = ((each & (1 << 8 * size) - 1).to_bytes(size, "little") for each in (seen, wanted))
    # Zeros match anywhere, so there only whole fields at the start are tried.
    places = range(0, len(content), 1 if seen else max(size, 4))
    matches = [place for place in places if content.startswith(old, place)]
    for place in matches[: _MOST_MATCHES * (1 if seen else 2)]:
        yield Data(content[:place] + new + content[place + size :])
    if seen and size > 1 and (place := content.find(old[::-1])) >= 0:
        yield Data(content[:place] + new[::-1] + content[place + size :])
