"""Makes a program smaller while it still shows what it showed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from testwright.kernel.programs.library import Library
from testwright.kernel.programs.mutate import is_sound
from testwright.kernel.programs.program import Data, Group, Number, Program
from testwright.kernel.programs.variants import named, with_size

_MOST_CANDIDATES = 48


class Marked(NamedTuple):
    program: Program
    call: int | None
    """The one that has to stay."""


def shrunk(
    start: Marked,
    library: Library,
    first_showing: Callable[[Sequence[Marked]], int | None],
    rounds: int,
) -> Marked:
    """`first_showing` is given many at once, since a batch costs little more than one program."""
    best, tried = start, {start}
    for _ in range(rounds):
        candidates = [each for each in simpler(best, library) if each not in tried]
        found = first_showing(candidates) if candidates else None
        if found is None:
            break
        tried.update(candidates[: found + 1])
        best = candidates[found]
    return best


def simpler(marked: Marked, library: Library) -> list[Marked]:
    """The simplest first."""
    program, call = marked
    everything = range(len(program.calls))
    if call is None:
        subsets = [program.needed_for(index) for index in everything]
        subsets += [list(everything[:end]) for end in everything[1:]]
    else:
        needed = program.needed_for(call)
        subsets = [needed, list(everything[: call + 1])]
        subsets += [sorted({*needed, *program.needed_for(other)}) for other in everything]
    subsets += [
        [index for index in everything if index != gone] for gone in everything if gone != call
    ]
    fewer = [
        Marked(
            replace(program, calls=tuple(program.calls[i] for i in kept)),
            None if call is None else kept.index(call),
        )
        for kept in sorted(subsets, key=len)
        if 0 < len(kept) < len(program.calls)
    ]
    changed = (*_with_shorter_frames(program), *_with_plainer_arguments(program, library))
    plainer = [Marked(each, call) for each in changed]
    sound = (each for each in dict.fromkeys(fewer + plainer) if is_sound(each.program))
    return list(sound)[:_MOST_CANDIDATES]


def _with_shorter_frames(program: Program) -> Iterator[Program]:
    """Without one of its options, inner headers or payloads."""
    for index, call in enumerate(program.calls):
        for path, node in call.in_frames():
            if isinstance(node, Group | Data):
                yield program.with_calls(index, call.with_nodes(path))


def _with_plainer_arguments(program: Program, library: Library) -> Iterator[Program]:
    for index, call in reversed(list(enumerate(program.calls))):
        # With other addresses and ports a packet is no simpler.
        framed = {path for path, node in call.in_frames() if isinstance(node, Number)}
        for path, node in call.nodes():
            if path in framed:
                continue
            if isinstance(node, Group) and node.kind == "attr":
                yield program.with_calls(index, call.with_nodes(path))
            elif isinstance(node, Data) and len(node.content) > 256:
                yield program.with_calls(index, call.with_nodes(path, with_size(node, 64)))
            elif isinstance(node, Number):
                names = library.constants.names_in(node.label)
                others = [named(node, name, library, toggled=True) for name in names[1:]]
                if node.value > 16 and not names:
                    others += [replace(node, value=value) for value in (0, 1)]
                yield from (
                    program.with_calls(index, call.with_nodes(path, each)) for each in others
                )
