"""Programs that no example shows, made from signatures and from the routes to a change."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from testwright.kernel.programs import variants
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.program import Call, Measure, Node, Number, Program, Use, is_pointer
from testwright.kernel.programs.traits import Resource, made_by, traits

_MOST_CALLS_DERIVED = 12
_MOST_OBJECTS = 6
_MOST_REQUESTS = 12
_ON_DESCRIPTORS = ("read", "write", "lseek", "poll", "ppoll", "fstat", "ioctl", "mmap", "fsync")
_WRITTEN = ("0", "1", "2", "-1", "64", "4096", "2147483647", "2147483648", "on", "")
# Where the constant of a request goes.
_REQUEST_PARAMETERS = ("cmd", "option", "optname", "op", "request", "behavior", "advice")


def derived(library: Library, paths: Sequence[str]) -> Iterator[Program]:
    """`paths` are the guest's files whose handlers lead to the change."""
    routes, signatures = library.routes, library.signatures
    calls = sorted(routes.calls.keys() & signatures.keys(), key=lambda n: (routes.calls[n], n))
    makers = sorted(routes.makers.keys() & signatures.keys(), key=lambda n: (routes.makers[n], n))
    objects = [
        *(library.parse(f"it = openat(-100, {path!r}, 0o4002, 0)") for path in paths[:3]),
        *_objects(library, makers[:_MOST_OBJECTS]),
    ]
    for path in paths:
        yield from _on_path(library, path)
    for name, constant in routes.requests[:_MOST_REQUESTS]:
        if name in signatures and constant in library.constants.values:
            yield from _requests(library, name, constant, objects)
    for name in calls[:_MOST_CALLS_DERIVED]:
        for program in _with_call(library, name, objects):
            yield program
            yield from _other_values(library, program)
            if not library.is_familiar(name):
                yield from _as_descriptor(library, program)


def _objects(library: Library, makers: Iterable[str]) -> Iterator[Program]:
    """Programs that end with one of those calls having made `it`."""
    for maker in makers:
        places = (
            (example, index)
            for example in library.examples
            for index, call in enumerate(example.calls)
            if call.name == maker and call.makes
        )
        found = {
            tuple(example.calls[each] for each in example.needed_for(index)): example.folder
            for example, index in places
        }
        for calls, folder in itertools.islice(found.items(), 2):
            yield Program(calls, folder)


def _with_call(library: Library, name: str, objects: Sequence[Program]) -> Iterator[Program]:
    """The call with ordinary arguments, once on each thing that it might take."""
    parameters = [f"{each.type} {each.name}" for each in library.signatures[name].parameters]
    values = [_values(library, each)[0] for each in parameters]
    if not any(map(is_pointer, values)):
        values = [Number(4096) if each == Measure("size") else each for each in values]
    result = "made" if made_by(name) else ""
    kinds = {i: kind for i, each in enumerate(parameters) if (kind := _resource_taken(each))}
    if not kinds:
        makes_file = library.parse(traits().resources[0].make[0]).calls[:1]
        uses_file = any('"derived"' in _rule(each)[0] for each in parameters)
        for folder in library.folders if uses_file else library.folders[:1]:
            yield Program((*makes_file * uses_file, Call(name, tuple(values), result)), folder)
        return
    kind = next(iter(kinds.values()))
    own = [replace(library.parse(text), folder=f) for text in kind.make for f in library.folders]
    for start in [*(each for each in objects if made_by(each.calls[-1].name) is kind), *own]:
        variable = "it" if start in own else start.calls[-1].makes[-1]
        arguments = [Use(variable) if kinds.get(i) is kind else v for i, v in enumerate(values)]
        yield replace(start, calls=(*start.calls, Call(name, tuple(arguments), result)))


def _other_values(library: Library, program: Program) -> Iterator[Program]:
    *_, call = program.calls
    if library.is_familiar(call.name):
        return
    for index, parameter in enumerate(library.signatures[call.name].parameters):
        if not isinstance(call.arguments[index], Use):
            for value in _values(library, f"{parameter.type} {parameter.name}")[1:]:
                yield program.with_calls(len(program.calls) - 1, call.with_nodes((index,), value))


def _as_descriptor(library: Library, program: Program) -> Iterator[Program]:
    """What an unknown call gives may be a descriptor."""
    start = replace(program, calls=(*program.calls[:-1], replace(program.calls[-1], result="new")))
    for name in _ON_DESCRIPTORS:
        for each in (
            itertools.islice(_with_call(library, name, ()), 1) if name in library.signatures else ()
        ):
            call = each.calls[-1]
            for path, node in call.nodes():
                call = call.with_nodes(path, Use("new")) if isinstance(node, Use) else call
            yield replace(start, calls=(*start.calls, call))


def _requests(
    library: Library, name: str, constant: str, objects: Sequence[Program]
) -> Iterator[Program]:
    """Such as an ioctl with one command, in the examples' ways and in a derived one."""
    names = [each.name for each in library.signatures[name].parameters]
    place = next((names.index(each) for each in _REQUEST_PARAMETERS if each in names), None)
    if place is None:
        return
    value = Number(library.constants.values[constant] % 2**64, label=constant)
    kin = {constant, *library.constants.family(constant)}
    alike = (
        (example, index)
        for example in library.examples
        for index, call in enumerate(example.calls)
        if call.name == name
        and place < len(call.arguments)
        and isinstance(old := call.arguments[place], Number)
        and old.label in kin
    )
    starts = [(each, len(each.calls) - 1) for each in _with_call(library, name, objects)]
    for program, index in [*itertools.islice(alike, 4), *starts]:
        yield program.with_calls(
            index, variants.fitted(program.calls[index].with_nodes((place,), value))
        )


def _on_path(library: Library, path: str) -> Iterator[Program]:
    reading = f"file = openat(-100, {path!r}, 0o4000, 0)\nread(file, out(4000), size)"
    yield library.parse(f"{reading}\nlseek(file, 1, 0)\nread(file, out(7), size)")
    for text in _WRITTEN:
        line = f"{text}\n".encode()
        writing = f"setting = openat(-100, {path!r}, 0o4001, 0)\nwrite(setting, {line!r}, size)"
        yield library.parse(f"{writing}\n{reading}")


def _resource_taken(parameter: str) -> Resource | None:
    if parameter.endswith(("dfd", "dirfd")) and not parameter.endswith(("pidfd", "oldfd")):
        return None
    return next((each for each in traits().resources if each.parameter.search(parameter)), None)


def _rule(parameter: str) -> list[str]:
    return next(rule.values for rule in traits().parameters if rule.match.search(parameter))


def _values(library: Library, parameter: str) -> tuple[Node, ...]:
    return library.parse(f"call({', '.join(_rule(parameter))})").calls[0].arguments
