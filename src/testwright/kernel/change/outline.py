"""Cuts a C file into its top-level definitions.

It follows brackets and knows no grammar, because a grammar loses its way in the kernel's
macros, annotations and #ifdefs. Types come later, from the compiler.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from testwright.kernel.change import flow
from testwright.kernel.change.declarations import (
    ANNOTATION,
    Kind,
    declared,
    function_name,
    is_function_head,
)
from testwright.kernel.change.lexer import (
    NESTING,
    Token,
    code_lines,
    identifiers,
    logical_lines,
    tokens_of,
)

__all__ = ["Definition", "Kind", "Outline"]

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(\w*)(\([^)]*\))?")
# What these hide from a C compiler need not be C, and its brackets need not match.
_OTHER_LANGUAGE = r"[\s(]*(__cplusplus|__ASSEMBL(Y|ER)__)[\s)]*"
_NEVER_C = re.compile(rf"\s*#\s*if(\s+0|(def|\s+defined){_OTHER_LANGUAGE})")
_ALWAYS_C = re.compile(rf"\s*#\s*if(ndef|\s*!\s*defined){_OTHER_LANGUAGE}")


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
        return self.kind == "function" and f" {self.name} (" in f" {self.head}"

    @functools.cached_property
    def mentions(self) -> set[str]:
        return identifiers(self.code) - self.names

    @functools.cached_property
    def steps(self) -> list[flow.Step]:
        """The statements of a function's body."""
        return flow.steps(self.code, self.first) if self.kind == "function" else []

    @functools.cached_property
    def steps_by_line(self) -> dict[int, flow.Step]:
        """Of several on a line, the first."""
        return {line: step for step in reversed(self.steps) for line in step.lines}


class Outline:
    def __init__(self, text: str) -> None:
        self.raw_lines = text.split("\n")
        self.lines = code_lines(text)
        self.definitions: list[Definition] = []
        for statement, is_function in _statements(self._tokens()):
            self.definitions.append(self._define(statement, is_function))
        self.functions = [each for each in self.definitions if each.kind == "function"]

    def at(self, line: int) -> Definition | None:
        """The definition that holds a line. A macro's lines are its own, wherever it stands."""
        return self._owners.get(line)

    def comment_above(self, definition: Definition) -> str:
        top = definition.first - 1
        while top > 0 and not self.lines[top - 1]:
            top -= 1
        return "\n".join(self.raw_lines[top : definition.first - 1])

    def step_at(self, line: int) -> flow.Step | None:
        definition = self.at(line)
        return definition.steps_by_line.get(line) if definition else None

    def statement_at(self, line: int) -> range:
        """The lines of the statement, or the head of a function, `if` or loop, that hold a line."""
        step = self.step_at(line)
        return step.lines if step else range(line, line + 1)

    @functools.cached_property
    def _owners(self) -> dict[int, Definition]:
        strongest_last = sorted(
            self.definitions,
            key=lambda each: (each.kind == "macro", each.kind == "function", -each.first),
        )
        return {line: each for each in strongest_last for line in range(each.first, each.last + 1)}

    def _tokens(self) -> Iterator[Token]:
        """The tokens of the code, with conditionals as tokens of their own. Notes the macros."""
        # For each open conditional: whether its present branch is hidden, and whether the next is.
        hidden = [(False, False)]
        for first, last, line in logical_lines(self.lines):
            directive = _DIRECTIVE.match(line)
            if not directive:
                yield from () if hidden[-1][0] else tokens_of(line, first)
                continue
            word, name, parameters = directive.groups("")
            if word == "define":
                code = "\n".join(self.lines[first - 1 : last])
                self.definitions.append(
                    Definition("macro", name, first, last, code, parameters, frozenset({name}))
                )
            elif word.startswith("if"):
                never, always = _NEVER_C.fullmatch(line), _ALWAYS_C.fullmatch(line)
                hidden.append((hidden[-1][0] or bool(never), hidden[-1][0] or bool(always)))
                yield Token("#if", first, 0)
            elif word.startswith("el") and len(hidden) > 1:
                hidden[-1] = (hidden[-1][1], hidden[-1][1])
                if not hidden[-1][0]:
                    yield Token("#else", first, 0)
            elif word == "endif" and len(hidden) > 1:
                hidden.pop()
                yield Token("#endif", first, 0)

    def _define(self, tokens: list[Token], is_function: bool) -> Definition:
        first, last = tokens[0].line, tokens[-1].line
        code = "\n".join(self.lines[first - 1 : last])
        words = [token.text for token in tokens]
        if is_function:
            head = words[: words.index("{")]
            name = function_name(head)
            return Definition(
                "function", name, first, last, code, " ".join(head), frozenset({name})
            )
        kind, names = declared(words)
        return Definition(kind, names[0] if names else "", first, last, code, "", frozenset(names))


def _statements(tokens: Iterable[Token]) -> Iterator[tuple[list[Token], bool]]:
    """Each top-level statement, and whether it defines a function."""
    current: list[Token] = []
    depth, has_brace, is_function, previous = 0, False, False, ""
    depths_at_if: list[int] = []
    last_endif = 0
    for token in tokens:
        text = token.text
        if text == "#if":
            depths_at_if.append(depth)
        elif text == "#else":
            # Each branch may open the same bracket.
            depth, previous = depths_at_if[-1], text
        elif text == "#endif":
            depths_at_if.pop()
            last_endif = token.line
        else:
            if depth == 0 and previous == ")" and _ends_macro_call(current, token):
                yield current, False
                current, has_brace = [], False
            if text == "{" and not has_brace:
                has_brace = True
                is_function = depth == 0 and is_function_head([each.text for each in current])
            current.append(token)
            depth, previous = max(0, depth + NESTING.get(text, 0)), text
            # Only conditionals can unbalance brackets, and then the margin decides.
            closes_body = text == "}" and (
                depth == 0 or (not token.column and last_endif > current[0].line)
            )
            if (closes_body and (is_function or not has_brace)) or (text == ";" and depth == 0):
                yield current, is_function
                current, depth, has_brace, is_function = [], 0, False, False
    if current:
        yield current, is_function


def _ends_macro_call(statement: list[Token], following: Token) -> bool:
    """Whether a statement is a macro call that needs no semicolon, with another behind it."""
    if following.column or not following.text.isidentifier() or len(statement) < 3:
        return False
    name, bracket = statement[1:3] if statement[0].text == "static" else statement[:2]
    annotated = ANNOTATION.fullmatch(name.text) or re.match("__(acq|rel|must_h)", following.text)
    return bracket.text == "(" and not annotated
