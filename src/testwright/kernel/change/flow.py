"""The statements of a function, each with the tests that stand before it, whatever the layout."""

from typing import NamedTuple

from testwright.kernel.change.lexer import (
    NESTING,
    after_brackets,
    is_name,
    logical_lines,
    tokens_of,
)

JUMPS = ("return", "goto", "break", "continue")
_DEEPEST = 100


class Guard(NamedTuple):
    head: tuple[str, ...]
    """The words of an `if`, a loop or a `switch`, up to its body."""
    holds: bool = True


Guards = tuple[Guard, ...]


class Step(NamedTuple):
    """A plain statement, a label, or the head of the function, an `if` or a loop."""

    words: tuple[str, ...]
    lines: range
    around: Guards
    survived: Guards
    """The tests of options above it that would have jumped away."""


def steps(code: str, first_line: int) -> list[Step]:
    """`code` is a whole function. All branches of an #ifdef are read, one after the other."""
    return _Reader(code, first_line).read()


class _Reader:
    def __init__(self, code: str, first_line: int) -> None:
        self._tokens = [
            token
            for number, _, line in logical_lines(code.split("\n"), first_line)
            if not line.lstrip().startswith("#")
            for token in tokens_of(line, number)
        ]
        self._words = [token.text for token in self._tokens]
        self._place = 0
        self._steps: list[Step] = []
        self._survived: Guards = ()

    def read(self) -> list[Step]:
        if "{" in self._words[1:]:
            self._take(self._words.index("{", 1), ())
        while self._word():
            self._place += self._word() == "}"
            self._statement((), 0)
        return self._steps

    def _word(self, ahead: int = 0) -> str:
        place = self._place + ahead
        return self._words[place] if place < len(self._words) else ""

    def _take(self, end: int, around: Guards) -> tuple[str, ...]:
        words = tuple(self._words[self._place : end])
        lines = range(self._tokens[self._place].line, self._tokens[end - 1].line + 1)
        self._steps.append(Step(words, lines, around, self._survived))
        self._place = end
        return words

    def _statement(self, around: Guards, depth: int) -> bool:
        """Reads one, and tells whether it always jumps away."""
        word = self._word()
        if word in ("", "}"):
            return False
        if word in (";", "else", "do"):
            self._place += 1
        elif depth > _DEEPEST:
            self._take(self._end(";"), around)
        elif word == "{":
            return self._block(around, depth + 1)
        elif word == "if":
            self._choice(around, depth + 1)
        elif word in ("case", "default") or (is_name(word) and self._word(1) == ":"):
            self._survived = self._survived if word in ("case", "default") else ()
            self._take(self._end(":"), around)
        elif end := self._loop_head_end():
            self._body((*around, Guard(self._take(end, around))), depth + 1)
        else:
            self._take(self._end(";"), around)
            return word in JUMPS
        return False

    def _block(self, around: Guards, depth: int) -> bool:
        self._place += 1
        on_entry, jumps = self._survived, False
        while self._word() not in ("", "}"):
            if self._word() in ("case", "default"):
                self._survived = self._survived[: len(on_entry)]
            jumps = self._statement(around, depth)
        self._place += 1
        return jumps

    def _body(self, around: Guards, depth: int) -> bool:
        before = len(self._survived)
        self._place += self._word() == "do"
        jumps = self._statement(around, depth)
        self._survived = self._survived[:before]
        return jumps

    def _choice(self, around: Guards, depth: int) -> None:
        all_jump = True
        while self._word() == "if":
            head = self._take(after_brackets(self._words, self._place + 1), around)
            all_jump &= self._body((*around, Guard(head)), depth)
            if all_jump and any(word.startswith("CONFIG_") for word in head):
                self._survived += (Guard(head, holds=False),)
            if self._word() != "else":
                return
            self._place += 1
            around += (Guard(head, holds=False),)
        self._body(around, depth)

    def _loop_head_end(self) -> int | None:
        """A macro is a loop if a statement follows its brackets."""
        word = self._word()
        if self._word(1) != "(" or not (is_name(word) or word in ("for", "while", "switch")):
            return None
        end = after_brackets(self._words, self._place + 1)
        following = self._word(end - self._place)
        return end if not is_name(word) or following == "{" or following.isidentifier() else None

    def _end(self, mark: str) -> int:
        depth = 0
        for place in range(self._place, len(self._words)):
            word = self._words[place]
            depth += NESTING.get(word, 0)
            if depth < 0:
                return max(place, self._place + 1)
            if depth == 0 and word == mark:
                return place + 1
        return len(self._words)
