"""What the code around a name does with it, and under which conditions."""

import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

from testwright.kernel.change.lexer import STRING, split_arguments
from testwright.kernel.routes.pieces import Piece

_OTHER_MEANING = re.compile(r"(\.|->|\b(struct|union|enum|goto)\s|[=!]=\s*&?)\s*$")
_ASSIGNED = re.compile(r"(?:\.|->)(\w+)\s*=(?!=)[^;,{}=]*$")
_LAST_WORD = re.compile(r"(\w*)\s*$")
_CONSTANT = re.compile(rf"{STRING}|-E[A-Z0-9]+\b|\b(_*[A-Z][A-Z0-9_]{{2,}})\b(?!\s*\()")
_NO_INPUT = re.compile(r"(CONFIG|_*GFP|KERN|THIS|TASK)_\w+|NULL|__VA_ARGS__")
_CONDITION = re.compile(r"(?:\}\s*)?(?:else\s+)?(if|while)\s*\(")
_CASE = re.compile(r"\bcase\s+([^:]+):")
_LABEL = re.compile(r"case\b|default\s*:")
_COMMAND = r"\w*(?:cmd|command|option|optname|op|operation|request|code|ioctl|behavior|advice)\w*"
_COMMAND_TEST = re.compile(rf"\b{_COMMAND}\s*==\s*([A-Z_][A-Z0-9_]+)\b")
_COMMAND_SWITCH = re.compile(rf"switch\s*\(\s*(?:\w+\s*\(\s*)?{_COMMAND}\s*[)&]")
_LOOK_BACK = 600


class Guards(NamedTuple):
    constants: list[str]
    """The innermost first."""
    commands: list[str]
    """Those among them that a parameter such as `cmd` is compared with."""


@dataclass(frozen=True)
class Mention:
    piece: Piece
    place: int
    word: str

    @functools.cached_property
    def before(self) -> str:
        return self.piece.text[max(0, self.place - 100) : self.place]

    @functools.cached_property
    def after(self) -> str:
        end = self.place + len(self.word)
        return self.piece.text[end : end + 40].lstrip()

    @property
    def is_use(self) -> bool:
        """False in a head or a comparison, and where the word is a member or a tag."""
        in_body = self.piece.kind != "other" and self.place >= self.piece.body
        compared = self.after.startswith(("==", "!="))
        return in_body and not compared and not _OTHER_MEANING.search(self.before[-12:])

    @property
    def is_call(self) -> bool:
        return self.after.startswith("(")

    @property
    def member(self) -> str:
        """The member that it is assigned to."""
        assigned = _ASSIGNED.search(self.before)
        return assigned[1] if assigned else ""

    @functools.cached_property
    def receiver(self) -> tuple[str, list[str]]:
        """The function or macro that it is an argument of, and all those arguments."""
        text = self.piece.text
        opening = self.place + len(self.word) if self.is_call else self._opening("(", ")")
        if opening is None or ";" in text[opening : self.place]:
            return "", []
        callee = _LAST_WORD.search(text[max(0, opening - 60) : opening])
        return callee[1] if callee else "", split_arguments(text, text.find("(", opening))

    @functools.cached_property
    def entry(self) -> str:
        """In a table, the element that holds it, with its index."""
        text, opening = self.piece.text, self._opening("{", "}")
        in_array = "[" in self.piece.head
        if opening is None or (in_array and opening == text.find("{")):
            start = text.rfind("\n", 0, self.place) + 1
            return text[start:].partition("\n")[0]
        index = text[text.rfind("\n", 0, opening) + 1 : opening] * in_array
        return f"{index}{{{', '.join(split_arguments(text, opening))}}}"

    def guards(self) -> Guards:
        """From its own line, and the labels and conditions above that are indented less."""
        text = self.piece.text
        start = text.rfind("\n", 0, self.place) + 1
        own_line = text[start:].partition("\n")[0]
        tests, commands, depth = [own_line], [], _indent(own_line)
        labels = _CASE.findall(own_line)
        in_case = in_run = bool(_LABEL.match(own_line.strip()))
        falls = False
        for line in reversed(text[: max(0, start - 1)].split("\n")):
            start -= len(line) + 1
            code, indent = line.strip(), _indent(line)
            if not code or not indent:
                continue
            outer = indent < depth
            if code == "fallthrough;":
                falls, in_run = falls or in_run, False
                continue
            if _LABEL.match(code):
                if in_run or (falls and indent == depth) or (outer and not in_case):
                    in_case, in_run, falls = True, True, False
                    labels += _CASE.findall(code)
                    tests += _CASE.findall(code)
                    depth = min(depth, indent)
                continue
            in_run = False
            # A switch stands as far in as its labels.
            if in_case and indent <= depth and code.startswith("switch"):
                commands += labels if _COMMAND_SWITCH.match(code) else []
                labels, in_case = [], False
            elif outer and _CONDITION.match(code):
                tests += split_arguments(text, text.find("(", start))
            depth = min(depth, indent)
        commands += _COMMAND_TEST.findall(" ".join(tests))
        return Guards(constants_in(" , ".join(tests)), constants_in(" ".join(commands)))

    def _opening(self, opener: str, closer: str) -> int | None:
        text, depth = self.piece.text, 0
        reach = _LOOK_BACK if opener == "(" else len(text)
        for place in range(self.place - 1, max(-1, self.place - reach), -1):
            depth += (text[place] == closer) - (text[place] == opener)
            if depth < 0:
                return place
        return None


def constants_in(code: str) -> list[str]:
    """The upper-case names that could be someone's input."""
    names = dict.fromkeys(_CONSTANT.findall(code))
    return [name for name in names if name and not _NO_INPUT.fullmatch(name)]


def commands_in(piece: Piece) -> list[str]:
    """All that a function compares a parameter such as `cmd` with."""
    commands = _COMMAND_TEST.findall(piece.text)
    for switch in _COMMAND_SWITCH.finditer(piece.text):
        margin = piece.text[piece.text.rfind("\n", 0, switch.start()) + 1 : switch.start()]
        end = re.compile(rf"\n{re.escape(margin)}switch\b|$").search(piece.text, switch.end())
        block = piece.text[switch.end() : end.start() if end else None]
        commands += re.findall(rf"\n{re.escape(margin)}case\s+([^:]+):", block)
    return constants_in(" ".join(commands))


def _indent(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())
