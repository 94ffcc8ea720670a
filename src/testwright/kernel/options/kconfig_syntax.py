"""The line structure of one Kconfig file."""

import re
from collections.abc import Collection, Iterator

_CODE = re.compile(r"""(?:[^#"']|"(?:\\.|[^"\\])*"|'[^']*'|["'])*""")
_KEYWORD = re.compile(r"([\w-]*)\s*(.*)", re.DOTALL)

OPENERS = ("if", "menu", "choice")
CLOSERS = ("endif", "endmenu", "endchoice")
DEFINERS = ("config", "menuconfig")
_SYMBOLS_OF_A_BLOCK = 3


def statements(text: str) -> Iterator[tuple[int, int, str, str]]:
    """First line, last line, keyword and the rest, of all but help text and comments."""
    lines = enumerate(text.split("\n"), 1)
    in_help, help_indent = False, 0
    for first, line in lines:
        code = line.strip()
        if not code:
            continue
        if in_help:
            # As in the kernel's lexer: the text ends at a line indented less than its first.
            indent = len(line[: line.index(code[0])].expandtabs())
            help_indent = help_indent or indent
            if indent >= help_indent > 0:
                continue
            in_help = False
        last, code = first, _uncommented(code)
        while code.endswith("\\"):
            last, line = next(lines, (last, ""))
            code = _uncommented(f"{code[:-1]} {line.strip()}")
        if code == "help":
            in_help, help_indent = True, 0
        elif code and (match := _KEYWORD.fullmatch(code)):
            yield first, last, match[1], match[2]


def _uncommented(line: str) -> str:
    match = _CODE.match(line) if "#" in line else None
    return match[0].rstrip() if match else line


def kconfig_lines(text: str, lines: Collection[int]) -> dict[int, tuple[str, ...] | None]:
    """The symbols that each line is about; None for help text, comments and blank lines.

    The lines of an `if`, `menu` or `choice` itself are about the first few symbols inside.
    """
    owners: dict[int, list[str]] = {}
    blocks: list[list[str]] = []
    entry: list[str] = []
    for first, last, keyword, rest in statements(text):
        if keyword in DEFINERS:
            entry = [rest]
            for block in blocks:
                if len(block) < _SYMBOLS_OF_A_BLOCK and rest not in block:
                    block.append(rest)
        elif keyword in OPENERS:
            entry = []
            blocks.append(entry)
        elif keyword in CLOSERS:
            entry = blocks.pop() if blocks else []
        elif keyword in ("comment", "source", "mainmenu") or rest.startswith(("=", ":=", "+=")):
            entry = []
        for number in range(first, last + 1):
            owners[number] = entry
    return {number: tuple(owners[number]) if number in owners else None for number in lines}
