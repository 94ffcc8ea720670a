"""The ways from user space to some functions of the kernel.

It reads source and resolves no #if, so it may name ways that a kernel lacks, and miss some.
What a program really reaches is for coverage to say.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from pydantic import BaseModel

from testwright.environments.machine import KernelFacts
from testwright.kernel.options.source import Source
from testwright.kernel.routes.call_table import read_table
from testwright.kernel.routes.corpus import Corpus
from testwright.kernel.routes.entries import LOAD, UNLOAD, known_entries
from testwright.kernel.routes.guest_files import tunables
from testwright.kernel.routes.headers import include_name, is_private, is_uapi
from testwright.kernel.routes.indirect import Indirect
from testwright.kernel.routes.mentions import commands_in, constants_in
from testwright.kernel.routes.pieces import Piece
from testwright.kernel.routes.signatures import read_signatures
from testwright.kernel.routes.walk import ANY_COMMAND, Node, Walk

_MOST_STEPS, _MOST_BYTES = 400, 16_000_000
_MOST_MAKER_STEPS, _MOST_MAKER_BYTES = 100, 4_000_000
_MOST_FUNCTIONS = 400
_MOST_CONSTANTS = 200
_MOST_REQUESTS = 200
_MOST_PATHS = 40
_MOST_HEADERS = 12
_MOST_DEFINING_HEADERS = 8
_COMMAND_HOPS = 7
_Found = TypeVar("_Found")


class Routes(BaseModel):
    """Everything is in order, the nearest first. Distances are in hops from a start."""

    calls: dict[str, int] = {}
    """By the names of the system call table."""
    makers: dict[str, int] = {}
    """The calls that create an object whose operation table is on the way."""
    functions: list[tuple[str, str, int]] = []
    """File, name and distance."""
    paths: list[str] = []
    """Globs of guest files, in which `**` stands for any number of folders, or none."""
    constants: list[str] = []
    """Names in the starts, and in the conditions under which callers reach them."""
    requests: list[tuple[str, str]] = []
    """A call such as ioctl, and a command that leads it to a start."""
    headers: list[str] = []
    """As `read_constants` takes them."""
    at_load: bool = False
    """Reached from an initcall, a module's init function or a driver's probe."""
    at_unload: bool = False


def find_routes(
    source: Source, files: Collection[str], starts: Sequence[tuple[str, str]], facts: KernelFacts
) -> Routes:
    """`files` are the built C files, and each start is a file and a name in its `Outline`."""
    if not starts:
        return Routes()
    corpus = Corpus(source, files, also=[file for file, _ in starts], arch=facts.source_arch)
    offered = read_signatures(source, files, facts)
    call_names = {row.entry: row.name for row in read_table(source, facts) if row.name in offered}
    pieces = [
        piece
        for file, name in starts
        if file in source and name
        for piece in corpus.pieces(file).defining(name) or [Piece(file, "function", name, "")]
    ]
    indirect = Indirect(corpus)
    walk, making = Walk(corpus, indirect, call_names), Walk(corpus, indirect, call_names)
    walk.run([(0, piece) for piece in pieces], _MOST_STEPS, _MOST_BYTES)
    making.run(walk.makers, _MOST_MAKER_STEPS, _MOST_MAKER_BYTES)

    for piece in pieces:
        walk.nodes[piece.file, piece.name].commands += [(0, c) for c in commands_in(piece)]
    nodes = sorted(walk.nodes.values(), key=lambda node: node.distance)
    calls = walk.calls()
    requests = _nearest(
        (distance, (call, command))
        for node in nodes
        for distance, command in dict.fromkeys(node.commands)
        for call in _calls_taking(command, node, walk)
        if call in offered
    )
    own = [(0, name) for piece in pieces for name in constants_in(piece.text[piece.body :])]
    constants = _nearest(own + walk.constants)[:_MOST_CONSTANTS]
    paths = walk.paths + [(2, path) for piece in pieces for path in tunables(piece, corpus)]
    functions = [(n.piece.file, n.piece.name, n.distance) for n in nodes if n.piece.runs]
    commands = [name for node in nodes for hops, name in node.commands if hops < _COMMAND_HOPS]
    return Routes(
        calls={call: hops for call, hops in calls.items() if call in offered},
        makers={call: hops for call, hops in making.calls().items() if call in offered},
        functions=functions[:_MOST_FUNCTIONS],
        paths=_nearest(paths)[:_MOST_PATHS],
        constants=constants,
        requests=requests[:_MOST_REQUESTS],
        headers=_headers(source, corpus, [piece.file for piece in pieces], commands + constants),
        at_load=LOAD in calls,
        at_unload=UNLOAD in calls,
    )


def _nearest(found: Iterable[tuple[int, _Found]]) -> list[_Found]:
    return list(dict.fromkeys(each for _, each in sorted(found, key=lambda pair: pair[0])))


def _calls_taking(command: str, node: Node, walk: Walk) -> list[str]:
    """The nearest calls that hand a command down to a function.

    There are none for a subcommand, since a caller on the way asks for another command.
    """
    level = [node]
    for _ in range(_COMMAND_HOPS):
        calls = [call for each in level for call in each.calls]
        if calls := list(filter(known_entries().takes_command, calls)):
            return calls
        above = {
            key
            for each in level
            for key, commands in each.callers.items()
            if command in commands or ANY_COMMAND in commands
        }
        level = [walk.nodes[key] for key in sorted(above)]
    return []


def _headers(
    source: Source, corpus: Corpus, files: Sequence[str], constants: Sequence[str]
) -> list[str]:
    def of_use(paths: Iterable[str]) -> list[str]:
        names = [
            include_name(path).replace("asm-generic/", "asm/")
            for path in paths
            if path.endswith(".h")
            and (
                is_private(path)
                or is_uapi(path)
                or path.replace("include/", "include/uapi/", 1) in source
            )
        ]
        return [name for name in dict.fromkeys(names) if name not in known_entries().plain_headers]

    defining = of_use(path for name in dict.fromkeys(constants) for path in _defining(corpus, name))
    direct = of_use(path for file in files for path in (file, *corpus.includes.get(file, [])))
    ranked = [*defining[:_MOST_DEFINING_HEADERS], *direct, *defining]
    return list(dict.fromkeys(ranked))[:_MOST_HEADERS]


def _defining(corpus: Corpus, name: str) -> list[str]:
    """The first header that has the name as a macro or an enum value, if any."""
    definition = re.compile(rf"{name}(?:(?<=define\s{name})\s|(?<=\n\t{name})\s*[,=/}}])")
    headers = [file for file in corpus.files_with(name) if file.endswith(".h")]
    headers.sort(key=lambda file: not is_uapi(file))
    return next(([file] for file in headers if definition.search(corpus.texts[file])), [])
