"""Cuts a C file into its top-level definitions.

It follows brackets and knows no grammar, because a grammar loses its way in the kernel's
macros, annotations and #ifdefs. Types come later, from the compiler.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from testwright.kernel.change.lexer import CHARACTER, KEYWORDS, STRING, code_lines, identifiers

Kind = Literal["function", "macro", "type", "variable", "other"]
_TOKEN = re.compile(rf"{STRING}|{CHARACTER}|\w+|\S")
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(\w*)(\([^)]*\))?")
_ANNOTATION = re.compile(
    r"__(attribute__|attribute_const__|(cond_)?acquires|releases|must_hold|printf|scanf|aligned"
    r"|section|(re)?alloc_size|diagnose_as|assume_aligned|counted_by)|typeof|__typeof__"
)


@dataclass(frozen=True)
class Definition:
    kind: Kind
    name: str
    first: int
    last: int
    code: str
    head: str = ""
    """A function's text before its body, or a macro's list of parameters."""
    names: frozenset[str] = frozenset()
    """All that it defines, such as an enum's values."""

    @property
    def static(self) -> bool:
        return bool(re.search(r"\bstatic\b", self.head))

    @property
    def plain_function(self) -> bool:
        """False where a macro, such as SYSCALL_DEFINE1, writes the function's head."""
        return self.kind == "function" and bool(re.search(rf"\b{self.name}\s*\(", self.head))

    @functools.cached_property
    def mentions(self) -> set[str]:
        return identifiers(self.code) - self.names


class _Token(NamedTuple):
    text: str
    line: int
    column: int


class Outline:
    def __init__(self, text: str) -> None:
        self.raw_lines = text.split("\n")
        self.lines = code_lines(text)
        self.definitions: list[Definition] = []
        for statement, is_function in _statements(self._tokens()):
            self.definitions.append(self._define(statement, is_function))
        self.functions = [each for each in self.definitions if each.kind == "function"]

    def at(self, line: int) -> Definition | None:
        """The outermost definition that holds a line."""
        holders = [each for each in self.definitions if each.first <= line <= each.last]
        return min(holders, key=lambda each: each.first, default=None)

    def comment_above(self, definition: Definition) -> str:
        top = definition.first - 1
        while top > 0 and not self.lines[top - 1]:
            top -= 1
        return "\n".join(self.raw_lines[top : definition.first - 1])

    def statement_at(self, line: int) -> range:
        """The lines of the statement, or the head of an `if` or loop, that a line is part of."""
        definition = self.at(line)
        if not definition:
            return range(line, line + 1)
        start, depth = definition.first, 0
        for number in range(definition.first, definition.last + 1):
            code = re.sub(f"{STRING}|{CHARACTER}", '""', self.lines[number - 1]).strip()
            depth += code.count("(") - code.count(")")
            following = self.lines[number].lstrip() if number < len(self.lines) else ""
            ends = not code or code.startswith("#") or re.search(r"([;{}:)]|\belse|\bdo)$", code)
            if depth <= 0 and ends and not following.startswith(("?", ":", "&&", "||", "|")):
                if number >= line:
                    return range(start, number + 1)
                start, depth = number + 1, 0
        return range(start, definition.last + 1)

    def _tokens(self) -> Iterator[_Token]:
        """The tokens of the code, with conditionals as tokens of their own. Notes the macros."""
        numbered = enumerate(self.lines, 1)
        for number, line in numbered:
            directive = _DIRECTIVE.match(line)
            if not directive:
                for token in _TOKEN.finditer(line):
                    yield _Token(token[0], number, token.start())
                continue
            last = number
            while line.endswith("\\") and last < len(self.lines):
                last, line = next(numbered)
            if directive[1] == "define":
                code = "\n".join(self.lines[number - 1 : last])
                header = _DIRECTIVE.match(code.replace("\\\n", " "))
                parameters = (header and header[3]) or ""
                names = frozenset({directive[2]})
                self.definitions.append(
                    Definition("macro", directive[2], number, last, code, parameters, names)
                )
            elif directive[1].startswith(("if", "el", "endif")):
                yield _Token("#" + directive[1][:2], number, 0)

    def _define(self, tokens: list[_Token], is_function: bool) -> Definition:
        first, last = tokens[0].line, tokens[-1].line
        code = "\n".join(self.lines[first - 1 : last])
        words = [token.text for token in tokens]
        if is_function:
            head = words[: words.index("{")]
            name = _function_name(head)
            return Definition(
                "function", name, first, last, code, " ".join(head), frozenset({name})
            )
        kind, names = _declared(words)
        return Definition(kind, names[0] if names else "", first, last, code, "", frozenset(names))


def _statements(tokens: Iterator[_Token]) -> Iterator[tuple[list[_Token], bool]]:
    """Each top-level statement, and whether it defines a function."""
    current: list[_Token] = []
    depth, is_function = 0, False
    depths_at_if: list[int] = []
    for token in tokens:
        if token.text in ("#if", "#el", "#en"):
            # Each branch may open the same bracket.
            if token.text == "#if":
                depths_at_if.append(depth)
            elif depths_at_if and token.text == "#el":
                depth = depths_at_if[-1]
            elif depths_at_if:
                depths_at_if.pop()
            continue
        if depth == 0 and token.column == 0 and token.text != "{" and _is_bare_macro(current):
            yield current, False
            current = []
        if token.text == "{" and depth == 0 and not is_function:
            is_function = _is_function_head([each.text for each in current])
        current.append(token)
        depth = max(0, depth + (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}")))
        closes_body = is_function and token.text == "}" and (depth == 0 or token.column == 0)
        if closes_body or (token.text == ";" and depth == 0):
            yield current, closes_body
            current, depth, is_function = [], 0, False
    if current:
        yield current, False


def _outer_calls(words: list[str]) -> list[int]:
    """The places of the names before outermost brackets, annotations aside."""
    places, depth = [], 0
    for index, word in enumerate(words):
        name = words[index - 1] if index else ""
        if word == "(" and depth == 0 and name.isidentifier() and not _ANNOTATION.fullmatch(name):
            places.append(index - 1)
        depth += (word in ("(", "{")) - (word in (")", "}"))
    return places


def _is_bare_macro(tokens: list[_Token]) -> bool:
    """Whether they are a macro call that needs no semicolon."""
    if not tokens or tokens[-1].text != ")":
        return False
    return _outer_calls([token.text for token in tokens]) == [0]


def _is_function_head(words: list[str]) -> bool:
    calls = _outer_calls(words)
    return bool(calls) and not {"=", "struct", "union", "enum"} & set(
        words[_after_brackets(words, calls[-1] + 1) :] + [w for w in words[: calls[-1]] if w == "="]
    )


def _after_brackets(words: list[str], opening: int) -> int:
    depth = 0
    for index in range(opening, len(words)):
        depth += (words[index] == "(") - (words[index] == ")")
        if depth == 0:
            return index + 1
    return len(words)


def _function_name(head: list[str]) -> str:
    place = _outer_calls(head)[-1]
    name = head[place]
    arguments = [word for word in head[place + 2 :] if word.isidentifier() and word not in KEYWORDS]
    first_argument = arguments[0] if arguments else ""
    if "SYSCALL_DEFINE" in name:
        return ("compat_sys_" if name.startswith("COMPAT") else "sys_") + first_argument
    written_by_macro = (
        place == 0 or name in KEYWORDS or (name.isupper() and head[:place] == ["static"])
    )
    return (first_argument or name) if written_by_macro else name


def _declared(words: list[str]) -> tuple[Kind, list[str]]:
    """The kind of a statement that is no function, and the names that it introduces."""

    def names(part: list[str]) -> list[str]:
        return [word for word in part if word.isidentifier() and word not in KEYWORDS]

    stop = next((i for i, word in enumerate(words) if word in ("=", "{", "[", ";")), len(words))
    before = words[:stop]
    if words[stop : stop + 1] == ["{"]:
        tag = names(before)[-1:]
        if "enum" in before:
            body = words[stop:]
            return "type", tag + names([b for a, b in itertools.pairwise(body) if a in "{,"])
        closing = len(words) - words[::-1].index("}") if "}" in words else len(words)
        return "type", tag + names(words[closing:])[:1]
    if words[0] == "typedef":
        pointed = [c for a, b, c in zip(words, words[1:], words[2:], strict=False) if a + b == "(*"]
        return "type", pointed[:1] or names(before)[-1:]
    calls = _outer_calls(before)
    if calls and before[calls[-1]].isupper() and "EXPORT" not in before[calls[-1]]:
        # As in DEFINE_MUTEX(lock).
        return "variable", names(before[calls[-1] + 1 :])[:1]
    if calls or "extern" in before:
        return "other", []
    plain = [name for name in names(before) if not name.startswith("__")]
    return "variable", (plain or names(before))[-1:]
