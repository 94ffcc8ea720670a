"""The conditions under which a line of C is compiled."""

import re
from dataclasses import dataclass

from testwright.kernel.change.outline import Outline

_CONDITIONAL = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif)\b(.*)")
_OPTION_TEST = re.compile(
    r"(?:defined|IS_ENABLED|IS_BUILTIN|IS_REACHABLE)\s*(?:\(\s*CONFIG_(\w+)\s*\)|CONFIG_(\w+))"
)
_RUN_TIME_TEST = re.compile(r"(!?)\s*IS_(?:ENABLED|BUILTIN|REACHABLE)\(CONFIG_(\w+)\)")


@dataclass(frozen=True)
class Branch:
    """The lines from one #if, #elif or #else up to the next directive of its group."""

    first: int
    last: int
    directive: str
    condition: str | None
    """In Kconfig's syntax; None when options alone do not decide it."""


def branches(lines: list[str]) -> list[Branch]:
    found = []
    # For each open group: where its branch began, how it reads, and its tests so far.
    groups: list[tuple[int, str, list[str | None]]] = []
    for number, line in enumerate(lines, 1):
        if not (match := _CONDITIONAL.match(line)):
            continue
        word, expression, following = match[1], match[2], number
        while expression.endswith("\\") and following < len(lines):
            expression, following = expression[:-1] + lines[following], following + 1
        expression = " ".join(expression.split())
        tests: list[str | None] = []
        directive = f"#{word} {expression}"
        if not word.startswith("if"):
            if not groups:
                continue
            first, opening, tests = groups.pop()
            last = number if word == "endif" else number - 1
            found.append(Branch(first, last, opening, _last_alone(tests)))
            if word == "else":
                directive = f"the #else of {opening}"
        if word != "endif":
            groups.append((number, directive, [*tests, _as_kconfig(word, expression)]))
    return found


def enclosing(all_branches: list[Branch], line: int) -> list[Branch]:
    """Outermost first."""
    holders = [branch for branch in all_branches if branch.first <= line <= branch.last]
    return sorted(holders, key=lambda branch: branch.first)


def run_time_conditions(outline: Outline, line: int) -> list[str]:
    """What the `if (IS_ENABLED(...))` tests around a line, or early returns above it, ask for."""
    function = outline.at(line)
    if not function or function.kind != "function":
        return []
    conditions = []
    indent = _indent(outline.lines[line - 1])
    in_else = False
    for number in range(outline.statement_at(line).start - 1, function.first, -1):
        code = outline.lines[number - 1]
        if not code or code.startswith("#") or code.endswith(":") or _indent(code) > indent:
            continue
        encloses = _indent(code) < indent
        indent = _indent(code)
        if encloses and re.fullmatch(r"[\s}]*else[\s{]*", code):
            in_else = True
        if not re.search(r"\bif \(", code):
            continue
        statement = outline.statement_at(number)
        test = " ".join(outline.lines[statement.start - 1 : statement.stop - 1])
        leaves = re.match(r"\s*(return|goto|continue)\b", outline.lines[statement.stop - 1])
        taken = encloses and not in_else
        if (taken or in_else or leaves) and ("||" if taken else "&&") not in test:
            for negated, option in _RUN_TIME_TEST.findall(test):
                conditions.append(option if bool(negated) != taken else f"!{option}")
        in_else = in_else and "else" in code
    return conditions


def _indent(line: str) -> int:
    expanded = line.expandtabs()
    return len(expanded) - len(expanded.lstrip())


def _as_kconfig(word: str, expression: str) -> str | None:
    if word == "else":
        return "y"
    if word in ("ifdef", "ifndef"):
        expression = f"{'!' * (word == 'ifndef')}defined({expression})"
    if re.search(r"[^\s()!&|]", _OPTION_TEST.sub("", expression)):
        return None
    return _OPTION_TEST.sub(lambda test: (test[1] or test[2]).removesuffix("_MODULE"), expression)


def _last_alone(tests: list[str | None]) -> str | None:
    """The condition that the last test is the first to hold."""
    *earlier, own = tests
    parts = [f"!({test})" for test in earlier if test]
    if own and own != "y":
        parts.append(f"({own})" if parts else own)
    return " && ".join(parts) or None
