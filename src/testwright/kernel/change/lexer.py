"""C source without its comments, line for line."""

import re

STRING = r'"(?:[^"\\\n]|\\.)*"'
CHARACTER = r"'(?:[^'\\\n]|\\.)*'"
_COMMENT_OR_LITERAL = re.compile(
    rf"{STRING}|{CHARACTER}|(?P<comment>/\*.*?(?:\*/|\Z)|//(?:[^\n\\]|\\.)*)", re.DOTALL
)
_SPACE_OR_LITERAL = re.compile(rf"({STRING}|{CHARACTER})|\s+")
_WORD_OR_LITERAL = re.compile(rf"{STRING}|{CHARACTER}|\b([A-Za-z_]\w*)")
# Stands for a line break inside a comment, which does not end a directive.
_HIDDEN_BREAK = "\0"

KEYWORDS = frozenset(
    {"asm", "auto", "break", "case", "char", "const", "continue", "default", "do", "double"}
    | {"else", "enum", "extern", "float", "for", "goto", "if", "inline", "int", "long"}
    | {"register", "return", "short", "signed", "sizeof", "static", "struct", "switch"}
    | {"typedef", "typeof", "union", "unsigned", "void", "volatile", "while"}
)


def code_lines(text: str) -> list[str]:
    """One entry for each line of the text. Every continued directive line ends in a backslash."""

    def blank(match: re.Match[str]) -> str:
        if not match["comment"]:
            return match[0]
        return " " + f"{_HIDDEN_BREAK}\n" * match[0].count("\n")

    lines = [line.rstrip() for line in _COMMENT_OR_LITERAL.sub(blank, text).split("\n")]
    in_directive = False
    for index, line in enumerate(lines):
        in_directive = in_directive or line.lstrip().startswith("#")
        lines[index] = line.replace(_HIDDEN_BREAK, "\\" if in_directive else "").rstrip()
        in_directive = in_directive and lines[index].endswith("\\")
    return lines


def significant_lines(lines: list[str]) -> dict[int, str]:
    """The lines that the compiler cares about, by number, with layout evened out."""
    significant: dict[int, str] = {}
    open_line = None
    for number, line in enumerate(lines, 1):
        continued = line.endswith("\\")
        code = _SPACE_OR_LITERAL.sub(lambda match: match[1] or " ", line.removesuffix("\\")).strip()
        if code:
            # Whether a macro goes on to the next line of code matters; blank lines in it do not.
            if open_line is not None:
                significant[open_line] += " \\"
            significant[number] = code
            open_line = number
        if not continued:
            open_line = None
    return significant


def identifiers(code: str) -> set[str]:
    return set(_WORD_OR_LITERAL.findall(code)) - KEYWORDS - {""}


def split_arguments(code: str, opening: int) -> list[str]:
    """The comma-separated parts between the bracket at `opening` and its partner."""
    parts, depth, start = [], 0, opening + 1
    for mark in re.compile(rf"{STRING}|{CHARACTER}|[][(){{}},]").finditer(code, opening):
        depth += (mark[0] in ("(", "[", "{")) - (mark[0] in (")", "]", "}"))
        if depth == 0 or (depth == 1 and mark[0] == ","):
            parts.append(" ".join(code[start : mark.start()].split()))
            start = mark.end()
        if depth == 0:
            break
    return [] if parts == [""] else parts
