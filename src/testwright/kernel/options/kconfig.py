"""The options that a tree's Kconfig files define for one architecture.

It only serves to make proposals, which the kernel's own `conf` then judges. So macros are not run
but taken to give y, and what cannot be parsed is left for `conf` to complain about.
"""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from testwright.errors import UsageError
from testwright.kernel.options.expression import And, Expression, Or, parse
from testwright.kernel.options.kconfig_syntax import CLOSERS, DEFINERS, OPENERS, statements
from testwright.kernel.options.source import Source, of_other_architecture, read_texts

_TYPES = ("bool", "tristate", "int", "hex", "string")
_CONDITIONAL = re.compile(r"""((?:"(?:\\.|[^"\\])*"|'[^']*'|[^"'])*?)\s*\bif\b(.*)""")
_NAME = re.compile(r"\w+")


@dataclass(eq=False, slots=True)
class Entry:
    """One `config`, `menu`, `choice` or `if`. Expressions stay text until they are needed."""

    keyword: str
    name: str
    parent: "Entry | None"
    kind: str = ""
    optional: bool = False
    probes_toolchain: bool = False
    selects: list[str] = field(default_factory=list)
    depends: list[str] = field(default_factory=list)
    visible_if: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    defaults: list[tuple[str, str]] = field(default_factory=list)

    def lineage(self) -> list["Entry"]:
        return [*self.parent.lineage(), self] if self.parent else [self]

    def dependency(self, *more: str) -> Expression:
        texts = [text for entry in self.lineage() for text in entry.depends]
        return And(tuple(_expression(text) for text in (*texts, *more) if text != "y"))


@dataclass(eq=False)
class Option:
    """A symbol, or a choice, whose value is then the name of the chosen member."""

    name: str
    entries: list[Entry] = field(default_factory=list)
    selected_by: list[tuple[Entry, str]] = field(default_factory=list)
    implied_by: list[tuple[Entry, str]] = field(default_factory=list)
    choice: "Option | None" = None
    members: list["Option"] = field(default_factory=list)

    @cached_property
    def kind(self) -> str:
        return next((entry.kind for entry in self.entries if entry.kind), "bool")

    @cached_property
    def dependency(self) -> Expression:
        return Or(tuple(entry.dependency() for entry in self.entries))

    @cached_property
    def visibility(self) -> Expression:
        return Or(
            tuple(
                entry.dependency(prompt, *(t for e in entry.lineage() for t in e.visible_if))
                for entry in self.entries
                for prompt in entry.prompts
            )
        )

    @cached_property
    def defaults(self) -> list[tuple[Expression, Expression]]:
        """Each value with its condition. The first that applies counts."""
        return [
            (_expression(value), entry.dependency(condition))
            for entry in self.entries
            for value, condition in entry.defaults
        ]

    @cached_property
    def selections(self) -> tuple[Expression, ...]:
        return _reverse_dependencies(self.selected_by)

    @cached_property
    def implications(self) -> tuple[Expression, ...]:
        return _reverse_dependencies(self.implied_by)


def _reverse_dependencies(causes: list[tuple[Entry, str]]) -> tuple[Expression, ...]:
    return tuple(And((entry.name, entry.dependency(condition))) for entry, condition in causes)


class Kconfig:
    def __init__(self, source: Source, srcarch: str) -> None:
        self.srcarch = srcarch
        self._source = source
        self._texts = read_texts(
            source,
            (
                path
                for path in source.listing
                if "Kconfig" in path and not of_other_architecture(path, srcarch)
            ),
        )
        self._named: dict[str, Option] = {}
        self._choices: dict[Entry, Option] = {}
        self._read("Kconfig", None, ())
        self.options = {name: option for name, option in self._named.items() if option.entries}
        self.readers = self._readers()

    def _option(self, name: str) -> Option:
        if name not in self._named:
            self._named[name] = Option(name)
        return self._named[name]

    def _read(self, path: str, block: Entry | None, trail: tuple[str, ...]) -> None:
        if path in trail or path not in self._source:
            return
        entry = Entry("", "", None)
        for _, _, keyword, rest in statements(self._texts.get(path) or self._source.text(path)):
            if "$(" in rest:
                entry.probes_toolchain |= keyword == "depends"
                rest = _without_macros(re.sub(r"\$\((SRC)?ARCH\)", self.srcarch, rest))
            if keyword in DEFINERS:
                entry = Entry(keyword, rest, block)
                self._option(rest).entries.append(entry)
            elif keyword in OPENERS:
                entry = block = Entry(keyword, "", block, depends=[rest] * (keyword == "if"))
                if keyword == "choice":
                    self._choices[entry] = self._option(f"<choice {len(self._choices)}>")
                    self._choices[entry].entries.append(entry)
            elif keyword in CLOSERS:
                block = block.parent if block else None
            elif keyword == "source":
                self._read(posixpath.normpath(rest.strip("\"'")), block, (*trail, path))
            elif keyword == "comment":
                entry = Entry(keyword, "", block)
            else:
                self._add_property(entry, keyword, rest)

    def _add_property(self, entry: Entry, keyword: str, rest: str) -> None:
        match = _CONDITIONAL.fullmatch(rest) if "if" in rest else None
        value, condition = match.groups() if match else (rest, "y")
        if keyword == "depends":
            value = value.removeprefix("on")
            entry.depends.append(f"({value}) || !({condition})" if match else value)
        elif keyword == "select":
            entry.selects.append(value)
            self._option(value).selected_by.append((entry, condition))
        elif keyword == "imply":
            self._option(value).implied_by.append((entry, condition))
        elif keyword in ("default", "def_bool", "def_tristate"):
            entry.kind = keyword.partition("_")[2] or entry.kind
            entry.defaults.append((value, condition))
        elif keyword in _TYPES or keyword == "prompt":
            entry.kind = entry.kind if keyword == "prompt" else keyword
            entry.prompts += [condition] * bool(value)
        elif keyword == "visible":
            entry.visible_if.append(condition)
        elif keyword == "optional":
            entry.optional = True

    def _readers(self) -> dict[str, list[Option]]:
        """For each name, the options whose value may change with it. Also fills the choices."""
        readers: dict[str, list[Option]] = defaultdict(list)
        for option in self.options.values():
            texts = []
            for entry in option.entries:
                for each in entry.lineage():
                    texts += each.depends + each.visible_if
                    if each.keyword == "choice" and each is not entry:
                        _join_choice(self._choices[each], option, entry)
                texts += entry.prompts
                texts += (text for default in entry.defaults for text in default)
            for cause, condition in option.selected_by + option.implied_by:
                texts += (cause.name, condition)
            for name in set(_NAME.findall(" ".join(texts))):
                readers[name].append(option)
        return readers


def _join_choice(choice: Option, option: Option, entry: Entry) -> None:
    """An entry that depends on a member hangs below it, and is no member itself."""
    needed = _NAME.findall(" ".join(text for each in entry.lineage() for text in each.depends))
    if not option.choice and not any(member.name in needed for member in choice.members):
        option.choice = choice
        choice.members.append(option)


def _without_macros(text: str) -> str:
    while (start := text.find("$(")) >= 0:
        depth, end = 1, start + 2
        while depth and end < len(text):
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        text = f"{text[:start]}y{text[end:]}"
    return text


def _expression(text: str) -> Expression:
    try:
        return parse(text)
    except UsageError:
        return "y"
