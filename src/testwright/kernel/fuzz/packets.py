"""Programs that send packets from inside the guest, and the mutations that suit a packet."""

import functools
import random
import re
import tomllib
from importlib import resources

from testwright.kernel.programs.language import Malformed
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.program import Call, Data, Group, Program

SCENE = "net"
_BLANK = re.compile(r"<([\w|.]+)([*+]?)>")
_MOST_PARTS_A_KIND = 200
Outline = tuple[int, ...]


@functools.cache
def _grammar() -> dict[str, list[str]]:
    return tomllib.loads(resources.files(__package__).joinpath("packets.toml").read_text("utf-8"))


def expanded(text: str, chance: random.Random) -> str:
    def filled(blank: re.Match[str]) -> str:
        name, repeated = blank.groups()
        if repeated:
            count = chance.choice((1, 1, 2, 3) if repeated == "+" else (0, 0, 1, 2, 3))
            return expanded(f"<{name}>, " * count, chance)
        if ".." in name:
            return str(chance.randint(*map(int, name.split(".."))))
        return expanded(chance.choice(name.split("|") if "|" in name else _grammar()[name]), chance)

    return _BLANK.sub(filled, text)


class Packets:
    def __init__(self, library: Library, chance: random.Random) -> None:
        self._library, self._chance = library, chance
        self._parts: dict[Outline, dict[Group, None]] = {}
        """The options and inner headers that each kind of header has been seen with."""

    def program(self) -> Program | None:
        """None if this kernel lacks one of its constants or calls."""
        try:
            program = self._library.parse(expanded("<program>", self._chance))
        except Malformed:
            return None
        for call in program.calls:
            for _, header in call.in_frames():
                if isinstance(header, Group):
                    known = self._parts.setdefault(_outline(header), {})
                    if len(known) < _MOST_PARTS_A_KIND:
                        known |= {each: None for each in header.fields if isinstance(each, Group)}
        return program if self._library.fits(program) else None

    def restructured(self, call: Call) -> Call:
        """With an option or header added, replaced, repeated or dropped, or with a field cut."""
        chance, fields = self._chance, list(call.in_frames())
        groups = [(path, node) for path, node in fields if isinstance(node, Group)]
        hosts = [(path, node) for path, node in groups if self._parts.get(_outline(node))]
        kind = chance.random()
        if hosts and kind < 0.5:
            path, host = chance.choice(hosts)
            part = chance.choice(list(self._parts[_outline(host)]))
            places = [i for i, each in enumerate(host.fields) if isinstance(each, Group)]
            place = chance.choice([*places, len(host.fields)])
            rest = host.fields[place + (kind < 0.15) :]
            return call.with_nodes(path, Group(host.kind, (*host.fields[:place], part, *rest)))
        if groups and kind < 0.75:
            path, group = chance.choice(groups)
            return call.with_nodes(path, *[group] * chance.choice((0, 0, 2, 2, 4, 9)))
        if not groups:
            return call
        path, group = chance.choice(groups)
        more = (Data(chance.randbytes(chance.choice((1, 2, 4, 8, 16, 32)))),)
        cut = group.fields[: chance.randrange(len(group.fields) + 1)]
        return call.with_nodes(path, Group(group.kind, cut if kind < 0.85 else group.fields + more))


def _outline(header: Group) -> Outline:
    """The widths of its first fields, by which a kind of header is known after any mutation."""
    plain = [each for each in header.fields[:8] if not isinstance(each, Group)]
    return tuple(0 if isinstance(each, Data) else each.width for each in plain)
