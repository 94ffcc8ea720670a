"""Walks the call graph backwards, from functions to those that lead to them."""

import heapq
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from testwright.kernel.routes.corpus import Corpus
from testwright.kernel.routes.entries import LOAD, UNLOAD, known_entries
from testwright.kernel.routes.guest_files import path_of
from testwright.kernel.routes.indirect import Indirect
from testwright.kernel.routes.mentions import Mention, constants_in
from testwright.kernel.routes.pieces import Piece

Key = tuple[str, str]
"""A file and a name."""

ANY_COMMAND = ""
_MOST_FILES = 120
_MOST_HOPS = 16
_TABLES_DEEP = 3
_PASTED = re.compile(r"(\w+)_(show|store|read|write|sops)")
_DEFERS = re.compile(r"\w*INIT_\w*WORK\w*|\w*timer_setup\w*|tasklet_(init|setup)|\w+init_\w*work")
_LOCAL_TABLE = re.compile(r"struct\s+(\w+)\s+\w+(?:\[\w*\])?\s*=\s*\{[^;]*$")
_DECLARES = re.compile(r"DEFINE_|DECLARE_|_OPS$")
_ATTRIBUTE_SUFFIXES = {
    "DEFINE_SHOW_ATTRIBUTE": "_fops",
    "DEFINE_SHOW_STORE_ATTRIBUTE": "_fops",
    "DEFINE_SEQ_ATTRIBUTE": "_fops",
    "DEFINE_PROC_SHOW_ATTRIBUTE": "_proc_ops",
}


@dataclass
class Node:
    piece: Piece
    distance: int
    callers: dict[Key, set[str]] = field(default_factory=dict)
    """Each with the commands under which it comes here. `ANY_COMMAND` is for no test at all."""
    calls: list[str] = field(default_factory=list)
    """The system calls that it is, or that are known to lead straight to it."""
    commands: list[tuple[int, str]] = field(default_factory=list)
    """Those under which it goes on towards a start, with the distance that way."""
    needed: set[str] = field(default_factory=set)
    """The commands that it, or else a function further down, asks for."""

    @property
    def is_call(self) -> bool:
        return "SYSCALL_DEFINE" in self.piece.head


class Walk:
    def __init__(self, corpus: Corpus, indirect: Indirect, call_names: dict[str, str]) -> None:
        """`call_names` gives the system call of each entry point."""
        self.nodes: dict[Key, Node] = {}
        self.constants: list[tuple[int, str]] = []
        self.paths: list[tuple[int, str]] = []
        self.makers: list[tuple[int, Piece]] = []
        """The functions that put a table on the way to use."""
        self._corpus, self._indirect, self._call_names = corpus, indirect, call_names
        self._entries = known_entries()
        self._queue: list[tuple[int, int, Key]] = []
        self._order = itertools.count()
        self._tables: set[Key] = set()
        self._sites: dict[tuple[str, str], list[Mention]] = {}

    def run(self, starts: Iterable[tuple[int, Piece]], most_steps: int, most_bytes: int) -> None:
        for distance, piece in starts:
            self._reach(piece, distance, distance)
        done: set[Key] = set()
        limit = self._corpus.bytes_searched + most_bytes
        while self._queue and len(done) < most_steps and self._corpus.bytes_searched < limit:
            cost, _, key = heapq.heappop(self._queue)
            if key not in done:
                done.add(key)
                self._step(self.nodes[key], cost)

    def calls(self) -> dict[str, int]:
        """With their distances, the nearest first. `LOAD` and `UNLOAD` are among them."""
        found = [
            (node.distance + (not node.is_call), call)
            for node in self.nodes.values()
            for call in node.calls
        ]
        calls: dict[str, int] = {}
        for distance, call in sorted(found, key=lambda each: each[0]):
            calls.setdefault(call, distance)
        return calls

    def _reach(self, piece: Piece, distance: int, cost: int) -> Node:
        key = piece.file, piece.name
        known = key in self.nodes
        node = self.nodes.setdefault(key, Node(piece, distance))
        node.distance = min(node.distance, distance)
        if not known:
            words = piece.head.split()
            node.calls += [LOAD] * ("__init" in words) + [UNLOAD] * ("__exit" in words)
            if piece.name in self._call_names and node.is_call:
                node.calls.append(self._call_names[piece.name])
            node.calls += self._entries.functions.get(piece.name, [])
        ends = node.is_call or piece.name in self._entries.functions or "__init " in piece.head
        if not ends and distance < _MOST_HOPS:
            heapq.heappush(self._queue, (cost, next(self._order), key))
        return node

    def _step(self, node: Node, cost: int) -> None:
        callers = []
        for mention in self._uses(node.piece):
            callers += self._follow(node, mention)
        for mention in self._pasted_uses(node.piece):
            self._handed_over(node, mention)
        # Each of many callers says less of the way than one of few, and so waits longer.
        cost += len({each.piece for each in callers}).bit_length()
        guarded = [(mention, mention.guards()) for mention in callers]
        # An outer switch often hands whole families of commands to an inner one.
        outer = {each.piece for each, guards in guarded if node.needed & set(guards.commands)}
        for mention, guards in guarded:
            caller = self._reach(mention.piece, node.distance + 1, cost)
            key = mention.piece.file, mention.piece.name
            node.callers.setdefault(key, set()).update(guards.commands or [ANY_COMMAND])
            narrowed = mention.piece in outer
            commands = [each for each in guards.commands if each in node.needed or not narrowed]
            caller.commands += [(node.distance + 1, each) for each in commands]
            caller.needed.update(commands or node.needed)
            others = set(guards.commands).difference(commands)
            constants = [each for each in guards.constants if each not in others]
            self._note_constants(constants, node.distance + 1)

    def _follow(self, node: Node, mention: Mention) -> list[Mention]:
        """Notes what a mention tells, and gives the places that make it run."""
        piece = mention.piece
        if piece.runs and (mention.is_call or not node.piece.runs):
            return [mention]
        if self._handed_over(node, mention):
            return []
        if piece.kind == "variable":
            return self._in_table(node, mention)
        if not piece.runs:
            return []
        callee, arguments = mention.receiver
        found = []
        if member := mention.member:
            table = _LOCAL_TABLE.search(piece.text, 0, mention.place)
            found = self._through(node, table[1] if table else "", member, piece.file)
        elif _DEFERS.fullmatch(callee) and (item := re.findall(r"\w+", "".join(arguments[:1]))):
            found = self._indirect.starters(item[-1], piece.file)
        elif callee.startswith("single_open"):
            node.calls.append("read")
        if "_init " in piece.head:
            return found  # it only registers the function
        if found:
            self.makers.append((node.distance + 1, piece))
        return [*found, mention]

    def _handed_over(self, node: Node, mention: Mention) -> bool:
        """Whether the function goes to a known receiver, or to a macro that makes a variable."""
        callee, arguments = mention.receiver
        if receiver := self._entries.receiver(callee):
            node.calls += receiver.calls
            self._note_constants(constants_in(", ".join(arguments)), node.distance + 1)
            self._note_path(mention, node.distance + 1)
            return True
        if mention.piece.kind != "invocation" or not arguments or not _DECLARES.search(callee):
            return False
        name = arguments[0] + _ATTRIBUTE_SUFFIXES.get(callee, "")
        text = mention.piece.text
        if name.isidentifier() and "ATTRIBUTE" in callee:
            node.calls += ["read", "write"]
            self._table(node, Piece(mention.piece.file, "variable", name, text), node.distance + 1)
        elif name.isidentifier():
            self._run_by_users(node, Piece(mention.piece.file, "variable", name, text))
        return True

    def _in_table(self, node: Node, mention: Mention) -> list[Mention]:
        table, member = mention.piece, mention.member
        self._note_constants(constants_in(mention.entry), node.distance + 1)
        self._note_path(mention, node.distance + 1)
        self._table(node, table, node.distance + 1)
        known = self._entries.member_calls(table.struct, member)
        if known is not None and table.struct not in self._entries.borrowed:
            node.calls += known
            return []
        found = self._through(node, table.struct, member, table.file) if member else []
        if not found:
            self._run_by_users(node, table)
        return found

    def _through(self, node: Node, struct: str, member: str, home: str) -> list[Mention]:
        known = self._entries.member_calls(struct, member)
        node.calls += known or []
        if known is not None or struct in self._entries.borrowed:
            return []
        key = struct or home, member
        if key not in self._sites:
            self._sites[key] = self._indirect.callers(struct, member, home)
        return self._sites[key]

    def _run_by_users(self, node: Node, variable: Piece) -> None:
        self._reach(variable, node.distance, node.distance + 1)
        node.callers[variable.file, variable.name] = {ANY_COMMAND}

    def _table(self, node: Node, table: Piece, distance: int, depth: int = 0) -> None:
        """Finds the files and the makers of the objects that have a table."""
        if (table.file, table.name) in self._tables or depth == _TABLES_DEEP:
            return
        self._tables.add((table.file, table.name))
        for mention in self._uses(table):
            self._note_path(mention, distance)
            if receiver := self._entries.receiver(mention.receiver[0]):
                node.calls += [] if receiver.path else receiver.calls
            elif mention.piece.runs:
                self.makers.append((distance, mention.piece))
            elif mention.piece.kind == "variable":
                self._note_constants(constants_in(mention.entry), distance + 1)
                self.makers.append((distance, table))
                self._table(node, mention.piece, distance + 1, depth + 1)

    def _uses(self, used: Piece) -> list[Mention]:
        found = []
        for file in self._corpus.files_using(used)[:_MOST_FILES]:
            places = self._corpus.pieces(file).mentions(used.name)
            elsewhere = file != used.file
            if (
                elsewhere
                and file.endswith(".c")
                and any(p.name == used.name for p, _ in places if p.kind != "invocation")
            ):
                continue  # it has one of its own
            for piece, place in places:
                mention = Mention(piece, place, used.name)
                # A plain word that is not called is more likely someone's local variable.
                doubtful = elsewhere and piece.runs and "_" not in used.name and not mention.is_call
                if mention.is_use and not doubtful and piece.name != used.name:
                    found.append(mention)
        return found

    def _pasted_uses(self, used: Piece) -> list[Mention]:
        """DEVICE_ATTR_RO(size) and its like name `size_show` by the first half."""
        pasted = _PASTED.fullmatch(used.name)
        places = self._corpus.mentions(pasted[1], [used.file]) if pasted else ()
        mentions = [Mention(piece, place, pasted[1]) for piece, place in places if pasted]
        return [
            each
            for each in mentions
            if not each.piece.runs and each.is_use and "ATTR" in each.receiver[0]
        ]

    def _note_constants(self, names: Iterable[str], distance: int) -> None:
        self.constants += [(distance, name) for name in names]

    def _note_path(self, mention: Mention, distance: int) -> None:
        if path := path_of(mention, self._corpus):
            self.paths.append((distance, path))
