"""The conditions under which a line of C is compiled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from testwright.kernel.change.lexer import after_brackets, logical_lines, split_words, words_of
from testwright.kernel.change.outline import Outline

_CONDITIONAL = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif)\b(.*)")
# The kernel under test has no modules, so a test for one decides nothing by itself.
_OR_AS_MODULE = re.compile(r"(defined ?\((CONFIG_\w+)\)) ?\|\| ?defined ?\(\2_MODULE\)")
_OPTION_TEST = re.compile(
    r"(?:defined|IS_ENABLED|IS_BUILTIN|IS_REACHABLE) (?:\( )?CONFIG_(\w+)(?<!_MODULE)(?: \))?"
)
_DEEPEST = 20


@dataclass(frozen=True)
class Branch:
    """The lines from one #if, #elif or #else up to the next directive of its group."""

    first: int
    last: int
    directive: str
    condition: str | None
    """What it needs of the options, in Kconfig's syntax; None if nothing is known."""


class _OpenBranch(NamedTuple):
    first: int
    directive: str
    needs: list[str]
    next_needs: list[str]


def branches(lines: list[str]) -> list[Branch]:
    found = []
    unclosed: list[_OpenBranch] = []
    for number, last, line in logical_lines(lines):
        if not (match := _CONDITIONAL.match(line)):
            continue
        word, expression = match[1], " ".join(match[2].split())
        directive = f"#{word} {expression}"
        reached: list[str] = []
        if not word.startswith("if"):
            if not unclosed:
                continue
            first, opening, needs, reached = unclosed.pop()
            end = last if word == "endif" else number - 1
            found.append(Branch(first, end, opening, _joined(needs, "&&")))
            if word == "else":
                directive = f"the #else of {opening}"
        if word in ("ifdef", "ifndef"):
            expression = f"{'!' * (word == 'ifndef')}defined({expression})"
        if word != "endif":
            test = words_of(_OR_AS_MODULE.sub(r"\1", expression))
            taken, passed = (reached + _implied(test, holds) for holds in (True, False))
            unclosed.append(_OpenBranch(number, directive, taken, passed))
    return found


def enclosing(all_branches: list[Branch], line: int) -> list[Branch]:
    """Outermost first."""
    holders = [branch for branch in all_branches if branch.first <= line <= branch.last]
    return sorted(holders, key=lambda branch: branch.first)


def run_time_conditions(outline: Outline, line: int) -> list[str]:
    """What the `if (IS_ENABLED(...))` tests around a line, or early returns above it, ask for."""
    step = outline.step_at(line)
    conditions = [
        condition
        for guard in (step.survived + step.around if step else ())
        if guard.head[0] == "if" and any(word.startswith("CONFIG_") for word in guard.head)
        for condition in _implied(guard.head[1:], guard.holds)
    ]
    return list(dict.fromkeys(conditions))


def _implied(test: Sequence[str], holds: bool, depth: int = 0) -> list[str]:
    """What follows for the options from a test's outcome. Other operands may be anything."""
    if not test or depth > _DEEPEST or any(len(split_words(test, mark)) > 1 for mark in "?,"):
        return []
    for operator in ("||", "&&"):
        if len(operands := split_words(test, operator)) > 1:
            parts = [_implied(operand, holds, depth + 1) for operand in operands]
            if holds == (operator == "&&"):
                return [condition for part in parts for condition in part]
            either = all(parts) and _joined([_joined(part, "&&") or "" for part in parts], "||")
            return [either] if either else []
    if test[0] == "!" and _is_one_operand(test[1:]):
        return _implied(test[1:], not holds, depth + 1)
    if test[0] in ("likely", "unlikely"):
        test = test[1:]
    if test and test[0] == "(" and _is_one_operand(test):
        return _implied(test[1:-1], holds, depth + 1)
    option = _OPTION_TEST.fullmatch(" ".join(test))
    return ["!" * (not holds) + option[1]] if option else []


def _is_one_operand(words: Sequence[str]) -> bool:
    """False for `(a) == b`, where a `!` before it would not apply to the whole."""
    opening = words.index("(") if "(" in words else len(words)
    plain = all(word == "!" or word.isidentifier() for word in words[:opening])
    return plain and after_brackets(words, opening) == len(words)


def _joined(conditions: list[str], operator: str) -> str | None:
    unique = list(dict.fromkeys(conditions))
    bracketed = [f"({each})" if " " in each and len(unique) > 1 else each for each in unique]
    return f" {operator} ".join(bracketed) or None
