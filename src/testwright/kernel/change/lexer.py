"""C source without its comments, line for line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

STRING = r'"(?:[^"\\\n]|\\.)*"'
CHARACTER = r"'(?:[^'\\\n]|\\.)*'"
_BLANKS = " \t\r\f\v"
# The compiler joins lines first, so a splice may stand anywhere, even between `*` and `/`.
_SPLICE = r"\\[ \t\r]*\n"
# As in gcc, a quote without a partner takes the rest of its line.
_LITERAL = (
    r'"(?<=\bR")(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)'
    rf'|"(?:{_SPLICE}|\\(?:{_SPLICE})*.|[^"\\\n])*+"?'
    rf"|'(?:{_SPLICE}|\\(?:{_SPLICE})*.|[^'\\\n])*+'?"
)
_COMMENT_OR_CODE = re.compile(
    rf"{_LITERAL}|#[ \t]*include[ \t]*<[^>\n]*"
    rf"|/(?P<comment>(?:{_SPLICE})*(?:\*.*?\*(?:{_SPLICE})*/|/(?:{_SPLICE}|[^\r\n])*+))"
    # These comments break the build: one that never ends, and one behind a backslash.
    r"|/\*.*|\\[ \t]*/[*/]",
    re.DOTALL,
)
_LAYOUT = re.compile(
    rf"(?P<kept>{_LITERAL}|\\(?<=\S\\)\n(?=[^\s\\]))|[{_BLANKS}]+", re.DOTALL | re.ASCII
)
_WORD_OR_LITERAL = re.compile(rf"{STRING}|{CHARACTER}|\b([A-Za-z_]\w*)")
_TOKEN = re.compile(
    rf"{STRING}|{CHARACTER}|\w+|->|\+\+|--|&&|\|\||<<=?|>>=?|[-+*/%&|^<>=!]=|[^\s\\]"
)
_BRACKET_OR_COMMA = re.compile(rf"{STRING}|{CHARACTER}|[][(){{}},]")
# Marks that no decoded file holds.
_BREAK_IN_COMMENT = "\ud800"
_BREAK_IN_TOKEN = "\ud801"

KEYWORDS = frozenset(
    {"asm", "auto", "break", "case", "char", "const", "continue", "default", "do", "double"}
    | {"else", "enum", "extern", "float", "for", "goto", "if", "inline", "int", "long"}
    | {"register", "return", "short", "signed", "sizeof", "static", "struct", "switch"}
    | {"typedef", "typeof", "union", "unsigned", "void", "volatile", "while"}
)
NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Token(NamedTuple):
    text: str
    line: int
    column: int


def code_lines(text: str) -> list[str]:
    """One entry for each line of the text. Every continued directive line ends in a backslash."""

    def blank(match: re.Match[str]) -> str:
        if not match["comment"]:
            return match[0]
        return " " + f"{_BREAK_IN_COMMENT}\n" * match[0].count("\n")

    lines = _COMMENT_OR_CODE.sub(blank, text).split("\n")
    in_directive = False
    for index, line in enumerate(lines):
        in_directive = in_directive or line.lstrip().startswith("#")
        # A line break inside a comment does not end a directive.
        lines[index] = line.replace(_BREAK_IN_COMMENT, " \\" * in_directive).rstrip(_BLANKS)
        in_directive = in_directive and lines[index].endswith("\\")
    return lines


def significant_lines(lines: list[str]) -> dict[int, str]:
    """The lines that the compiler cares about, by number, with layout evened out.

    A blank between two tokens stays, as `#define F (x)` and a stringified argument show it.
    """

    def even(match: re.Match[str]) -> str:
        kept = match["kept"]
        return kept.replace("\n", f"{_BREAK_IN_TOKEN}\n{_BREAK_IN_TOKEN}") if kept else " "

    significant: dict[int, str] = {}
    open_line = None
    for number, line in enumerate(_LAYOUT.sub(even, "\n".join(lines)).split("\n"), 1):
        if code := line.removesuffix("\\").strip(" "):
            # Whether a macro goes on to the next line of code matters; blank lines in it do not.
            if open_line is not None:
                significant[open_line] += " \\"
            significant[number] = code.replace(_BREAK_IN_TOKEN, "\\")
            open_line = number
        if not line.endswith("\\"):
            open_line = None
    return significant


def logical_lines(lines: Sequence[str], first: int = 1) -> Iterator[tuple[int, int, str]]:
    """The first and last number and the text of each line, a continued directive being one."""
    numbered = enumerate(lines, first)
    for number, line in numbered:
        last, parts = number, [line]
        if line.lstrip().startswith("#"):
            while parts[-1].endswith("\\"):
                parts[-1] = parts[-1][:-1]
                last, line = next(numbered, (last, ""))
                parts.append(line)
        yield number, last, "".join(parts)


def tokens_of(line: str, number: int) -> list[Token]:
    return [Token(token[0], number, token.start()) for token in _TOKEN.finditer(line)]


def words_of(code: str) -> list[str]:
    return _TOKEN.findall(code)


def is_name(word: str) -> bool:
    return word.isidentifier() and word not in KEYWORDS


def identifiers(code: str) -> set[str]:
    return set(_WORD_OR_LITERAL.findall(code)) - KEYWORDS - {""}


def after_brackets(words: Sequence[str], opening: int) -> int:
    """The place behind the partner of the bracket at `opening`."""
    depth = 0
    for index in range(opening, len(words)):
        depth += NESTING.get(words[index], 0)
        if depth <= 0:
            return index + 1
    return len(words)


def split_words(words: Iterable[str], separator: str) -> list[list[str]]:
    """Cuts at each separator outside brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += NESTING.get(word, 0)
        if word == separator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def split_arguments(code: str, opening: int) -> list[str]:
    """The comma-separated parts between the bracket at `opening` and its partner."""
    parts, depth, start = [], 0, opening + 1
    for mark in _BRACKET_OR_COMMA.finditer(code, opening):
        depth += NESTING.get(mark[0], 0)
        if depth == 0 or (depth == 1 and mark[0] == ","):
            parts.append(" ".join(code[start : mark.start()].split()))
            start = mark.end()
        if depth == 0:
            break
    return [] if parts == [""] else parts
